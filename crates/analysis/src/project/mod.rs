//! Analyses what was asked for, and gathers it into a project with an outcome for every target.

mod baseline;
mod closure;
mod errors;
mod exec;
mod filters;
mod generated_includes;
mod hiding;
mod request;
mod slice;
mod waves;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use indexmap::IndexMap;
use rayon::prelude::*;
use unbazel_config::{Reader, Settings};
use unbazel_dialect::Problem;
use unbazel_ir::{
    Code, Condition, Diagnostic, FastMap, File, Gap, Kind, Label, Name, Outcome, Package, Project,
    Repo, Repository, RepositorySource, Status, Step, Subject, TargetId, Variant, fingerprint,
};
use unbazel_loading::{Loader, Rule};
use unbazel_options::Progress;

use self::closure::Closure;
use self::errors::Errors;
use self::request::{Request, request};
use crate::engine::{Analysis, Analyzed, Analyzer, Dep, Edge, Failure, Role, as_rule};
use crate::rules;

pub use self::slice::{Borders, Slice};

/// The options that are a gap under some back ends only.
const BACK_END_OPTIONS: [&str; 4] =
    ["--host_conlyopt", "--host_copt", "--host_cxxopt", "--host_linkopt"];

pub struct ProjectAnalysis {
    pub project: Project,
    /// `None` if analysing only a slice of this workspace might give other results than the whole.
    pub borders: Option<Borders>,
    /// For a slice, a fingerprint of all that other packages can see of its changed ones.
    pub interface: u64,
}

