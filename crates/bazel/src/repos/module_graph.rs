//! Follows `bazel_dep` from the root module, and works out each module's repository mapping.
//!
//! A module in a local folder is read at once, one in an archive when it is fetched, and those of
//! registries when versions are selected.

use std::sync::Arc;

use camino::Utf8Path;
use indexmap::IndexSet;
use unbazel_ir::{Diagnostic, Gap, PackageId, Repo, Subject, UnresolvedLabel};

use super::absolute;
use super::catalog::{Catalog, Mapping, Source};
use super::extension::ExtensionId;
use super::module_file::{self, Call, Dependency, ModuleFile, Override};
use super::registry::{self, Version};
use crate::dialect::did_you_mean;
use crate::{Problem, Workspace};

#[derive(Clone)]
pub(super) struct Module {
    pub repo: Repo,
    /// `None` until it has been read.
    pub file: Option<Arc<ModuleFile>>,
    /// The extension of each of the file's usages.
    pub extensions: Vec<ExtensionId>,
}

pub(super) fn read_root(workspace: &Workspace, text: &[u8]) -> Result<(), Diagnostic> {
    let file = module_file::read(workspace, &Repo::MAIN, &workspace.options.root, text)?;
    let name = file.name.clone();
    {
        let mut catalog = workspace.repositories.catalog.write();
        let given = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
        (catalog.root.name, catalog.root.version) = (given(&name), given(&file.version));
        catalog.toolchains = file.toolchains.clone();
        catalog.overrides = file.overrides.iter().cloned().collect();
        let by_flag = &workspace.repositories.flags().module_overrides;
        catalog.overrides.retain(|name, _| !by_flag.contains_key(name));
        catalog
            .modules
            .insert(name.clone(), Module { repo: Repo::MAIN, file: None, extensions: Vec::new() });
    }
    add(workspace, &name, file)?;

    let catalog = workspace.repositories.catalog.read();
    for name in workspace.options.module_overrides.keys() {
        let help = did_you_mean(name, catalog.modules.keys().map(String::as_str));
        if help.is_some() && !catalog.modules.contains_key(name) {
            let message = format!("no module depends on '{name}', so its override has no effect");
            let option = Subject::Option(format!("--override_module={name}"));
            workspace.add_project_gap(Gap::new(option, message.clone()));
            workspace.warn(Diagnostic::warning("unused-override", message).with_help(help));
        }
    }
    Ok(())
}

/// Reads the MODULE.bazel in `folder`, if `repo` is a module that has not been read.
pub(super) fn read_fetched(
    workspace: &Workspace,
    repo: &Repo,
    folder: &Utf8Path,
) -> Result<(), Diagnostic> {
    let catalog = &workspace.repositories.catalog;
    let unread = |(name, module): (&String, &Module)| {
        (module.repo == *repo && module.file.is_none()).then(|| name.clone())
    };
    let Some(name) = catalog.read().modules.iter().find_map(unread) else { return Ok(()) };
    let Ok(text) = workspace.files.read(&folder.join("MODULE.bazel")) else {
        // A registry would have supplied the file. The root's names are the best guess at it.
        let mut mapping = catalog.read().mapping(&Repo::MAIN).clone();
        mapping.insert(name, repo.clone());
        catalog.write().mappings.insert(repo.clone(), Arc::new(mapping));
        return Ok(());
    };
    let file = module_file::read(workspace, repo, folder, &text)?;
    if file.name != name && !file.name.is_empty() {
        let message = format!("the override of '{name}' holds a module named '{}'", file.name);
        return Err(Diagnostic::error("invalid-module", message));
    }
    add(workspace, &name, file)
}

/// Enters a module that has been read, and then those of its dependencies that are at hand.
pub(super) fn add(workspace: &Workspace, name: &str, file: ModuleFile) -> Result<(), Diagnostic> {
    let catalog = &workspace.repositories.catalog;
    let before = catalog.read().modules.len();
    super::note_execution_platforms(workspace, file.execution_platforms.clone());
    catalog.write().add_module(workspace, name, Arc::new(file));
    let new: Vec<_> = catalog.read().modules[before..]
        .iter()
        .map(|(name, module)| (name.clone(), module.repo.clone()))
        .collect();
    for (name, repo) in new {
        let Some(Source::Folder(folder)) = catalog.read().sources.get(&repo).cloned() else {
            continue;
        };
        if catalog.read().prelude_of(&repo).is_some() {
            continue;
        }
        let span = match catalog.read().overrides.get(&name) {
            Some(Override::Folder(_, span)) => Some(Box::new(span.clone())),
            _ => None,
        };
        if workspace.files.list(&folder).is_none() {
            let message = format!("the override of '{name}' is not a folder: {folder}");
            return Err(Diagnostic { span, ..Diagnostic::error("invalid-module", message) });
        }
        read_fetched(workspace, &repo, &folder)
            .map_err(|error| Diagnostic { span: error.span.or(span), ..error })?;
    }
    Ok(())
}

