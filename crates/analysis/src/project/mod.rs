//! Analyses what was asked for, and gathers it into a project with an outcome for every target.

mod baseline;
mod errors;
mod exec;
mod filters;
mod generated_includes;
mod hiding;
mod outcomes;
mod parts;
mod request;
mod revise;
mod waves;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use indexmap::IndexMap;
use rayon::prelude::*;
use unbazel_config::{CcToolchains, Settings, tested_in};
use unbazel_dialect::Problem;
use unbazel_ir::trace::{self, Trace};
use unbazel_ir::{
    Code, Condition, Diagnostic, File, Gap, Kind, Label, Outcome, Package, PackageId, Project,
    Repo, Repository, RepositorySource, Status, Step, Subject, TargetId, Truths, fingerprint,
};
use unbazel_ledger::{Asked, Head, Ledger, Part};
use unbazel_loading::Loader;
use unbazel_options::Progress;

use self::errors::Errors;
use self::parts::Detail;
use self::request::{Request, request};
use crate::engine::Analyzer;
use crate::rules;

pub use self::revise::{Revised, revise};

/// The options that are a gap under some back ends only.
const BACK_END_OPTIONS: [&str; 4] =
    ["--host_conlyopt", "--host_copt", "--host_cxxopt", "--host_linkopt"];

/// Loads and analyses what the patterns name, and all that it needs. There is a ledger if the options
/// ask for one. The caller adds [`Head::rest`] and [`Head::bzl_files`] once nothing more is read.
pub fn analyze(loader: &Loader) -> Result<(Project, Option<Ledger>), Vec<Diagnostic>> {
    let Request { packages, failed, targets, askings } = request(loader).map_err(|it| vec![it])?;
    let mut errors = Errors::default();
    let mut unloaded = Vec::new();
    for (id, problem) in failed {
        match unloaded_package(loader, &id, problem) {
            Ok(asked) => unloaded.push((id, asked)),
            Err(error) => errors.add(&id, error),
        }
    }
    if !errors.is_empty() {
        return Err(errors.into_distinct(&packages));
    }

    let tested = Vec::from_iter(packages.iter().flat_map(|package| tested_in(package)));
    let settings = Arc::new(Settings::new(loader, tested.clone()).map_err(|error| vec![error])?);
    let (mut analyzer, toolchains) = start(loader, &settings);
    let exec_pins = settings.exec_pins.get_or_init(|| exec::pins(loader, &settings, &packages));
    if loader.preview().is_none() {
        waves::analyze(&mut analyzer, &packages, &targets);
    }
    let done = &analyzer.done;
    let ask = |(label, by_default): &(Label, bool)| {
        let mut asked = outcomes::asked(loader, &settings, label, *by_default);
        outcomes::answer_from(loader, label, done.get(&TargetId::from(label.clone())), &mut asked);
        (label.package.clone(), asked)
    };
    let mut asked: Vec<_> = targets.par_iter().map(ask).collect();
    let open = targets.iter().zip(&mut asked).enumerate();
    for (done, ((label, _), (_, asked))) in open.filter(|(_, (_, it))| it.1.outcome.is_none()) {
        let done = done.max(analyzer.done.len()).min(targets.len());
        loader.options.report(Progress::Analysing { done, total: targets.len() });
        let answered = outcomes::answer(&mut analyzer, label, asked);
        answered.err().into_iter().for_each(|error| errors.add(&label.package, error));
        analyzer.show_setting(label).map_err(|error| vec![error])?;
    }
    if !errors.is_empty() {
        return Err(errors.into_distinct(&packages));
    }
    asked.extend(unloaded);

    let baseline = baseline::baseline(&analyzer).map_err(|error| vec![error])?;
    let mut rust = crate::rules::rust::setup(&analyzer);
    let redirected = Vec::from_iter(std::mem::take(&mut analyzer.redirected));
    let (exec_pins, has_late_defines) = (exec_pins.clone(), settings.has_late_defines());
    let analysed = analyzer.repos.values().cloned().collect();
    let head =
        Head { redirected, tested, exec_pins, analysed, has_late_defines, ..Head::default() };
    let detail = match loader.options.keeps_ledger {
        false => Detail::Names,
        true if analyzer.traces.iter().any(|(_, trace)| head.is_ordered(trace)) => Detail::Order,
        true => Detail::Rules,
    };
    let (parts, redirected) =
        (parts::all(analyzer, asked, &askings, detail), head.redirected.clone());
    let mut ledger = (detail != Detail::Names).then(|| Ledger::new(head, &parts));
    let (packages, outcomes) = gather(loader, parts, &redirected);
    crate::rules::rust::add_hubs(loader, &packages, &mut rust);
    let mentions = Mentions::of(&packages);
    let repositories = mentions.repositories(loader);
    let (root, footprint) = (loader.repositories.root(), mentions.fingerprint(&repositories));
    note_preempted(loader, &repositories);
    let name = loader.options.name.clone().or(root.name).filter(|name| !name.is_empty());
    let ignored = BACK_END_OPTIONS.into_iter().filter(|it| loader.mappings().ignores_option(it));
    let mut project = Project {
        name: name.unwrap_or_else(|| "main".to_owned()),
        version: root.version.filter(|version| !version.is_empty()),
        identity: Default::default(),
        hiding: BTreeMap::new(),
        decoys: BTreeMap::new(),
        workspace_name: root.workspace_name,
        cxx_standard: match loader.bazel_version {
            ..=6 => 11,
            7 => 14,
            _ => 17,
        },
        repositories,
        versions: BTreeMap::new(),
        subprojects: BTreeMap::new(),
        settings: settings.infos(),
        baseline,
        rust,
        configs: Vec::new(),
        packages,
        outcomes: Vec::new(),
        gaps: Vec::new(),
        ignored_options: ignored.map(str::to_owned).collect(),
        notices: Vec::new(),
    };
    let footprint = settle(loader, &mut project, outcomes, footprint);
    project.configs = settings.named_configs(loader, &project);
    if has_cc(&project) {
        toolchains.gaps.iter().for_each(|gap| loader.add_project_gap(gap.clone()));
        project.notices = toolchains.notices();
    }
    if let Some(Ledger { head, .. }) = &mut ledger {
        (head.footprint, head.opened) = (footprint, loader.opened_repos());
    }
    complete(loader, &mut project).map_err(|error| vec![error])?;
    unbazel_config::review::review(loader, &project).map_err(|error| vec![error])?;
    project.gaps = loader.project_gaps();
    Ok((project, ledger))
}