/// Loads and analyses what the patterns name, or only a slice of it, and all that it needs.
pub fn analyze(loader: &Loader, slice: Option<&Slice>) -> Result<ProjectAnalysis, Vec<Diagnostic>> {
    let Request { packages, failed, mut targets, is_by_package } =
        request(loader, slice).map_err(|error| vec![error])?;
    let keep_going = loader.options.keep_going;
    let mut errors = Errors::default();
    let (mut outcomes, mut has_inner_errors) = (BTreeMap::new(), false);
    for (id, problem) in failed {
        let is_wrong = matches!(&problem, Problem::Error(it) if it.code != Code::MissingPackage)
            && !loader.options.mappings.excludes_package(&id);
        let inner = is_wrong.then(|| errors::of_inner_workspace(loader, &id)).flatten();
        has_inner_errors |= inner.is_some();
        let status = match problem {
            _ if let Some(status) = inner.clone() => status,
            _ if loader.options.mappings.excludes_package(&id) => {
                Status::Excluded("unbazel.toml excludes it".to_owned())
            }
            Problem::Error(error) if !keep_going || error.code == Code::MissingPackage => {
                errors.add(&id, error);
                continue;
            }
            problem => Status::Unsupported(problem.into_gap(|| Subject::Package(id.clone()))),
        };
        let label = id.label("all");
        let outcome =
            Outcome { label: label.clone(), rule: "package".into(), requested: true, status };
        outcomes.insert(label, outcome);
    }
    if !errors.is_empty() {
        return Err(errors.into_distinct(&packages));
    }

    let settings = Arc::new(Settings::new(loader, &packages).map_err(|error| vec![error])?);
    let root = loader.repositories.root();
    let workspace_name = root.workspace_name.as_str().into();
    let mut analyzer = Analyzer::new(loader, settings.clone(), workspace_name, rules::analyze);
    let toolchains = crate::cc::toolchain::resolve(&mut analyzer);
    let toolchains = settings.toolchains.get_or_init(|| toolchains);
    let exec_pins = settings.exec_pins.get_or_init(|| exec::pins(loader, &settings, &packages));
    let skipped = skip_filtered(loader, &settings, &mut targets);
    // A tool's exec copy may run Starlark rules of other packages, which waves cannot foresee.
    if loader.preview().is_none() && exec_pins.is_empty() {
        waves::analyze(&mut analyzer, &packages, &targets);
    }
    let mut roots = Vec::with_capacity(targets.len());
    let mut requested = Vec::with_capacity(targets.len());
    let finished = finished(&analyzer, &targets);
    for (done, ((label, by_default), finished)) in targets.iter().zip(finished).enumerate() {
        if let Some(outcome) = finished {
            roots.push((label.clone().into(), *by_default));
            requested.push(outcome);
            continue;
        }
        let done = done.max(analyzer.done.len()).min(targets.len());
        loader.options.report(Progress::Analysing { done, total: targets.len() });
        let result = analyzer.dep(label, &Variant::default(), Edge::PLAIN);
        analyzer.show_setting(label).map_err(|error| vec![error])?;
        if let Ok(Some(dep)) = &result
            && dep.label() == label
        {
            roots.extend(dep.owner().map(|node| (node.target.id.clone(), *by_default)));
        }
        let rule = kind_of(loader, label);
        let status = match (result, analyzer.redirected.get(label)) {
            (Err(Failure::Error(_)), _)
                if let Some(status) = errors::of_inner_workspace(loader, &label.package) =>
            {
                has_inner_errors = true;
                status
            }
            // Bazel never looks at a manual target, so a fault in one is no error.
            (Err(Failure::Error(error)), _) if *by_default && !keep_going => {
                errors.add(&label.package, error);
                continue;
            }
            (_, Some(other)) => Status::Mapped(other.clone()),
            (Ok(Some(Dep::Rule(node))), _) => status(label, Ok(&node)),
            (Ok(_), _) => continue,
            (Err(failure), _) => status(label, Err(&failure)),
        };
        requested.push(Outcome { label: label.clone(), rule, requested: true, status });
    }
    if !errors.is_empty() {
        return Err(errors.into_distinct(&packages));
    }

    let interface = slice.map(|slice| slice.interface(&mut analyzer));
    let borders = Borders::of(&mut analyzer, &packages);
    let emitted = Closure::of(&analyzer, &roots);
    let is_relevant = |index, id: &TargetId, result: &Analysis<Arc<Analyzed>>| match result {
        Ok(node) => {
            node.rule.is_some() && emitted.is_dependency(index)
                || matches!(node.role, Role::Mapped(_))
        }
        Err(_) => id.variant.is_default(),
    };
    let relevant = analyzer.done.iter().enumerate().filter(|(at, it)| is_relevant(*at, it.0, it.1));
    let others: BTreeMap<_, _> = relevant.map(|(_, entry)| entry).collect();
    let others =
        others.into_iter().map(|(id, result)| (&id.label, status(&id.label, result.as_ref())));
    let redirected =
        analyzer.redirected.iter().map(|(from, to)| (from, Status::Mapped(to.clone())));
    for (label, status) in others.chain(redirected) {
        if requested.binary_search_by(|outcome| outcome.label.cmp(label)).is_err() {
            outcomes.entry(label.clone()).or_insert_with(|| {
                let is_mapped = matches!(status, Status::Mapped(_));
                let rule = if is_mapped { "external".into() } else { kind_of(loader, label) };
                Outcome { label: label.clone(), rule, requested: false, status }
            });
        }
    }

    if !outcomes.is_empty() {
        requested.extend(outcomes.into_values());
        requested.sort_by(|a, b| a.label.cmp(&b.label));
        requested.dedup_by(|a, b| a.label == b.label);
    }
    let baseline = baseline::baseline(&analyzer).map_err(|error| vec![error])?;
    let can_be_sliced = is_by_package
        && !has_inner_errors
        && !analyzer.depends_on_order.get()
        && !settings.depends_on_order();
    let mut rust = crate::rules::rust::setup(&analyzer);
    let mut packages = emitted.into_packages(analyzer);
    crate::rules::rust::add_hubs(loader, &packages, &mut rust);
    generated_includes::complete(loader, &mut packages);
    for target in packages.iter_mut().flat_map(|package| &mut package.targets) {
        if let Some(when) = skipped.get(&target.id.label).filter(|_| target.by_default) {
            target.skipped = when.clone();
        }
    }
    let repositories = repositories(loader, &packages);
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
    let settled = requested.into_iter().map(|it| loader.mappings().settled(it));
    project.outcomes = settled.map(|outcome| project.counted(outcome)).collect();
    project.configs = settings.named_configs(loader, &project);
    let mut undeclared = BTreeSet::new();
    if project.targets().any(|target| target.kind.cc().is_some()) {
        toolchains.gaps.iter().for_each(|gap| loader.add_project_gap(gap.clone()));
        project.notices = toolchains.notices();
        let found = hiding::find(loader, &project);
        (project.hiding, project.decoys, undeclared) =
            (found.hiding, found.decoys, found.undeclared);
    }
    loader.options.identity.apply(&mut project).map_err(|error| vec![error])?;
    unbazel_config::review::review(loader, &project).map_err(|error| vec![error])?;
    project.gaps = loader.project_gaps();
    let interface =
        slice.map_or(0, |it| fingerprint((interface, it.include_folders(&project), undeclared)));
    Ok(ProjectAnalysis { project, borders: can_be_sliced.then_some(borders), interface })
}