/// Reads the modules in archives and registries, since any of them may have tags or toolchains.
/// One that is out of reach is passed over.
pub(super) fn read_all(workspace: &Workspace) -> Result<(), Diagnostic> {
    let catalog = &workspace.repositories.catalog;
    let module = |index| catalog.read().modules.get_index(index).map(|(_, module)| module.clone());
    for module in (0..).map_while(module).filter(|module| module.file.is_none()) {
        let in_archive = matches!(catalog.read().sources.get(&module.repo), Some(Source::Call(_)));
        if in_archive
            && let Err(Problem::Error(error)) = workspace.repositories.tree(workspace, &module.repo)
        {
            return Err(error);
        }
    }
    registry::resolve(workspace)
}

/// The name in a key of [`Catalog::modules`].
pub(super) fn name_in(id: &str) -> &str {
    id.split_once('@').map_or(id, |(name, _)| name)
}

impl Catalog {
    /// Breadth first from the root, which is the order that extensions see them in.
    pub fn modules_in_order(&self) -> Vec<Module> {
        let mut ids: IndexSet<String> = self.modules.keys().take(1).cloned().collect();
        let mut ordered = Vec::new();
        while let Some(module) = ids.get_index(ordered.len()).map(|id| &self.modules[id]) {
            let all = module.file.iter().flat_map(|file| &file.dependencies);
            let named = all.filter(|dependency| dependency.repo_name.is_some());
            let named = named.map(|dependency| self.id(&dependency.name, &dependency.version));
            ids.extend(named);
            ordered.push(module.clone());
        }
        ordered
    }

    fn add_module(&mut self, workspace: &Workspace, name: &str, file: Arc<ModuleFile>) {
        let repo = self.modules[name].repo.clone();
        let mut mapping = Mapping::new();
        if !file.repo_name.is_empty() {
            mapping.insert(file.repo_name.clone(), repo.clone());
        }
        for Dependency { name, version, repo_name, .. } in &file.dependencies {
            if let Some(apparent) = repo_name {
                mapping.insert(apparent.clone(), self.module(workspace, name, version));
            }
        }
        let called: Vec<Repo> = file.calls.iter().map(|call| self.called(&file, call)).collect();
        mapping.extend(file.calls.iter().map(|call| call.name.clone()).zip(called.clone()));

        let mut extensions = Vec::new();
        for (index, usage) in file.usages.iter().enumerate() {
            // The label of one extension may lie in a repository of an earlier one.
            self.mappings.insert(repo.clone(), Arc::new(mapping.clone()));
            let label = UnresolvedLabel::parse(&usage.file).expect("`use_extension` checked it");
            let id = ExtensionId {
                file: label
                    .resolve(self.resolve(&repo, label.repo), &PackageId::root(repo.clone())),
                name: usage.name.clone(),
                isolated: usage.isolate.then(|| (repo.clone(), index)),
            };
            for (apparent, name) in &usage.imports {
                let short = repo.is_main().then_some(apparent.as_str());
                mapping.insert(apparent.clone(), self.generated(&id, name, short));
            }
            extensions.push(id);
        }
        // Only the root module has replacements. They apply to its own imports too.
        for (usage, id) in file.usages.iter().zip(&extensions) {
            for (name, apparent) in &usage.replacements {
                let replacement =
                    mapping.get(apparent).cloned().unwrap_or_else(|| self.global(apparent));
                let original = self.generated(id, name, None);
                mapping
                    .values_mut()
                    .filter(|repo| **repo == original)
                    .for_each(|repo| *repo = replacement.clone());
                self.replaced.entry(id.clone()).or_default().insert(name.clone(), replacement);
            }
        }
        let mapping = Arc::new(mapping);
        for repo in called.into_iter().chain([repo.clone()]) {
            // Whether a rule set that a rule declares is a fork is known only once it is fetched.
            if self.prelude_of(&repo).is_none() || self.sources.contains_key(&repo) {
                self.mappings.insert(repo, mapping.clone());
            }
        }
        self.modules[name] = Module { repo, file: Some(file), extensions };
    }

    /// A module's name; under `multiple_version_override`, with `@` and the version that it becomes.
    fn id(&self, name: &str, version: &str) -> String {
        let (Some(Override::Registry(given)), Ok(version)) =
            (self.overrides.get(name), Version::parse(version))
        else {
            return name.to_owned();
        };
        let allowed = given.versions.iter().filter(|allowed| **allowed >= version).min();
        allowed.map_or_else(|| name.to_owned(), |allowed| format!("{name}@{allowed}"))
    }

    /// The key in [`Catalog::modules`] and the repository of a version that has been selected.
    pub fn find_module(&self, name: &str, version: &Version) -> Option<(String, Repo)> {
        let (id, module) = self.modules.get_key_value(&self.id(name, &version.to_string()))?;
        Some((id.clone(), module.repo.clone()))
    }

