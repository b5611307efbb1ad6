//! Modules from registries.
//!
//! No registry is asked until the source of one of its modules may be needed. Then the whole graph
//! is resolved at once, as Bazel does it, so the result does not depend on what was needed first.

mod discovery;
mod index;
mod lock;
mod selection;
mod source;

use std::collections::HashMap;

use indexmap::IndexSet;
use itertools::Itertools;
use unbazel_dialect::Problem;
use unbazel_ir::{Code, Cure, Diagnostic, Gap, Repo, Span, Subject};
use unbazel_loading::{Loader, supplement_of, supplemented};
use unbazel_options::{RepositoryChoice, is_well_known};

use self::discovery::Discovery;
use self::index::Index;
use self::lock::{Absence, Lock};
use self::selection::{Allowed, Graph, Key, Selection};
use crate::catalog::{Source, name_in};
use crate::module_file::{CENTRAL_REGISTRY, Override};
use crate::version::Version;
use crate::{ExternalRepositories, external, module_graph, repository_gap};

pub use self::lock::LOCK_FILE;

/// Rule sets and tools that give a C, C++ or Rust build nothing. What they define stays a gap, and
/// is not worth a download.
const OTHER_LANGUAGES: &str = "apple_support aspect_rules_js aspect_rules_ts buildifier_prebuilt \
    buildozer gazelle hedron_compile_commands rules_android rules_android_ndk rules_apple \
    rules_dotnet rules_go rules_java rules_jvm_external rules_kotlin rules_nodejs rules_oci \
    rules_pkg rules_ruby rules_scala rules_swift stardoc toolchains_llvm";

/// The state of module resolution. Only the thread that holds the workspace's lock uses it.
#[derive(Default)]
pub(crate) enum State {
    #[default]
    Unasked,
    /// Module resolution is running, or is disabled.
    Closed,
    Failed(Diagnostic),
    Resolved(Box<Resolved>),
}

pub(crate) struct Resolved {
    index: Index,
    /// The modules whose source can be had.
    versions: HashMap<Repo, Key>,
    /// Every module that is selected, converted or not.
    selected: Vec<Key>,
}

impl ExternalRepositories {
    /// The new text of [`LOCK_FILE`]. `None` if the file is up to date or is not needed.
    pub fn new_lock(&self) -> Option<String> {
        let State::Resolved(resolved) = &*self.resolution.lock() else { return None };
        let Index { stored: old, new, .. } = &resolved.index;
        let has_module = new.modules.values().any(|entry| entry.absent.is_none());
        let new = new.without_secrets();
        old.as_ref().map_or(has_module, |old| *old != new).then(|| new.text())
    }
}

fn is_of_other_language(module: &str) -> bool {
    OTHER_LANGUAGES.split(' ').any(|other| other == module)
}

/// Whether a module of this name is converted from its source, if a registry has that.
fn is_converted(loader: &Loader, name: &str) -> bool {
    let mappings = &loader.options.mappings;
    let catalog = external(loader).catalog.read();
    if mappings.replaces(name) {
        return false;
    }
    if catalog.prelude(name).is_some() {
        return catalog.reads_overridden(name) && catalog.comes_from_registry(name);
    }
    match mappings.repository(name) {
        Some(RepositoryChoice::Source | RepositoryChoice::Overlay) => true,
        Some(RepositoryChoice::Substitute) if is_well_known(name) => false,
        _ if is_well_known(name) => {
            catalog.override_change(name).is_some() && catalog.comes_from_registry(name)
        }
        _ => !is_of_other_language(name),
    }
}

/// The repository for the source of a rule set, if that is to supplement its prelude.
fn supplement(loader: &Loader, name: &str) -> Option<Repo> {
    let is_chosen = || loader.mappings().repository(name) == Some(RepositoryChoice::Supplement);
    supplement_of(name).filter(|_| is_chosen())
}