/// An analyzer that has found the C++ toolchains.
fn start<'a>(loader: &'a Loader, settings: &'a Arc<Settings>) -> (Analyzer<'a>, &'a CcToolchains) {
    let workspace_name = loader.repositories.root().workspace_name.as_str().into();
    let mut analyzer = Analyzer::new(loader, settings.clone(), workspace_name, rules::analyze);
    // A toolchain affects every target.
    let (toolchains, trace) = trace::of(|| crate::cc::toolchain::resolve(&mut analyzer));
    trace.keys().for_each(|key| loader.files.note(key));
    (analyzer, settings.toolchains.get_or_init(|| toolchains))
}

/// The outcome of a requested package that could not be loaded, unless that is an error.
fn unloaded_package(
    loader: &Loader,
    id: &PackageId,
    problem: Problem,
) -> Result<Asked, Diagnostic> {
    let is_excluded = loader.options.mappings.excludes_package(id);
    let is_wrong = matches!(&problem, Problem::Error(it) if it.code != Code::MissingPackage);
    let inner =
        (is_wrong && !is_excluded).then(|| errors::of_inner_workspace(loader, id)).flatten();
    let status = match (inner, problem) {
        (Some(status), _) => status,
        _ if is_excluded => Status::Excluded("unbazel.toml excludes it".to_owned()),
        (_, Problem::Error(error)) if !loader.options.keep_going || !is_wrong => return Err(error),
        (_, problem) => Status::Unsupported(problem.into_gap(|| Subject::Package(id.clone()))),
    };
    let (trace, skipped, outcome) =
        (Trace::default(), Condition::never(), Some(("package".into(), status)));
    Ok(Asked { name: "all".into(), trace, by_default: false, skipped, root: None, outcome })
}

fn gather(
    loader: &Loader,
    parts: Vec<Part>,
    redirected: &[(Label, String)],
) -> (Vec<Package>, Vec<Outcome>) {
    let (mut packages, outcomes) = unbazel_ledger::gather(parts, redirected);
    generated_includes::complete(loader, &mut packages);
    (packages, outcomes)
}

/// Gives a project its outcomes. Returns [`Head::footprint`], of which `mentions` is a part.
fn settle(loader: &Loader, project: &mut Project, outcomes: Vec<Outcome>, mentions: u64) -> u64 {
    let known = &mut Truths::default();
    let settled = (outcomes.into_iter())
        .map(|outcome| project.counted(loader.mappings().settled(outcome), known));
    let (outcomes, used_mappings): (Vec<_>, _) = trace::of(|| settled.collect());
    project.outcomes = outcomes;
    let mapped = project.outcomes.iter().filter(|it| matches!(it.status, Status::Mapped(_)));
    let has_rust = project.targets().any(|target| matches!(target.kind, Kind::Rust(_)));
    let mapped = Vec::from_iter(mapped.map(|outcome| &outcome.label));
    fingerprint((mentions, Vec::from_iter(used_mappings.keys()), mapped, has_cc(project), has_rust))
}

fn has_cc(project: &Project) -> bool {
    project.targets().any(|target| target.kind.cc().is_some())
}

