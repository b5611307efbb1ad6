//! Answers what loading and analysis ask about repositories.

use std::collections::BTreeMap;
use std::sync::Arc;

use unbazel_dialect::Problem;
use unbazel_ir::trace::{self, Key};
use unbazel_ir::{Gap, Label, RelPath, Repo, RepoName, Repository, RepositorySource, Subject};
use unbazel_loading::{Data, EntryKind, Loader, Repositories, RootModule, Tree};

use crate::catalog::{Module, Source, name_in};
use crate::module_file::ModuleFile;
use crate::paths::is_bazel_file;
use crate::rule::LOCAL_RULES;
use crate::version::Version;
use crate::{ExternalRepositories, fetch, registry};

impl ExternalRepositories {
    fn root_file(&self) -> Option<Arc<ModuleFile>> {
        self.catalog.read().modules.first()?.1.file.clone()
    }

    /// The toolchain patterns of the main repository and then of `modules`, each with its owner.
    fn registered<'a>(&self, modules: impl Iterator<Item = &'a Module>) -> Vec<(Repo, String)> {
        let own = self.catalog.read().toolchains.clone();
        let mut all: Vec<_> = own.into_iter().map(|pattern| (Repo::MAIN, pattern)).collect();
        for module in modules {
            let patterns = module.file.iter().flat_map(|file| &file.toolchains);
            all.extend(patterns.map(|pattern| (module.repo.clone(), pattern.clone())));
        }
        all
    }
}

impl Repositories for ExternalRepositories {
    fn root(&self) -> RootModule {
        self.catalog.read().root.clone()
    }

    fn is_bzlmod(&self) -> bool {
        self.bzlmod.get() == Some(&true)
    }

    fn resolve(&self, from: &Repo, name: RepoName) -> Repo {
        self.catalog.read().resolve(from, name)
    }

    fn binding(&self, name: &str) -> Option<Label> {
        let bindings = &self.catalog.read().bindings;
        let next = |label: &&Label| {
            bindings.get(&*label.name).filter(|_| label.package.path.as_str() == "external")
        };
        std::iter::successors(bindings.get(name), next).take(bindings.len()).last().cloned()
    }

    fn module_of(&self, repo: &Repo) -> Option<(String, String)> {
        let catalog = self.catalog.read();
        let maker = |repo: &&Repo| match catalog.sources.get(*repo)? {
            Source::Call(call) => Some(&call.owner),
            Source::Extension(id, _) => Some(id.file.repo()),
            _ => None,
        };
        let module = |repo: &Repo| catalog.modules.iter().find(|(_, module)| module.repo == *repo);
        let (name, module) = std::iter::successors(Some(repo), maker).find_map(module)?;
        let name = name_in(name).to_owned();
        let in_registry = matches!(catalog.sources.get(&module.repo), Some(Source::Registry));
        // For a repository that a module made, Bazel gives the module's key in its graph. That has
        // no version if the module is overridden, and no name either if it is the root.
        Some(match &module.file {
            Some(file) if module.repo == *repo || in_registry => (name, file.version.clone()),
            _ if module.repo.is_main() => Default::default(),
            _ => (name, String::new()),
        })
    }

    fn is_direct_dependency(&self, module: &str) -> bool {
        self.root_file().is_some_and(|file| file.dependencies.iter().any(|it| it.name == module))
    }

    fn has_release(&self, loader: &Loader, module: &str, release: &str) -> bool {
        // This and the search for toolchains may read more modules, which the lock file then lists.
        trace::note(Key::effect("release", module));
        Version::parse(release)
            .is_ok_and(|it| trace::apart(|| registry::has_release(loader, module, &it)))
    }

    fn tree(&self, loader: &Loader, repo: &Repo) -> Result<Tree, Problem> {
        fetch::fetch(loader, repo).map(|fetched| fetched.tree)
    }

    fn describe(&self, repo: &Repo) -> Repository {
        let source = match self.fetched.read().get(repo) {
            _ if repo.is_main() => RepositorySource::Local(".".to_owned()),
            Some(Ok(fetched)) => fetched.source.clone(),
            _ => RepositorySource::Absent,
        };
        let mapping = self.is_bzlmod().then(|| self.catalog.read().mapping(repo).clone());
        Repository { mapping: mapping.unwrap_or_default(), ..Repository::new(repo.clone(), source) }
    }

