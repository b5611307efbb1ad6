//! Compares a conversion with the user's Bazel. The entry point is [`compare()`].
//!
//! `graph`, `providers` and `actions` read Bazel's three answers, and `chosen` is our project in
//! the same configuration. `compare` goes through the targets of both. `build` then runs each
//! generated build under the `recorder`, and `compare::built` holds what it ran against Bazel too.

mod actions;
mod arguments;
mod bazel;
mod bazel_run;
mod build;
mod chosen;
mod compare;
mod conversion;
mod findings;
mod fixes;
mod graph;
mod names;
mod places;
mod providers;
mod recorder;
mod scope;
mod toolchain;

use std::collections::BTreeSet;

use camino::Utf8PathBuf;
use unbazel_bazel::Pattern;
use unbazel_ir::{Configuration, Diagnostic, Label, PackageId, RelPath, Setting};

use crate::actions::Actions;
use crate::bazel::Bazel;
use crate::bazel_run::BazelRun;
use crate::build::Scratch;
pub use crate::build::{Build, System};
use crate::chosen::Chosen;
use crate::compare::Comparison;
use crate::compare::built::Built;
pub use crate::conversion::Conversion;
pub use crate::findings::{BuildCounts, Counts, Difference, Findings, Kind, Skipped};
use crate::fixes::Additions;
use crate::names::Names;
use crate::places::Places;
pub use crate::recorder::act as act_as_recorder;
use crate::scope::Scope;
use crate::toolchain::{Features, Probes, Toolchain};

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
    /// The generated builds to run and compare.
    pub builds: &'a [Build<'a>],
    /// Whether both sides really build and test, so that their results can be compared.
    pub is_real: bool,
    /// Whether the folders of the builds are left for the user.
    pub keeps_builds: bool,
    /// The differences that the caller has found in the files on disk.
    pub drift: Findings,
}

pub struct Report {
    /// Bazel's version, such as `7.7.1`. It is empty for a development build.
    pub bazel_version: String,
    pub findings: Findings,
}

/// Runs Bazel's queries and compares their answers with `conversion` and with the generated builds.
/// An error means that a program could not be run, or gave an answer that cannot be used.
pub fn compare(conversion: &Conversion, mut request: Request) -> Result<Report, Diagnostic> {
    let bazel =
        Bazel::new(request.program.clone(), conversion.root, conversion.workspace, request.flags)?;
    let version = bazel.version()?;
    let mut names = Names::new(conversion.project);
    toolchain::write_anchor(&bazel)?;
    // No rule names the library of `--custom_malloc`, so it has to be asked for.
    let chosen = Chosen::new(conversion.project, request.configuration, None);
    let malloc = chosen.option("custom_malloc");
    let mut patterns = request.patterns.to_vec();
    patterns.extend(malloc.and_then(|text| Pattern::parse(text, &RelPath::default()).ok()));
    let Scope { query: targets, mut graph, errors } =
        Scope::find(&bazel, &mut names, conversion.workspace, &patterns)?;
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
    let query = format!("kind(rule, {targets})");
    let providers = providers::ask(&bazel, &mut names, &query, &suppliers)?;
    let Some(options) =
        providers.get(&toolchain::anchor()).and_then(|it| it.first()).map(|it| &it.options)
    else {
        return Err(bazel.failure("`cquery --output=starlark` gave no answer".to_owned()));
    };
    let compiler = toolchain::compiler(&bazel)?;

    let mut features = BTreeSet::from([Features::new()]);
    features.extend(rules().map(|(label, rule)| conversion.features(label, rule)));
    let probes = Probes::write(&bazel, &version, features)?;
    let actions = Actions::ask(&bazel, &mut names, &format!("{targets} + {}", toolchain::PROBES))?;

    let run = request.is_real.then(|| BazelRun::new(&bazel, &mut names, request.patterns));
    let run = run.transpose()?;

    let respelled = |words: &Vec<String>| words.iter().map(|word| names.text(word)).collect();
    let comparison = Comparison {
        conversion,
        chosen: Chosen::new(conversion.project, request.configuration, compiler.as_deref()),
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
        patterns: request.patterns,
        custom_malloc: malloc
            .and_then(|it| conversion.workspace.label(it, &PackageId::default()).ok()),
    };
    let analysed = comparison.run(&errors).map_err(|it| bazel.failure(it))?;
    let settled = analysed.differences.iter().map(|it| it.label.clone()).collect();
    let mut findings = std::mem::take(&mut request.drift);
    findings.add(analysed);
    findings.differences.iter_mut().for_each(|it| it.fix = fixes::of_analysis(it));
    findings.notes.extend(run.iter().flat_map(|it| &it.errors).map(|it| format!("Bazel: {it}")));

    let is_cross = request.configuration.keys().any(Setting::is_platform);
    if request.builds.is_empty() || is_cross || !cfg!(unix) {
        findings.not_compared.push("what the generated build runs".to_owned());
    } else {
        for build in request.builds {
            findings.add(compare_build(
                &comparison,
                &bazel,
                build,
                &request,
                run.as_ref(),
                &settled,
            )?);
        }
    }
    if run.is_none() || findings.builds.is_empty() {
        let rest = "test results, generated bytes and symbols, which take --run";
        findings.not_compared.push(rest.to_owned());
    }
    Ok(Report { bazel_version: version, findings })
}

/// Runs one generated build and compares it, but for the `settled` targets.
fn compare_build(
    comparison: &Comparison,
    bazel: &Bazel,
    build: &Build,
    request: &Request,
    run: Option<&BazelRun>,
    settled: &BTreeSet<String>,
) -> Result<Findings, Diagnostic> {
    let (Conversion { root, project, .. }, title) = (comparison.conversion, build.system.title());
    let mut scratch = Scratch::new()?;
    if request.keeps_builds {
        scratch.keep();
    }
    let plan = comparison.plan(build, request.is_real);
    let observed = scratch.observe(build, root, &comparison.chosen, &plan, request.is_real)?;
    let known = comparison.actions.files().collect();
    let mut places = Places::new(comparison.names, project, [root, &scratch.folder], known);
    places.survey(&scratch.products());
    let fails_too = match (run, comparison.command_owners(build)) {
        (Some(run), _) => !run.is_built,
        (None, owners) if observed.failure.is_none() || owners.is_empty() => false,
        (None, owners) => !bazel.build("build", &[], &owners)?,
    };

    let mut findings =
        Built::new(comparison, build, &observed, &places, settled).compare(run, fails_too);
    let additions = Additions::find(build);
    for difference in &mut findings.differences {
        (difference.build, difference.fix) = (Some(title), additions.fix(difference));
    }
    let compared = std::mem::take(&mut findings.compared);
    findings.builds.push(BuildCounts { build: title, compared });
    if !observed.sees_tests && project.targets().any(|target| target.test.is_some()) {
        findings.not_compared.push(format!("how {title} starts tests"));
    }
    if request.keeps_builds {
        findings.notes.insert(format!("the {title} build is kept in {}", scratch.folder));
    }
    Ok(findings)
}
