//! The walk over the target graph: finds what a label means, and analyses each target once.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;
use unbazel_config::{Settings, affects_compiler};
use unbazel_dialect::{Activity, Problem, STACK_SIZE};
use unbazel_ir::trace::{self, Key, Trace};
use unbazel_ir::{
    Code, Diagnostic, External, FastHasher, FastMap, File, Gap, Label, Name, PackageId, Repo,
    Setting, Subject, TargetId, Variant, did_you_mean,
};
use unbazel_loading::{Loader, Package, Rule};
use unbazel_options::{Replacement, external_target, well_known};

use super::context::Context;
use super::forks::Fork;
use super::memo::StarlarkMemo;
use super::node::{Analysis, Analyzed, Dep, Failure, Role};
use super::select::Selects;

/// How many times in a row `unbazel.toml` may map one label to another.
const MAX_REDIRECTS: usize = 16;

/// The implementation of a rule.
pub(crate) type Analyze = fn(&mut Context) -> Analysis<()>;

pub(super) type Done = IndexMap<TargetId, Analysis<Arc<Analyzed>>, FastHasher>;

pub(crate) struct Analyzer<'w> {
    pub loader: &'w Loader,
    /// Analyses a target of any rule.
    pub(super) implementation: Analyze,
    pub settings: Arc<Settings>,
    pub workspace_name: Name,
    /// The finished targets, each after its dependencies.
    pub done: Done,
    /// The labels that `unbazel.toml` redirects, each with its replacement as the report shows it.
    pub redirected: BTreeMap<Label, String>,
    /// The repositories that analysis has read, by canonical name.
    pub repos: FastMap<String, Repo>,
    pub(crate) selects: Selects,
    pub(crate) fork: Option<Fork<'w>>,
    /// Whether this fork has needed something that only its parent may analyse.
    pub(super) has_strayed: bool,
    pub starlark: StarlarkMemo,
    /// Whether `.bazelrc` switches off the making of `__init__.py` files.
    pub explicit_init: std::cell::OnceCell<bool>,
    /// What the analysis of each target has depended on.
    pub traces: Vec<(TargetId, Trace)>,
    /// The failures of an earlier run that still hold.
    pub recalled: Done,
    /// Those of `repos` that an earlier run had not come to yet when a target asked for them.
    pub unseen: FastMap<TargetId, Vec<Repo>>,
    /// Those of `repos` that this analyzer has come to itself, in order.
    sightings: Vec<Repo>,
    /// The targets being analysed.
    stack: IndexMap<TargetId, Active, FastHasher>,
}

struct Active {
    package: Arc<Package>,
    /// Whether the edge that led to this target is in a non-default `select()` branch.
    is_conditional: bool,
}

/// How a label is being used.
#[derive(Clone, Copy)]
pub(crate) struct Edge {
    pub takes_files: bool,
    /// Whether a plain `bazel build` skips this edge, and so never reports errors behind it.
    pub is_conditional: bool,
}

impl Edge {
    pub const PLAIN: Edge = Edge { takes_files: true, is_conditional: false };
}

impl<'w> Analyzer<'w> {
    pub fn new(
        loader: &'w Loader,
        settings: Arc<Settings>,
        workspace_name: Name,
        implementation: Analyze,
    ) -> Self {
        Self {
            loader,
            implementation,
            settings,
            workspace_name,
            done: IndexMap::default(),
            redirected: BTreeMap::new(),
            repos: FastMap::default(),
            selects: Selects::default(),
            fork: None,
            has_strayed: false,
            starlark: StarlarkMemo::default(),
            explicit_init: Default::default(),
            traces: Vec::new(),
            recalled: Done::default(),
            unseen: FastMap::default(),
            sightings: Vec::new(),
            stack: IndexMap::default(),
        }
    }

    /// The result for a target that has been analysed.
    pub fn known(&self, id: &TargetId) -> Option<&Analysis<Arc<Analyzed>>> {
        trace::note(Key::target(id));
        let inherited = self.fork.and_then(|fork| fork.done.get(id));
        inherited.or_else(|| self.done.get(id)).or_else(|| self.recalled.get(id))
    }

    /// Runs `work`, which analyses a target that has no rule of its own, as a piece of work by itself.
    /// Whoever uses the result must note the key of `id`.
    pub(crate) fn add<T>(
        &mut self,
        id: &TargetId,
        work: impl FnOnce(&mut Self) -> Analysis<T>,
    ) -> Analysis<T> {
        self.stay_in(Some(&id.label.package))?;
        self.traced(id, |analyzer| {
            [Key::ADDED, Key::INSPECTS, Key::name(&id.label)]
                .into_iter()
                .for_each(|key| _ = trace::note(key));
            work(analyzer)
        })
    }