/// The names of the modules in the catalog that only a registry has.
fn registry_modules(loader: &Loader) -> Vec<String> {
    let catalog = external(loader).catalog.read();
    let in_registry = |repo| matches!(catalog.sources.get(repo), Some(Source::Registry));
    let listed = catalog.modules.iter().filter(|(_, module)| in_registry(&module.repo));
    listed.map(|(id, _)| name_in(id).to_owned()).collect()
}

/// Where to get a registry module.
pub(crate) fn source(loader: &Loader, repo: &Repo) -> Result<Source, Problem> {
    let module = loader.repositories.module_of(repo);
    let name = module.map(|(name, _)| name).unwrap_or_default();
    let is_wanted =
        supplemented(repo).is_some() || (!name.is_empty() && is_converted(loader, &name));
    if is_wanted {
        resolve(loader)?;
    }
    if let State::Resolved(resolved) = &mut *external(loader).resolution.lock()
        && let Some(key) = resolved.versions.get(repo)
    {
        let source = source::source(loader, &mut resolved.index, repo, key);
        return source.map_err(|error| located(loader, &key.name, error).into());
    }
    let reason = match is_wanted {
        false if is_well_known(&name) => {
            let reason = "the installed library stands for this module, and lacks this part";
            let (subject, cure) = (Subject::Repository(repo.clone()), Cure::Source(repo.clone()));
            return Err(Gap::with_cure(subject, reason, cure).into());
        }
        false if is_of_other_language(&name) => {
            "it is a rule set for another language; a program that it builds can be mapped to an \
             installed one, with { program = \"NAME\" }"
        }
        _ => "it is a registry module, and no --override_module names a copy of it",
    };
    Err(repository_gap(repo, reason))
}

/// Whether Bazel selects `release` of a module, or a later one. An override by a folder or an
/// archive counts as the newest. Without a registry, only the modules at hand can raise a version.
pub(crate) fn has_release(loader: &Loader, name: &str, release: &Version) -> bool {
    let repositories = external(loader);
    let is_new_enough = |text: &str| Version::parse(text).is_ok_and(|it| it >= *release);
    let catalog = repositories.catalog.read();
    match catalog.registry_override(name) {
        _ if !catalog.comes_from_registry(name) => return true,
        Some(given) if !given.version.is_empty() => return is_new_enough(&given.version),
        _ => {}
    }
    let at_hand = catalog.modules.values().filter(|module| {
        module.repo.is_main()
            || matches!(catalog.sources.get(&module.repo), Some(Source::Folder(_)))
    });
    let mut asked = at_hand.flat_map(|module| &module.file).flat_map(|file| &file.dependencies);
    if asked.any(|dependency| dependency.name == name && is_new_enough(&dependency.version)) {
        return true;
    }
    drop(catalog);
    // A failure is reported where a module's source is needed.
    let _ = resolve(loader);
    let State::Resolved(resolved) = &*repositories.resolution.lock() else { return false };
    resolved.selected.iter().any(|key| key.name == name && key.version >= *release)
}

/// Selects a version of each module and reads those that are converted, if there are any.
fn resolve(loader: &Loader) -> Result<(), Diagnostic> {
    let state = &external(loader).resolution;
    loader.exclusively(|| {
        let is_unasked = matches!(*state.lock(), State::Unasked);
        let needed = || {
            let all = Vec::from_iter(external(loader).catalog.read().modules.keys().cloned());
            let converted =
                registry_modules(loader).into_iter().find(|it| is_converted(loader, it));
            converted.or_else(|| all.into_iter().find(|name| supplement(loader, name).is_some()))
        };
        if is_unasked
            && loader.preview().is_none()
            && let Some(name) = needed()
        {
            *state.lock() = State::Closed;
            // An error without a span would be shown once for each target that meets it.
            let failed = |error| State::Failed(located(loader, &name, error));
            let outcome = resolve_now(loader).unwrap_or_else(failed);
            *state.lock() = outcome;
        }
        match &*state.lock() {
            State::Failed(error) => Err(error.clone()),
            _ => Ok(()),
        }
    })
}