    fn is_left_out(&self, repo: &Repo, path: &RelPath) -> bool {
        is_bazel_file(path)
            && matches!(self.fetched.read().get(repo), Some(Ok(it)) if it.left_out.contains(path))
    }

    fn toolchains(&self, loader: &Loader) -> Vec<(Repo, String)> {
        trace::note(Key::effect("toolchains", ()));
        if let Err(error) = trace::apart(|| registry::read_all(loader)) {
            if loader.options.keep_going {
                let subject = Subject::Rule("register_toolchains".to_owned());
                let reason = format!("the toolchains of some modules are unknown: {error}");
                loader.add_project_gap(Gap::new(subject, reason));
            } else {
                loader.files.fail(error);
            }
        }
        let modules = self.catalog.read().modules_in_order();
        self.registered(modules.iter().skip(1))
    }

    fn toolchains_at_hand(&self) -> Vec<(Repo, String)> {
        let modules = self.catalog.read().modules_in_order();
        let root = modules.first().and_then(|root| root.file.as_ref());
        let direct = root.iter().flat_map(|file| &file.dependencies);
        let count = direct.filter(|dependency| dependency.repo_name.is_some()).count();
        // rules_cc registers the default toolchain, and so does bazel_tools, after all of these.
        let earlier =
            modules.iter().skip(1).take(count).take_while(|it| it.repo.name() != "rules_cc");
        self.registered(earlier.filter(|module| self.is_on_disk(&module.repo)))
    }

    fn is_on_disk(&self, repo: &Repo) -> bool {
        match self.catalog.read().sources.get(repo) {
            Some(Source::Folder(_)) => true,
            Some(Source::Rule(definition)) => definition.rule.is_local,
            Some(Source::Call(call)) => call.file.replace(':', "/") == LOCAL_RULES,
            _ => false,
        }
    }

    fn root_tags(&self, extension: &str, class: &str) -> Vec<BTreeMap<String, Data>> {
        let file = self.root_file();
        let usages = file.iter().flat_map(|file| &file.usages).filter(|it| it.name == extension);
        let tags = usages.flat_map(|usage| &usage.tags).filter(|tag| tag.class == class);
        tags.map(|tag| tag.attrs.iter().cloned().collect()).collect()
    }

    fn default_python_version(&self) -> Option<String> {
        let toolchains = self.root_tags("python", "toolchain");
        let is_default = |tag: &&BTreeMap<_, Data>| {
            toolchains.len() == 1 || tag.get("is_default").is_some_and(Data::is_true)
        };
        let defaults = self.root_tags("python", "defaults");
        if let Some(tag) = defaults.first().or(toolchains.iter().find(is_default)) {
            let version =
                tag.get("python_version").filter(|_| !tag.contains_key("python_version_file"));
            return Some(version?.as_str()?.to_owned());
        }
        let file = self.root_file();
        let mut deps = file.iter().flat_map(|file| &file.dependencies);
        // Under WORKSPACE the flag has no value.
        let Some(dep) = deps.find(|dep| dep.name == "rules_python") else {
            return Some(String::new());
        };
        (dep.version.starts_with("0.") || dep.version.starts_with("1.")).then(|| "3.11".to_owned())
    }

    fn is_foreign(&self, repo: &Repo, path: &RelPath, kind: EntryKind) -> bool {
        let is_local = || matches!(self.describe(repo).source, RepositorySource::Local(_));
        match kind {
            EntryKind::File => self.is_left_out(repo, path) && is_local(),
            _ => repo.is_main() && self.catalog.read().inner_roots.contains(path),
        }
    }

    fn preempted(&self, repo: &Repo) -> Option<Arc<Gap>> {
        self.catalog.read().preempted.get(repo).cloned()
    }

    fn unknown_toolchain(&self) -> Option<Arc<Gap>> {
        self.catalog.read().unknown_toolchain.clone()
    }

    fn environment(&self) -> &BTreeMap<String, String> {
        &self.flags.environment
    }

    fn declared_attr(&self, repo: &Repo, name: &str) -> Option<Data> {
        match self.catalog.read().sources.get(repo)? {
            Source::Rule(definition) => definition.attrs.values.get(name).cloned(),
            _ => None,
        }
    }

    fn note_replaced_file(&self, file: &Label) {
        trace::note(Key::effect("replaced", file));
        self.pins.replaced_files.lock().insert(file.clone());
    }
}
