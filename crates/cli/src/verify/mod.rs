//! Holds a conversion against the analysis of the user's Bazel.
//!
//! `graph`, `providers` and `actions` read Bazel's three answers, and `chosen` is our project in
//! the same configuration. `compare` goes through the targets of both.

mod actions;
mod arguments;
mod bazel;
mod chosen;
mod compare;
mod findings;
mod graph;
mod names;
mod providers;
mod scope;
mod toolchain;

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8PathBuf;
use unbazel_bazel::Pattern;
use unbazel_ir::{Configuration, Label, Outcome, RelPath, Status};

use self::actions::Actions;
use self::bazel::Bazel;
use self::chosen::Chosen;
use self::compare::Comparison;
pub use self::findings::Report;
use self::findings::{Findings, Kind};
use self::graph::Rule;
use self::names::Names;
use self::scope::Scope;
use self::toolchain::{Features, Probes, Toolchain};
use crate::exit::Failure;
use crate::pipeline::{self, Analysis};

/// The flag whose value is the toolchain's compiler.
const COMPILER: &str = "@bazel_tools//tools/cpp:compiler";

pub struct Request<'a> {
    pub program: Utf8PathBuf,
    pub patterns: &'a [Pattern],
    pub flags: &'a [String],
}

pub fn run(analysis: &Analysis, request: Request) -> Result<Report, Failure> {
    let configuration = configuration(analysis, request.flags)?;
    let mut findings = Findings::default();
    let outcomes = check_files(analysis, &mut findings)?;
    let ours = Ours {
        analysis,
        outcomes: outcomes.iter().map(|outcome| (&outcome.label, outcome)).collect(),
        hidden: pipeline::options(&analysis.root, &analysis.config)?.hidden,
    };

    let bazel = Bazel::new(request.program, analysis, request.flags)?;
    let version = bazel.version()?;
    let mut names = Names::new(&analysis.project);
    toolchain::write_anchor(&bazel)?;
    let Scope { query: targets, mut graph, errors } =
        Scope::find(&bazel, &mut names, &analysis.workspace, request.patterns)?;
    let Some(anchor) = graph.rules.remove(&toolchain::anchor()).and_then(|mut it| it.pop()) else {
        return Err(bazel.failure("it analyses no target".to_owned()).into());
    };

    let rules =
        || graph.rules.iter().flat_map(|(label, all)| all.iter().map(move |it| (label, it)));
    let is_used = |label: &&Label| ours.is_foreign(label) && graph.rules.contains_key(label);
    let used =
        rules().filter(|(label, _)| !ours.is_foreign(label)).flat_map(|(_, rule)| &rule.edges);
    let suppliers = used.filter(is_used).map(|label| graph.actual(label).clone()).collect();
    let query = format!("kind(rule, {targets}) + {COMPILER}");
    let providers = providers::ask(&bazel, &mut names, &query, &suppliers)?;
    let only = |label: Option<Label>| providers.get(&label?)?.first();
    let Some(options) = only(Some(toolchain::anchor())).map(|it| &it.options) else {
        return Err(bazel.failure("`cquery --output=starlark` gave no answer".to_owned()).into());
    };
    let compiler = only(names.label(COMPILER)).and_then(|flag| flag.value.as_deref());

    let mut features = BTreeSet::from([Features::new()]);
    features.extend(rules().map(|(label, rule)| ours.features(label, rule)));
    let probes = Probes::write(&bazel, &version, features)?;
    let actions = Actions::ask(&bazel, &mut names, &format!("{targets} + {}", toolchain::PROBES))?;

    let respelled = |words: &Vec<String>| words.iter().map(|word| names.text(word)).collect();
    let comparison = Comparison {
        ours: &ours,
        chosen: Chosen::new(&analysis.project, &configuration, compiler),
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
    let found = comparison.run(request.patterns, &errors);
    findings.add(found.map_err(|problem| bazel.failure(problem))?);
    Ok(Report::new(version, findings))
}

/// What the flags set, if the converted build can be configured so.
fn configuration(analysis: &Analysis, flags: &[String]) -> Result<Configuration, Failure> {
    // A flag that the build cannot follow may be one that this Bazel needs. Its effects are compared.
    let config = unbazel_ir::NamedConfig::from(analysis.workspace.configuration(flags)?);
    for back_end in analysis.config.outputs.keys() {
        back_end.arguments(&analysis.project, &config)?;
    }
    Ok(config.configuration)
}

/// Reports each file on disk that is not what the conversion gives, and returns what became of the
/// targets in the first back end.
fn check_files(analysis: &Analysis, findings: &mut Findings) -> Result<Vec<Outcome>, Failure> {
    let translations = analysis.translations();
    let Some(first) = translations.first() else {
        findings
            .notes
            .insert("nothing is converted yet, so no file on disk was checked".to_owned());
        return Ok(analysis.project.outcomes.clone());
    };
    // Planning with force makes an edit a change, where it would be an error.
    for change in pipeline::plan(&analysis.root, &translations, true)?.changes() {
        let problem = match (&change.before, &change.after) {
            (None, _) => "is missing".to_owned(),
            (_, None) => "is no longer part of the conversion".to_owned(),
            _ => format!("is not what the conversion gives, from line {}", change.line()),
        };
        let label = change.package.as_ref().unwrap_or(&change.path);
        findings.differ(label, Kind::Drift, format!("{} {problem}", change.path));
        findings.notes.insert("`unbazel sync --check` shows how the files have drifted".to_owned());
    }
    Ok(first.outcomes.clone())
}

/// What the conversion knows, in every configuration.
struct Ours<'a> {
    analysis: &'a Analysis,
    outcomes: BTreeMap<&'a Label, &'a Outcome>,
    /// The conversion's own files, which Bazel's globs see and ours do not.
    hidden: BTreeSet<RelPath>,
}

impl Ours<'_> {
    /// Whether the converted build has something else in place of Bazel's target.
    fn is_foreign(&self, label: &Label) -> bool {
        self.outcomes.get(label).is_some_and(|outcome| matches!(outcome.status, Status::Mapped(_)))
            || self.analysis.workspace.is_built_in(label.repo())
    }

    fn features(&self, label: &Label, rule: &Rule) -> Features {
        let is_converted = |outcome: &&Outcome| matches!(outcome.status, Status::Converted { .. });
        if !self.outcomes.get(label).is_some_and(is_converted) {
            return Features::new();
        }
        let own = rule.texts("features");
        let bare = |feature: &String| feature.trim_start_matches('-').to_owned();
        let package = self.analysis.workspace.package(&label.package);
        let inherited = package.iter().flat_map(|package| &package.features);
        let kept = inherited.filter(|feature| own.iter().all(|other| bare(other) != bare(feature)));
        kept.chain(own).cloned().collect()
    }
}