    fn traced<T>(&mut self, id: &TargetId, work: impl FnOnce(&mut Self) -> T) -> T {
        let count = self.sightings.len();
        let (result, mut trace) = trace::of(|| work(self));
        // A repository that turns up meanwhile makes the answer depend on the moment of the question.
        let is_asked_for =
            |it: &Repo| [true, false].iter().any(|is| trace.has(Key::answer(it.canonical(), *is)));
        if self.sightings[count..].iter().any(is_asked_for) {
            trace = trace.keys().chain([Key::ORDERED]).collect();
        }
        self.traces.push((id.clone(), trace));
        result
    }

    /// The repository with a canonical name, if the walk has come to it.
    pub(super) fn seen_repo(&self, name: &str) -> Option<Repo> {
        let unseen = self.stack.last().and_then(|(id, _)| self.unseen.get(id));
        let repo = self.repos.get(name).filter(|it| !unseen.is_some_and(|all| all.contains(it)));
        trace::note(Key::ASKS_FOR_REPOS);
        trace::note(Key::answer(name, repo.is_some()));
        repo.cloned()
    }

    fn redirect(&mut self, from: Label, to: String) {
        trace::note(Key::effect("redirected", (&from, &to)));
        self.redirected.insert(from, to);
    }

    /// What `label` means in a configuration. `None` if it is mapped to nothing.
    pub fn dep(&mut self, label: &Label, variant: &Variant, edge: Edge) -> Analysis<Option<Dep>> {
        let mut label = Cow::Borrowed(label);
        for _ in 0..MAX_REDIRECTS {
            match self.loader.options.mappings.label(&label) {
                None => return self.unmapped(&label, variant, edge).map(Some),
                Some(Replacement::External(external)) => {
                    return Ok(Some(self.external(&label, external)));
                }
                Some(Replacement::Nothing) => {
                    self.redirect(label.into_owned(), "nothing".to_owned());
                    return Ok(None);
                }
                Some(Replacement::Label(text)) => {
                    let other = self.loader.label(&text, &PackageId::default());
                    let other = other.map_err(|error| {
                        Diagnostic::error(Code::InvalidLabel, format!("in unbazel.toml: {error}"))
                    })?;
                    if other == *label {
                        return self.unmapped(&label, variant, edge).map(Some);
                    }
                    self.redirect(label.into_owned(), text);
                    label = Cow::Owned(other);
                }
            }
        }
        let message = format!("unbazel.toml maps {label} in a cycle");
        Err(Diagnostic::error(Code::MappingCycle, message).into())
    }

    fn unmapped(&mut self, label: &Label, variant: &Variant, edge: Edge) -> Analysis<Dep> {
        let (loader, mappings) = (self.loader, &self.loader.options.mappings);
        let own = self.stack.last().map(|(_, active)| &active.package);
        let own = own.filter(|package| package.id == label.package).cloned();
        // Most labels of other packages have been looked up before.
        if own.is_none()
            && variant.is_default()
            && let Some(node) = as_rule(loader, label, self.known(&label.clone().into()))
        {
            return Ok(Dep::Rule(node.clone()));
        }
        let excluded = || Gap::new(Subject::Target(label.clone()), "unbazel.toml excludes it");
        // An external label may resolve to an installed library, so test it before loading.
        let is_external = !label.repo().is_main();
        if mappings.excludes_package(&label.package) || (is_external && mappings.excludes(label)) {
            return Err(Failure::Excluded(excluded()));
        }
        if self.must_assume(label) {
            return Ok(self.assume(label, edge.takes_files));
        }
        if is_external && let Some(external) = loader.installed(label) {
            return Ok(self.external(label, external));
        }
        if is_external && let Some(other) = loader.supplemented_target(label) {
            return self.unmapped(&other, variant, edge);
        }
        if !self.recalled.is_empty() {
            let id = TargetId { label: label.clone(), variant: variant.clone() };
            if let Some(Err(failure)) = self.recalled.get(&id) {
                trace::note(Key::target(&id));
                return Err(failure.clone());
            }
        }
        let package = match own.map_or_else(|| loader.load_package(&label.package), Ok) {
            Ok(package) => package,
            Err(Problem::Gap(gap)) if gap.subject == Subject::Repository(label.repo().clone()) => {
                if let Some(other) = loader.installed_rule(label) {
                    return self.unmapped(&other, variant, edge);
                }
                let unreachable = || gap.about(Subject::Unreachable(label.clone()));
                let external =
                    well_known(label).ok_or_else(|| Failure::Unsupported(unreachable()))?;
                return Ok(self.external(label, external));
            }
            Err(Problem::Error(error))
                if loader.options.keep_going
                    && (error.span.is_some() || error.code == Code::MissingPackage) =>
            {
                let subject = Subject::Package(label.package.clone());
                return Err(Failure::Unsupported(Gap::new(subject, error.to_string())));
            }
            Err(problem) => return Err(problem.into()),
        };
        self.note_repo(label.repo());
        let named = package.rules.get(&label.name);
        if named.is_none() {
            trace::note(Key::name(label));
        }
        let generator = || package.rules.get(package.outputs.get(&label.name)?);
        let Some(rule) = named.or_else(generator) else {
            let stem = label.name.strip_suffix(".stripped");
            stem.inspect(|stem| _ = trace::note(Key::rule(&package.id.label(stem))));
            return match stem.and_then(|stem| package.rules.get(stem)) {
                Some(rule) if rule.is_cc() && rule.class.executable => {
                    super::programs::stripped(self, &package, rule, label, variant)
                }
                _ => self.source(&package, label, edge),
            };
        };
        if [Some(rule), generator()].iter().flatten().any(|it| mappings.excludes(&it.label)) {
            return Err(Failure::Excluded(excluded()));
        }
        let node = match self.analyze(&package, rule, variant, edge.is_conditional) {
            // A run that goes on must name the target with the error as the cause, and not each dependent.
            Err(Failure::Error(error))
                if loader.options.keep_going
                    && !self.stack.is_empty()
                    && !matches!(error.code, Code::DependencyCycle | Code::Limit) =>
            {
                return Err(Failure::of_target(&rule.label, error.to_string()));
            }
            result => result?,
        };
        Ok(match named {
            Some(_) => Dep::Rule(node),
            None => Dep::Output(label.clone(), File::generated(&node.target.id, &label.name), node),
        })
    }