/// Applies `--build_tag_filters`. A target that is always filtered out is treated as `manual`. For
/// the others, returns the condition under which the default build skips them.
fn skip_filtered(
    loader: &Loader,
    settings: &Arc<Settings>,
    targets: &mut [(Label, bool)],
) -> FastMap<Label, Condition> {
    let mut skipped = FastMap::default();
    let tests_only = loader.bazelrc.switch("build_tests_only") == Some(true);
    if !filters::are_given(settings) && !tests_only {
        return skipped;
    }
    let reader = Reader::new(settings.clone(), Variant::default());
    for (label, by_default) in targets {
        let Some(rule) = rule_of(loader, label) else { continue };
        let is_test_only = Condition::constant(tests_only && rule.is_test());
        match filters::left_out(&reader, &rule).or(&is_test_only) {
            when if when.is_always() && !rule.is_test() => *by_default = false,
            when if when.is_never() => {}
            when => drop(skipped.insert(label.clone(), when)),
        }
    }
    skipped
}

/// Records a project gap if an unavailable WORKSPACE macro runs before the declaration of a
/// repository that is built from source. The macro might declare it first, and would then win.
fn note_preempted(loader: &Loader, repositories: &[Repository]) {
    let mut by_cause: BTreeMap<Subject, Vec<String>> = BTreeMap::new();
    for repository in repositories.iter().filter(|it| it.source != RepositorySource::Absent) {
        let is_ours = loader.repo_files(&repository.repo).is_ok_and(|files| files.is_prelude());
        if let Some(gap) = loader.repositories.preempted(&repository.repo).filter(|_| !is_ours) {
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

/// The outcomes of the targets that the waves have finished, which the main walk can skip.
fn finished(analyzer: &Analyzer, targets: &[(Label, bool)]) -> Vec<Option<Outcome>> {
    let Analyzer { loader, done, .. } = analyzer;
    let outcome = |(label, _): &(Label, bool)| {
        let node = as_rule(loader, label, done.get(&TargetId::from(label.clone())))?;
        loader.mappings().label(label).is_none().then(|| Outcome {
            label: label.clone(),
            rule: node.target.rule.clone(),
            requested: true,
            status: status(label, Ok(node)),
        })
    };
    targets.par_iter().map(outcome).collect()
}

fn rule_of(loader: &Loader, label: &Label) -> Option<Arc<Rule>> {
    loader.load_package(&label.package).ok()?.rules.get(&label.name).cloned()
}

fn kind_of(loader: &Loader, label: &Label) -> Name {
    rule_of(loader, label).as_deref().map_or("file", Rule::kind).into()
}

fn status(label: &Label, result: Result<&Arc<Analyzed>, &Failure>) -> Status {
    match result {
        Ok(node) => match &node.role {
            Role::Mapped(other) => Status::Mapped(other.clone()),
            Role::Metadata => Status::Excluded("it builds nothing".to_owned()),
            _ if node.target.when.buildable.is_never() => {
                Status::Excluded("it is incompatible with every configuration".to_owned())
            }
            Role::Build | Role::Configuration => Status::Converted { except: node.gaps.clone() },
        },
        Err(Failure::Error(error)) => {
            Status::Unsupported(Gap::new(Subject::Target(label.clone()), error.to_string()))
        }
        Err(Failure::Unsupported(gap)) => Status::Unsupported(gap.clone()),
        Err(Failure::Blocked(gaps)) => Status::Blocked(gaps.clone()),
        Err(Failure::Excluded(gap)) => Status::Excluded(gap.reason.clone()),
    }
}

fn repositories(loader: &Loader, packages: &[Package]) -> Vec<Repository> {
    let mut sources: BTreeMap<Repo, BTreeSet<&File>> = BTreeMap::new();
    let mut mapped = BTreeSet::new();
    let is_external_source = |file: &&File| file.owner.is_none() && !file.location.repo.is_main();
    let targets = packages.par_iter().flat_map_iter(|package| &package.targets);
    let reaching_out = targets.filter(|target| {
        !target.id.label.repo().is_main()
            || matches!(target.kind, Kind::External(_))
            || target.mentioned_files().iter().any(is_external_source)
    });
    for target in reaching_out.collect::<Vec<_>>() {
        let repo = target.id.label.repo().clone();
        if matches!(target.kind, Kind::External(_)) {
            mapped.insert(repo);
            continue;
        }
        sources.entry(repo).or_default();
        for file in target.mentioned_files().into_iter().filter(is_external_source) {
            sources.entry(file.location.repo.clone()).or_default().insert(file);
        }
    }
    let mut ordered = IndexMap::new();
    for repo in [&Repo::MAIN].into_iter().chain(sources.keys()) {
        describe(loader, repo, &sources, &mut ordered, 0);
    }
    for repo in mapped {
        let (source, mapping) = (RepositorySource::Absent, BTreeMap::new());
        ordered.entry(repo.clone()).or_insert(Repository { repo, source, mapping });
    }
    ordered.into_values().collect()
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
            repository.source = RepositorySource::Steps(Vec::new());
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