fn resolve_now(loader: &Loader) -> Result<State, Diagnostic> {
    let (options, flags) = (&loader.options, &external(loader).flags);
    let old = loader.files.read(&options.root.join(LOCK_FILE)).ok();
    let old = old.map(|text| Lock::parse(&text)).transpose()?;
    // `sync` repeats a conversion, and one that left no lock used no registry.
    if old.is_none() && !options.refresh_lock {
        return Ok(State::Closed);
    }
    let mut index = Index::new(old);
    let names = flags.registries.iter().map(|url| index.add_registry(&options.root, url));
    let names: Vec<_> = names.try_collect().map_err(|it| Diagnostic::error(Code::Registry, it))?;
    let central = names.is_empty().then(|| CENTRAL_REGISTRY.to_owned());
    index.new.registries = names.into_iter().unique().chain(central).collect();
    let Discovery { mut graph, unreachable, .. } = Discovery::run(loader, &mut index)?;
    if (loader.bazel_version, loader.bazel_minor.unwrap_or(u32::MAX)) >= (8, 6) {
        // Recent releases of Bazel ignore compatibility levels.
        graph.values_mut().for_each(|node| node.level = Some(0));
    }
    let selection = selection::select(&graph, &allowed(loader, &graph)?);
    for key in selection.modules.keys().filter(|key| !key.version.is_empty()) {
        let entry = index.entry(key);
        entry.selected = entry.absent.is_none();
    }

    let converted = converted(loader, &selection);
    for key in &converted {
        check(loader, &mut index, &graph, &selection, key)?;
        let is_expected =
            options.offline || (options.central_registry.is_none() && flags.registries.is_empty());
        if let Some(reason) = unreachable.get(*key).filter(|_| !is_expected) {
            loader.warn(Diagnostic::warning(Code::Registry, reason.clone()));
        }
    }

    // A module comes after one that depends on it, and so is in the catalog when its turn comes.
    let mut versions = HashMap::new();
    for key in converted.into_iter().filter(|key| !key.version.is_empty()) {
        let module = external(loader).catalog.read().find_module(&key.name, &key.version);
        if let (Some((id, repo)), None) = (module, index.absence(key)) {
            let file = discovery::module(loader, &mut index, &repo, key);
            let file = file.map_err(|error| located(loader, &key.name, error))?;
            module_graph::add(loader, &id, file)?;
            versions.insert(repo, key.clone());
        }
    }
    for key in selection.modules.keys().filter(|key| !key.version.is_empty()) {
        let repo = supplement(loader, &key.name).filter(|_| index.absence(key).is_none());
        versions.extend(repo.map(|repo| (repo, key.clone())));
    }
    let selected = selection.modules.keys().cloned().collect();
    Ok(State::Resolved(Box::new(Resolved { index, versions, selected })))
}

fn allowed(loader: &Loader, graph: &Graph) -> Result<Allowed, Diagnostic> {
    let mut allowed = Allowed::new();
    for (name, given) in &external(loader).catalog.read().overrides {
        let Override::Registry(given) = given else { continue };
        for version in &given.versions {
            let key = Key { name: name.clone(), version: version.clone() };
            let mut nodes = graph.iter().filter(|(other, _)| other.name == *name);
            let is_used = nodes.clone().any(|(other, _)| !other.version.is_empty());
            let is_complete = nodes.all(|(_, node)| node.level.is_some());
            if is_used && is_complete && !graph.contains_key(&key) {
                let message = format!("this allows {key}, which no module depends on");
                return Err(Diagnostic::error(Code::InvalidModule, message).at(given.span.clone()));
            }
            if is_used {
                allowed.entry(key.name).or_default().push(key.version);
            }
        }
    }
    Ok(allowed)
}