    fn note_repo(&mut self, repo: &Repo) {
        if !repo.is_main() {
            trace::note(Key::effect("analysed", repo));
        }
        if !self.repos.contains_key(repo.canonical()) {
            self.repos.insert(repo.canonical().to_owned(), repo.clone());
            self.sightings.push(repo.clone());
        }
    }

    fn source(&self, package: &Package, label: &Label, edge: Edge) -> Analysis<Dep> {
        let files = self.loader.repo_files(label.repo())?;
        let path = label.path();
        let is_own = self.stack.last().is_some_and(|(user, _)| user.label.package == label.package);
        if let Some(problem) = (!is_own).then(|| files.crosses_package(label)).flatten() {
            return Err(Diagnostic::error(Code::InvalidLabel, problem).into());
        }
        if files.kind(&path).is_some() || (files.is_overlay() && edge.takes_files) {
            return Ok(Dep::Source(label.clone(), File::source(label.repo().clone(), path)));
        }
        trace::note(Key::all_of(&package.id));
        let gap = |reason| Err(Failure::of_target(label, reason));
        let is_implicit_output = label.name.rsplit_once('.').is_some_and(|(stem, extension)| {
            matches!(extension, "dwp" | "zip")
                && package.rules.get(stem).is_some_and(|rule| rule.class.executable)
        });
        if let Some(cause) = &package.incomplete {
            Err(Failure::Blocked(vec![cause.clone()]))
        } else if files.is_prelude() || is_implicit_output {
            gap("unbazel has no translation of this target")
        } else if edge.takes_files && package.declares_file(label) {
            gap("the source file is missing")
        } else if self.loader.has_chosen_source(label.repo()) {
            // This label is a gap of the installed library too, so the choice brings no error.
            gap("the pinned source has no such target")
        } else {
            let names = package.rules.keys().map(|name| &**name);
            let message = format!(
                "there is no target {label}: the package {} does not declare '{}'",
                label.package, label.name
            );
            let help = did_you_mean(&label.name, names);
            Err(Diagnostic::error(Code::MissingTarget, message).with_help(help).into())
        }
    }

    pub(crate) fn external(&mut self, label: &Label, external: External) -> Dep {
        let id = TargetId::from(label.clone());
        if let Some(Ok(known)) = self.known(&id) {
            return Dep::Rule(known.clone());
        }
        self.has_strayed |= self.fork.is_some();
        let cmake = external.cmake.iter().flat_map(|package| package.targets.iter().cloned());
        let cargo =
            external.cargo.iter().map(|dependency| format!("the crate {}", dependency.package));
        let link = external.link.iter().map(|name| format!("-l{name}"));
        let system = external.pkg_config.iter().cloned().chain(link);
        let program = external.program.iter().map(|name| format!("the program {name}"));
        let names: Vec<String> = cmake.chain(cargo).chain(program).collect();
        let names = if names.is_empty() { system.collect() } else { names };
        let target = external_target(id.clone(), external);
        let node =
            Arc::new(Analyzed { role: Role::Mapped(names.join(", ")), ..Analyzed::new(target) });
        self.done.insert(id, Ok(node.clone()));
        Dep::Rule(node)
    }