/// The passes over all targets that every run repeats.
fn complete(loader: &Loader, project: &mut Project) -> Result<(), Diagnostic> {
    if has_cc(project) {
        let found = trace::unnoted(|| hiding::find(loader, project));
        (project.hiding, project.decoys) = (found.hiding, found.decoys);
    }
    loader.options.identity.apply(project)
}

/// Records a project gap if an unavailable WORKSPACE macro runs before the declaration of a
/// repository that is built from source. The macro might declare it first, and would then win.
fn note_preempted(loader: &Loader, repositories: &[Repository]) {
    let mut by_cause: BTreeMap<Subject, Vec<String>> = BTreeMap::new();
    for repository in repositories.iter().filter(|it| it.source != RepositorySource::Absent) {
        let gap = loader.repositories.preempted(&repository.repo);
        if let Some(gap) = gap.filter(|_| !repository.is_prelude) {
            by_cause.entry(gap.subject.clone()).or_default().push(repository.repo.to_string());
        }
    }
    for (subject, names) in by_cause {
        let names = names.join(", ");
        let reason =
            format!("a part of WORKSPACE needs it, and that part may define {names} first");
        loader.add_project_gap(Gap::new(subject, reason));
    }
}

/// The repositories that the targets of a project need.
struct Mentions<'a> {
    /// Those whose targets or sources are used, with those sources.
    sources: BTreeMap<Repo, BTreeSet<&'a File>>,
    /// Those that are known through mapped labels, each with the rules of those.
    mapped: BTreeSet<(Repo, &'a str)>,
}

impl<'a> Mentions<'a> {
    fn of(packages: &'a [Package]) -> Self {
        let mut all = Self { sources: BTreeMap::new(), mapped: BTreeSet::new() };
        let is_external_source =
            |file: &&File| file.owner.is_none() && !file.location.repo.is_main();
        let targets = packages.par_iter().flat_map_iter(|package| &package.targets);
        let reaching_out = targets.filter(|target| {
            !target.id.label.repo().is_main()
                || matches!(target.kind, Kind::External(_))
                || target.mentioned_files().iter().any(is_external_source)
        });
        for target in reaching_out.collect::<Vec<_>>() {
            let repo = target.id.label.repo().clone();
            if matches!(target.kind, Kind::External(_)) {
                all.mapped.insert((repo, &target.rule));
                continue;
            }
            all.sources.entry(repo).or_default();
            for file in target.mentioned_files().into_iter().filter(is_external_source) {
                all.sources.entry(file.location.repo.clone()).or_default().insert(file);
            }
        }
        all
    }

    fn repositories(&self, loader: &Loader) -> Vec<Repository> {
        let mut ordered = IndexMap::new();
        for repo in [&Repo::MAIN].into_iter().chain(self.sources.keys()) {
            describe(loader, repo, &self.sources, &mut ordered, 0);
        }
        for (repo, _) in &self.mapped {
            let absent = Repository::new(repo.clone(), RepositorySource::Absent);
            ordered.entry(repo.clone()).or_insert(absent);
        }
        ordered.into_values().collect()
    }

    /// A fingerprint of all that `repositories` were made from.
    fn fingerprint(&self, repositories: &[Repository]) -> u64 {
        let written =
            repositories.iter().filter(|it| matches!(it.source, RepositorySource::Steps(_)));
        let written = Vec::from_iter(written.map(|repository| self.sources.get(&repository.repo)));
        fingerprint((Vec::from_iter(self.sources.keys()), written, &self.mapped))
    }
}

/// Adds a repository after those that it links into.
fn describe(
    loader: &Loader,
    repo: &Repo,
    sources: &BTreeMap<Repo, BTreeSet<&File>>,
    ordered: &mut IndexMap<Repo, Repository>,
    depth: usize,
) {
    const MAX_DEPTH: usize = 64;
    if ordered.contains_key(repo) || depth > MAX_DEPTH {
        return;
    }
    let mut repository = loader.repositories.describe(repo);
    if let Ok(files) = loader.repo_files(repo) {
        if files.is_prelude() {
            (repository.source, repository.is_prelude) =
                (RepositorySource::Steps(Vec::new()), true);
        }
        // A prelude's files and Bazel-only files are written only if a target needs them.
        let lacks = |file: &&&File| {
            files.is_prelude() || loader.repositories.is_left_out(repo, &file.location.path)
        };
        let write = |file: &&File| {
            let path = file.location.path.clone();
            let content = files.read(&path).ok()?;
            Some(Step::Write { path, executable: content.starts_with(b"#!"), content })
        };
        if let RepositorySource::Steps(steps) = &mut repository.source {
            steps.extend(sources.get(repo).into_iter().flatten().filter(lacks).filter_map(write));
        }
    }
    if let RepositorySource::Steps(steps) = &repository.source {
        for step in steps {
            if let Step::Link { target, .. } = step
                && target.repo != *repo
            {
                describe(loader, &target.repo, sources, ordered, depth + 1);
            }
        }
    }
    ordered.insert(repo.clone(), repository);
}
