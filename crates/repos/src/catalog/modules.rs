//! Adds modules to the catalog, and works out their canonical names and repository mappings.

use std::sync::Arc;

use indexmap::IndexSet;
use unbazel_ir::{PackageId, Repo, UnresolvedLabel};
use unbazel_loading::Loader;

use super::{Catalog, ExtensionId, Mapping, Module, Source};
use crate::module_file::{Dependency, ModuleFile, Override, RegistryOverride};
use crate::paths::absolute;
use crate::rule::Call;
use crate::version::Version;

impl Catalog {
    /// The modules, breadth first from the root, which is the order that extensions see them in.
    pub fn modules_in_order(&self) -> Vec<Module> {
        let mut ids: IndexSet<String> = self.modules.keys().take(1).cloned().collect();
        let mut ordered = Vec::new();
        while let Some(module) = ids.get_index(ordered.len()).map(|id| &self.modules[id]) {
            let all = module.file.iter().flat_map(|file| &file.dependencies);
            let named = all.filter(|dependency| dependency.repo_name.is_some());
            ids.extend(named.map(|dependency| self.id(&dependency.name, &dependency.version)));
            ordered.push(module.clone());
        }
        ordered
    }

    pub fn add_module(&mut self, loader: &Loader, name: &str, file: Arc<ModuleFile>) {
        let repo = self.modules[name].repo.clone();
        let mut mapping = Mapping::new();
        if !file.repo_name.is_empty() {
            mapping.insert(file.repo_name.clone(), repo.clone());
        }
        for Dependency { name, version, repo_name, .. } in &file.dependencies {
            if let Some(apparent) = repo_name {
                mapping.insert(apparent.clone(), self.module(loader, name, version));
            }
        }
        let called: Vec<Repo> = file.calls.iter().map(|call| self.called(&file, call)).collect();
        mapping.extend(file.calls.iter().map(|call| call.name.clone()).zip(called.clone()));

        let mut extensions = Vec::new();
        for (index, usage) in file.usages.iter().enumerate() {
            // The label of one extension may lie in a repository of an earlier one.
            self.mappings.insert(repo.clone(), Arc::new(mapping.clone()));
            let label = UnresolvedLabel::parse(&usage.file).expect("`use_extension` checked it");
            let file =
                label.resolve(self.resolve(&repo, label.repo), &PackageId::root(repo.clone()));
            let isolated = usage.isolate.then(|| (repo.clone(), index));
            let id = ExtensionId { file, name: usage.name.clone(), isolated };
            for (apparent, name) in &usage.imports {
                let short = repo.is_main().then_some(apparent.as_str());
                mapping.insert(apparent.clone(), self.generated(&id, name, short));
            }
            extensions.push(id);
        }
        // Only the root module has replacements. They apply to its own imports too.
        for (usage, id) in file.usages.iter().zip(&extensions) {
            for (name, apparent) in &usage.replacements {
                let replacement = mapping.get(apparent).cloned();
                let replacement = replacement.unwrap_or_else(|| self.global(apparent));
                let original = self.generated(id, name, None);
                let imports = mapping.values_mut().filter(|repo| **repo == original);
                imports.for_each(|repo| *repo = replacement.clone());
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

    /// The key of a version in [`Catalog::modules`].
    fn id(&self, name: &str, version: &str) -> String {
        let Ok(version) = Version::parse(version) else { return name.to_owned() };
        let allowed = self.registry_override(name).into_iter().flat_map(|given| &given.versions);
        let allowed = allowed.filter(|allowed| **allowed >= version).min();
        allowed.map_or_else(|| name.to_owned(), |allowed| format!("{name}@{allowed}"))
    }

    pub fn registry_override(&self, module: &str) -> Option<&RegistryOverride> {
        self.overrides.get(module)?.as_registry()
    }

    /// The key in [`Catalog::modules`] and the repository of a version that has been selected.
    pub fn find_module(&self, name: &str, version: &Version) -> Option<(String, Repo)> {
        let (id, module) = self.modules.get_key_value(&self.id(name, &version.to_string()))?;
        Some((id.clone(), module.repo.clone()))
    }

    /// The repository of a module, which is declared on first mention.
    pub fn module(&mut self, loader: &Loader, name: &str, version: &str) -> Repo {
        let id = self.id(name, version);
        if let Some(known) = self.modules.get(&id) {
            return known.repo.clone();
        }
        let root = &loader.options.root;
        let source = match (self.overridden_by_flag.get(name), self.overrides.get(name)) {
            (Some(folder), _) => Source::Folder(folder.clone()),
            (_, Some(Override::Folder(path, _))) => Source::Folder(absolute(root, path)),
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
        self.modules.insert(id, Module::unread(repo.clone()));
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
        // Bazel attributes these to one built-in extension, or since Bazel 8 to one for each rule.
        let rules: IndexSet<_> = file.calls.iter().map(|call| (&call.file, &call.rule)).collect();
        let extension = match (self.bazel_version, rules.get_index_of(&(&call.file, &call.rule))) {
            (9.., _) => call.rule.clone(),
            (8, Some(index @ 1..)) => format!("_repo_rules{}", index + 1),
            _ => "_repo_rules".to_owned(),
        };
        let prefix = self.prefix(&call.owner, &extension);
        let canonical = format!("{prefix}{}{}", self.separator, call.name);
        let repo = self.name(&canonical, &dotted(&call.owner, &call.name));
        self.sources.insert(repo.clone(), Source::Call(Arc::new(call.clone())));
        repo
    }

    /// The repository that an extension calls `name`. Its short name is the one that the root
    /// module imports it under, or else `MODULE.EXTENSION.NAME`.
    pub fn generated(&mut self, id: &ExtensionId, name: &str, imported_as: Option<&str>) -> Repo {
        if let Some(other) = self.replaced.get(id).and_then(|replaced| replaced.get(name)) {
            return other.clone();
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

    /// The canonical and the short name of an extension, held in a [`Repo`].
    pub fn extension_name(&mut self, id: &ExtensionId) -> Repo {
        if let Some(known) = self.extension_names.get(id) {
            return known.clone();
        }
        let host = id.file.repo();
        let is_same = |other: &&ExtensionId| other.file.repo() == host && other.name == id.name;
        let name = match self.extension_names.keys().filter(is_same).count() {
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