/// The modules whose files may be read: the root, and each converted dependency of such a module.
/// Only these are checked, since Bazel's built-in modules may raise the versions of the others.
fn converted<'a>(loader: &Loader, selection: &'a Selection) -> IndexSet<&'a Key> {
    let mut found: IndexSet<&Key> = selection.modules.keys().take(1).collect();
    let mut done = 0;
    while let Some(key) = found.get_index(done).copied() {
        let is_read = |key: &&Key| {
            let module = external(loader).catalog.read().modules.get(&key.name).cloned();
            module.is_some_and(|it| it.file.is_some()) || is_converted(loader, &key.name)
        };
        found.extend(selection.modules[key].iter().filter(is_read));
        done += 1;
    }
    found
}

/// Finds what Bazel would reject in a converted module.
fn check(
    loader: &Loader,
    index: &mut Index,
    graph: &Graph,
    selection: &Selection,
    key: &Key,
) -> Result<(), Diagnostic> {
    let flags = &external(loader).flags;
    let refuse = |name: &str, code, message: String, help: String| {
        Err(located(loader, name, Diagnostic::error(code, message).with_help(help)))
    };
    for (asked, _) in graph.get(key).into_iter().flat_map(|node| &node.dependencies) {
        let name = &asked.name;
        if index.absence(asked) == Some(Absence::Missing) && is_converted(loader, name) {
            let registries = index.new.registries.join(", ");
            let message = format!("{key} depends on {asked}, which is not in {registries}");
            let help =
                format!("correct the version, or use --registry or --override_module={name}=PATH");
            return refuse(name, Code::MissingModule, message, help);
        }
    }
    if let Some(conflict) = selection.conflicts.get(&key.name) {
        let help = "settle it with single_version_override or multiple_version_override";
        return refuse(&key.name, Code::ModuleConflict, conflict.clone(), help.to_owned());
    }
    if key.version.is_empty() {
        if !flags.registries.is_empty() && registry_modules(loader).contains(&key.name) {
            let message = format!("the bazel_dep on {key} has no version, and no override");
            return refuse(&key.name, Code::MissingModule, message, "give it a version".to_owned());
        }
        return Ok(());
    }
    let is_allowed = |text: &String| text == "all" || *text == key.to_string();
    let reason = index.absence(key).is_none().then(|| index.yanked(loader, key)).flatten();
    let reason = reason.filter(|_| !flags.allowed_yanked_versions.iter().any(is_allowed));
    let Some(reason) = reason else { return Ok(()) };
    let message = format!("{key} is selected, and its registry has yanked it: {reason}");
    let help = format!("depend on a newer version, or add --allow_yanked_versions={key}");
    refuse(&key.name, Code::YankedModule, message, help)
}

/// The override of a module, or else the first `bazel_dep` on it that we have read.
fn mention(loader: &Loader, name: &str) -> Option<Span> {
    let catalog = external(loader).catalog.read();
    if let Some(given) = catalog.registry_override(name) {
        return Some(given.span.clone());
    }
    let files = catalog.modules.values().filter_map(|module| module.file.as_ref());
    let mut dependencies = files.flat_map(|file| &file.dependencies);
    Some(dependencies.find(|dependency| dependency.name == name)?.span.clone())
}

fn located(loader: &Loader, name: &str, error: Diagnostic) -> Diagnostic {
    Diagnostic { span: error.span.or_else(|| mention(loader, name).map(Box::new)), ..error }
}

/// Reads the modules in archives and registries, since any of them may have tags or toolchains.
/// One that is out of reach is passed over.
pub(crate) fn read_all(loader: &Loader) -> Result<(), Diagnostic> {
    let catalog = &external(loader).catalog;
    let module = |index| catalog.read().modules.get_index(index).map(|(_, module)| module.clone());
    for module in (0..).map_while(module).filter(|module| module.file.is_none()) {
        let in_archive = matches!(catalog.read().sources.get(&module.repo), Some(Source::Call(_)));
        if in_archive
            && let Err(Problem::Error(error)) = loader.repositories.tree(loader, &module.repo)
        {
            return Err(error);
        }
    }
    resolve(loader)
}