    /// The repository of a module, which is declared on first mention.
    pub fn module(&mut self, workspace: &Workspace, name: &str, version: &str) -> Repo {
        let id = self.id(name, version);
        if let Some(known) = self.modules.get(&id) {
            return known.repo.clone();
        }
        let by_flag = workspace.repositories.flags().module_overrides.get(name);
        let source = match (by_flag, self.overrides.get(name)) {
            (Some(folder), _) => Source::Folder(folder.clone()),
            (_, Some(Override::Folder(path, _))) => {
                Source::Folder(absolute(&workspace.options.root, path))
            }
            (_, Some(Override::Call(call))) => Source::Call(Arc::new(call.clone())),
            (_, Some(Override::Registry(_)) | None) => Source::Registry,
        };
        let repo = if let Some(repo) = self.prelude(name) {
            if matches!(source, Source::Call(_)) || self.override_change(name).is_some() {
                self.sources.insert(repo.clone(), source);
            }
            if self.reads_overridden(name) {
                self.forks.insert(repo.clone());
            }
            repo
        } else {
            let only = if self.bazel_version < 7 { "override" } else { "" };
            let version = id.split_once('@').map_or(only, |(_, version)| version);
            let canonical = format!("{name}{}{version}", self.separator);
            let repo = self.name(&canonical, &id.replace('@', "-"));
            self.sources.insert(repo.clone(), source);
            repo
        };
        self.modules.insert(id, Module { repo: repo.clone(), file: None, extensions: Vec::new() });
        repo
    }

    /// The repository that a module declares through `use_repo_rule`.
    fn called(&mut self, file: &ModuleFile, call: &Call) -> Repo {
        if let Some(prelude) = self.prelude(&call.name) {
            if call.owner.is_main() {
                self.sources.insert(prelude.clone(), Source::Call(Arc::new(call.clone())));
            }
            return prelude;
        }
        // Bazel counts these as the work of a built-in extension, or since 8 of one for each rule.
        let rules: IndexSet<_> = file.calls.iter().map(|call| (&call.file, &call.rule)).collect();
        let extension = match (self.bazel_version, rules.get_index_of(&(&call.file, &call.rule))) {
            (9.., _) => call.rule.clone(),
            (8, Some(index @ 1..)) => format!("_repo_rules{}", index + 1),
            _ => "_repo_rules".to_owned(),
        };
        let canonical =
            format!("{}{}{}", self.prefix(&call.owner, &extension), self.separator, call.name);
        let repo = self.name(&canonical, &dotted(&call.owner, &call.name));
        self.sources.insert(repo.clone(), Source::Call(Arc::new(call.clone())));
        repo
    }

    /// The repository that an extension calls `name`. Its short name is the one that the root
    /// module imports it under, or else `MODULE.EXTENSION.NAME`.
    pub fn generated(&mut self, id: &ExtensionId, name: &str, imported_as: Option<&str>) -> Repo {
        let replacement = self.replaced.get(id).and_then(|replaced| replaced.get(name)).cloned();
        if let Some(other) = replacement {
            return other;
        }
        if let Some(prelude) = self.prelude(name) {
            if imported_as.is_some() && id.file.repo().is_main() {
                let source = Source::Extension(id.clone(), name.to_owned());
                self.sources.entry(prelude.clone()).or_insert(source);
            }
            return prelude;
        }
        let extension = self.extension_name(id);
        let canonical = format!("{}{}{name}", extension.canonical(), self.separator);
        let repo = self.name(&canonical, imported_as.unwrap_or(&dotted(&extension, name)));
        self.sources.insert(repo.clone(), Source::Extension(id.clone(), name.to_owned()));
        repo
    }

    /// Both names of an extension, in the shape of a repository's.
    pub fn extension_name(&mut self, id: &ExtensionId) -> Repo {
        if let Some(known) = self.extension_names.get(id) {
            return known.clone();
        }
        let host = id.file.repo();
        let namesakes = self
            .extension_names
            .keys()
            .filter(|other| other.file.repo() == host && other.name == id.name);
        let name = match namesakes.count() {
            0 => id.name.clone(),
            count => format!("{}{}", id.name, count + 1),
        };
        let names = Repo::new(&self.prefix(host, &name), &dotted(host, &name));
        self.extension_names.insert(id.clone(), names.clone());
        names
    }

    fn prefix(&self, host: &Repo, extension: &str) -> String {
        let host = if host.is_main() && self.separator == '~' { "_main" } else { host.canonical() };
        format!("{host}{}{extension}", self.separator)
    }
}

fn dotted(owner: &Repo, name: &str) -> String {
    if owner.is_main() { name.to_owned() } else { format!("{}.{name}", owner.name()) }
}
