//! Compares a conversion with the analysis of the user's Bazel. The entry point is [`compare()`].
//!
//! `graph`, `providers` and `actions` read Bazel's three answers, and `chosen` is our project in
//! the same configuration. `compare` goes through the targets of both.

mod actions;
mod arguments;
mod bazel;
mod chosen;
mod compare;
mod conversion;
mod findings;
mod graph;
mod names;
mod providers;
mod scope;
mod toolchain;

use std::collections::BTreeSet;

use camino::Utf8PathBuf;
use unbazel_bazel::Pattern;
use unbazel_ir::{Configuration, Diagnostic, Label};

use crate::actions::Actions;
use crate::bazel::Bazel;
use crate::chosen::Chosen;
use crate::compare::Comparison;
pub use crate::conversion::Conversion;
pub use crate::findings::{Counts, Difference, Findings, Kind, Skipped};
use crate::names::Names;
use crate::scope::Scope;
use crate::toolchain::{Features, Probes, Toolchain};

/// The flag whose value is the toolchain's compiler.
const COMPILER: &str = "@bazel_tools//tools/cpp:compiler";

/// What to ask Bazel.
pub struct Request<'a> {
    /// The path or the name of Bazel.
    pub program: Utf8PathBuf,
    /// The targets to compare. Their dependencies are compared too.
    pub patterns: &'a [Pattern],
    /// The flags that Bazel gets in every query.
    pub flags: &'a [String],
    /// The settings that those flags give, for the converted side.
    pub configuration: &'a Configuration,
}

pub struct Report {
    /// Bazel's version, such as `7.7.1`. It is empty for a development build.
    pub bazel_version: String,
    pub findings: Findings,
}

/// Runs Bazel's queries and compares their answers with `conversion`. It builds nothing. An error
/// means that Bazel could not be run, or gave an answer that cannot be used.
pub fn compare(conversion: &Conversion, request: Request) -> Result<Report, Diagnostic> {
    let bazel = Bazel::new(request.program, conversion.root, conversion.workspace, request.flags)?;
    let version = bazel.version()?;
    let mut names = Names::new(conversion.project);
    toolchain::write_anchor(&bazel)?;
    let Scope { query: targets, mut graph, errors } =
        Scope::find(&bazel, &mut names, conversion.workspace, request.patterns)?;
    let Some(anchor) = graph.rules.remove(&toolchain::anchor()).and_then(|mut it| it.pop()) else {
        return Err(bazel.failure("it analyses no target".to_owned()));
    };

    let rules =
        || graph.rules.iter().flat_map(|(label, all)| all.iter().map(move |it| (label, it)));
    let is_used = |label: &&Label| conversion.is_replaced(label) && graph.rules.contains_key(label);
    let used = rules()
        .filter(|(label, _)| !conversion.is_replaced(label))
        .flat_map(|(_, rule)| &rule.edges);
    let suppliers = used.filter(is_used).map(|label| graph.actual(label).clone()).collect();
    let query = format!("kind(rule, {targets}) + {COMPILER}");
    let providers = providers::ask(&bazel, &mut names, &query, &suppliers)?;
    let only = |label: Option<Label>| providers.get(&label?)?.first();
    let Some(options) = only(Some(toolchain::anchor())).map(|it| &it.options) else {
        return Err(bazel.failure("`cquery --output=starlark` gave no answer".to_owned()));
    };
    let compiler = only(names.label(COMPILER)).and_then(|flag| flag.value.as_deref());

    let mut features = BTreeSet::from([Features::new()]);
    features.extend(rules().map(|(label, rule)| conversion.features(label, rule)));
    let probes = Probes::write(&bazel, &version, features)?;
    let actions = Actions::ask(&bazel, &mut names, &format!("{targets} + {}", toolchain::PROBES))?;

    let respelled = |words: &Vec<String>| words.iter().map(|word| names.text(word)).collect();
    let comparison = Comparison {
        conversion,
        chosen: Chosen::new(conversion.project, request.configuration, compiler),
        names: &names,
        graph: &graph,
        providers: &providers,
        actions: &actions,
        toolchain: Toolchain {
            probes: &probes,
            actions: &actions,
            configuration: &anchor.configuration,
            options: options.iter().map(|(name, words)| (name.clone(), respelled(words))).collect(),
        },
    };
    let findings = comparison.run(request.patterns, &errors).map_err(|it| bazel.failure(it))?;
    Ok(Report { bazel_version: version, findings })
}