    fn analyze(
        &mut self,
        package: &Arc<Package>,
        rule: &Arc<Rule>,
        variant: &Variant,
        is_conditional: bool,
    ) -> Analysis<Arc<Analyzed>> {
        let id = TargetId { label: rule.label.clone(), variant: variant.clone() };
        if let Some(known) = self.known(&id) {
            return known.clone();
        }
        self.stay_in(Some(&package.id))?;
        if let Some(start) = self.stack.get_index_of(&id) {
            return Err(self.cycle(start, is_conditional));
        }
        let result = self.traced(&id, |it| it.analyze_anew(package, rule, &id, is_conditional));
        self.done.insert(id, result.clone());
        result
    }

    fn analyze_anew(
        &mut self,
        package: &Arc<Package>,
        rule: &Arc<Rule>,
        id: &TargetId,
        is_conditional: bool,
    ) -> Analysis<Arc<Analyzed>> {
        let variant = &id.variant;
        trace::note(Key::package(&package.id));
        self.note_repo(&package.id.repo);
        if inspects(rule, variant) {
            trace::note(Key::INSPECTS);
        }
        // A target that reads none of the pinned settings is shared with the default configuration.
        // Under `custom_malloc` that is not tried: the allocator may need this target as a tool,
        // and analysing the tool with the default allocator would close a cycle.
        let may_link = || rule.class.executable || rule.dependencies().next().is_some();
        let is_unshared = variant.get(&Setting::option("custom_malloc")).is_some() && may_link();
        if !variant.is_default() && !is_unshared {
            if self.stack.keys().any(|active| active.label == id.label) {
                trace::note(Key::ORDERED);
            } else if let Ok(shared) =
                self.analyze(package, rule, &Variant::default(), is_conditional)
                && !reads_pins(&shared, variant)
            {
                return Ok(shared);
            }
        }
        if let Some(error) = self.loader.runaway.get() {
            return Err(error.clone().into());
        }
        let _activity = Activity::lengthy(rule.clone());
        self.stack.insert(id.clone(), Active { package: package.clone(), is_conditional });
        // A chain of dependencies can be of any length, and each rule on it may run Starlark.
        let result = stacker::maybe_grow(STACK_SIZE / 2, STACK_SIZE, || {
            let implementation = self.implementation;
            Context::new(self, package, rule, id.clone()).run(implementation).map(Arc::new)
        });
        self.stack.pop();
        result
    }

    fn cycle(&self, start: usize, closed_conditionally: bool) -> Failure {
        trace::note(Key::ORDERED);
        let ring = &self.stack.as_slice()[start..];
        let names: Vec<String> =
            ring.keys().chain(ring.keys().take(1)).map(ToString::to_string).collect();
        let message =
            format!("these targets depend on each other in a cycle: {}", names.join(" -> "));
        // Bazel objects only in a configuration that takes every edge of the cycle.
        let is_conditional =
            closed_conditionally || ring.values().skip(1).any(|it| it.is_conditional);
        match ring.first() {
            Some((first, _)) if is_conditional => Failure::of_target(&first.label, message),
            _ => Diagnostic::error(Code::DependencyCycle, message).into(),
        }
    }
}

/// Whether a target may read any detail of its transitive dependencies.
pub(crate) fn inspects(rule: &Rule, variant: &Variant) -> bool {
    /// Any rule reads more of the targets in these attributes.
    const DEEP_ATTRS: [&str; 3] = ["dynamic_deps", "output_group", "toolchains"];
    !variant.is_default()
        || !rule.class.native().is_some_and(|rule| rule.is_shallow)
        || DEEP_ATTRS.iter().any(|name| rule.given(name).is_some())
}

/// The cached analysis of an unmapped label, if a full lookup would give the same rule.
pub(crate) fn as_rule<'a>(
    loader: &Loader,
    label: &Label,
    known: Option<&'a Analysis<Arc<Analyzed>>>,
) -> Option<&'a Arc<Analyzed>> {
    let mappings = &loader.options.mappings;
    known?.as_ref().ok().filter(|node| {
        label.repo().is_main()
            && node.rule.is_some()
            && !mappings.excludes(label)
            && !mappings.excludes_package(&label.package)
    })
}

fn reads_pins(node: &Arc<Analyzed>, variant: &Variant) -> bool {
    let changes_compilation =
        LazyCell::new(|| variant.pins().any(|(setting, _)| affects_compiler(setting)));
    let mut seen = HashSet::new();
    let mut pending = vec![node];
    while let Some(node) = pending.pop() {
        if (node.target.kind.cc().is_some() && *changes_compilation)
            || node.reads.iter().any(|setting| variant.get(setting).is_some())
        {
            return true;
        }
        pending.extend(node.below.iter().filter(|below| seen.insert(Arc::as_ptr(below))));
    }
    false
}
