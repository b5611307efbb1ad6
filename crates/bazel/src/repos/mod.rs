//! External repositories: what names mean, and where their files are.
//!
//! MODULE.bazel and WORKSPACE only declare repositories, in [`Catalog`]. A repository's rule runs
//! when its files are first asked for, and what it does is kept as steps for the generated build.

mod cache;
mod catalog;
mod context;
mod extension;
mod fetch;
mod flags;
mod journal;
mod module_file;
mod module_graph;
mod pins;
mod recipe;
mod registry;
mod repo_file;
mod root_choices;
mod rule;
mod schema;
#[cfg(test)]
mod tests;
mod workspace_file;

use std::any::Any;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use parking_lot::{Mutex, RwLock};
use starlark::environment::{Globals, GlobalsBuilder, Module};
use starlark::eval::Evaluator;
use unbazel_fetch::CacheLock;
use unbazel_ir::{
    Diagnostic, Gap, Label, RelPath, Repo, RepoName, Repository, RepositorySource, Span, Subject,
};

pub use self::cache::refuse_links;
use self::catalog::{Catalog, Source};
use self::extension::{ExtensionId, Generated};
use self::fetch::Fetched;
use self::flags::Flags;
use self::registry::Registries;
pub use self::registry::{CENTRAL_REGISTRY, LOCK_FILE};
pub(crate) use self::repo_file::RepoFile;
use self::rule::Declarations;
pub(crate) use self::rule::{existing_rule, existing_rules};
pub(crate) use self::workspace_file::native_functions;
use crate::activity::Activity;
use crate::dialect::{self, FileKind};
use crate::loading::{Phase, Session};
use crate::{Problem, Workspace};

#[derive(Clone)]
pub(crate) enum Tree {
    Folder(Utf8PathBuf),
    Prelude(&'static str),
    /// An overlay without its archive.
    Overlay(Utf8PathBuf),
}

#[derive(Clone, Default)]
pub(crate) struct RootModule {
    pub name: Option<String>,
    pub version: Option<String>,
    pub workspace_name: String,
}

#[derive(Default)]
pub(crate) struct Repositories {
    flags: OnceLock<Flags>,
    bzlmod: OnceLock<bool>,
    /// Never locked while Starlark runs, since each label is looked up in it.
    catalog: RwLock<Catalog>,
    fetched: RwLock<HashMap<Repo, Result<Fetched, Problem>>>,
    extensions: Mutex<HashMap<ExtensionId, Result<Arc<Generated>, Problem>>>,
    /// The rules and extensions that are running, on the thread that holds the workspace's lock.
    running: Mutex<Vec<Repo>>,
    ways: Mutex<BTreeMap<String, String>>,
    registries: Registries,
    pins: pins::Pins,
    /// The real paths of the folders that `local_repository` and its like have named.
    local_folders: Arc<Mutex<Vec<Utf8PathBuf>>>,
    /// Held from the first use of the cache, since what is unpacked there is read until the end.
    cache_lock: OnceLock<CacheLock>,
}

impl Workspace {
    /// The text that [`LOCK_FILE`] should have, unless it says that already or is not needed.
    pub fn new_lock(&self) -> Option<String> {
        self.repositories.registries.new_lock()
    }
}

impl Repositories {
    /// Reads MODULE.bazel, WORKSPACE or both, as the workspace's version of Bazel would.
    pub fn read_root(&self, workspace: &Workspace) -> Result<(), Diagnostic> {
        let flags = Flags::read(workspace)?;
        self.flags.get_or_init(|| flags);
        let find = |names: &[&'static str]| {
            let read = |name| workspace.files.read(&workspace.options.root.join(name)).ok();
            names.iter().find_map(|name| Some((*name, read(name)?)))
        };
        let (module, legacy) = (find(&["MODULE.bazel"]), find(&["WORKSPACE.bazel", "WORKSPACE"]));
        let enabled = workspace.switch("enable_bzlmod").unwrap_or(workspace.bazel_version >= 7);
        let bzlmod = legacy.is_none() || module.is_some() && enabled;
        self.bzlmod.get_or_init(|| bzlmod);
        *self.catalog.write() = Catalog::new(workspace, bzlmod);

        let mut reads_workspace = true;
        match &module {
            Some((_, text)) if bzlmod => {
                module_graph::read_root(workspace, text)?;
                // Bazel 7 itself leaves an empty MODULE.bazel in a workspace that has none.
                let by_default = workspace.bazel_version < 8 || is_blank(text);
                reads_workspace = workspace.switch("enable_workspace").unwrap_or(by_default);
            }
            None if legacy.is_none() => {
                self.catalog.write().leave_open("there is no workspace to declare it".to_owned());
            }
            _ => {}
        }
        match find(if bzlmod { &["WORKSPACE.bzlmod"] } else { &[] }).or(legacy) {
            Some((name, text)) if reads_workspace => workspace_file::read(workspace, name, &text)?,
            Some((name, text)) if !is_blank(&text) => self.catalog.write().leave_open(format!(
                "MODULE.bazel does not declare it, and {name} is read only with \
                 --enable_workspace in .bazelrc or with Bazel 7 in .bazelversion"
            )),
            _ => {}
        }
        Ok(())
    }

    pub fn root(&self) -> RootModule {
        self.catalog.read().root.clone()
    }

    /// The registered patterns in order, each with the repository that names it. Fetches the modules
    /// that are in archives, since they may register some.
    pub fn toolchains(&self, workspace: &Workspace) -> Vec<(Repo, String)> {
        if let Err(error) = module_graph::read_all(workspace) {
            if workspace.options.keep_going {
                let subject = Subject::Rule("register_toolchains".to_owned());
                let reason = format!("the toolchains of some modules are unknown: {error}");
                workspace.add_project_gap(Gap::new(subject, reason));
            } else {
                workspace.files.fail(error);
            }
        }
        let catalog = self.catalog.read();
        let mut all: Vec<_> =
            catalog.toolchains.iter().map(|pattern| (Repo::MAIN, pattern.clone())).collect();
        for module in catalog.modules_in_order().iter().skip(1) {
            let patterns = module.file.iter().flat_map(|file| &file.toolchains);
            all.extend(patterns.map(|pattern| (module.repo.clone(), pattern.clone())));
        }
        all
    }

    /// What `flag_alias` says in the modules that have been read, with labels as the main
    /// repository would write them. The root module is last, so that its names win.
    pub fn flag_aliases(&self, workspace: &Workspace) -> Vec<(String, String, Span)> {
        let mut all = Vec::new();
        let modules = self.catalog.read().modules_in_order();
        for module in modules.iter().rev() {
            let package = unbazel_ir::PackageId::root(module.repo.clone());
            for (name, text, span) in module.file.iter().flat_map(|file| &file.flag_aliases) {
                let Ok(Label { package, name: flag }) = workspace.label(text, &package) else {
                    continue;
                };
                let label = match module.repo.is_main() {
                    true => text.clone(),
                    false => format!("@@{}//{}:{flag}", package.repo.canonical(), package.path),
                };
                all.push((name.clone(), label, span.clone()));
            }
        }
        all
    }

    /// The passwords that downloads may use, for keeping them out of messages.
    pub fn passwords(&self) -> impl Iterator<Item = &str> {
        self.flags.get().into_iter().flat_map(|flags| flags.downloader.netrc.passwords())
    }

    pub fn is_bzlmod(&self) -> bool {
        self.bzlmod.get() == Some(&true)
    }

    /// Whether a folder of the main repository is the root of a WORKSPACE `local_repository`.
    pub fn is_other_repository(&self, folder: &RelPath) -> bool {
        self.catalog.read().inner_roots.contains(folder)
    }

    /// Never fails: a name that nothing declares is an error only once its files are needed.
    pub fn resolve(&self, from: &Repo, name: RepoName) -> Repo {
        self.catalog.read().resolve(from, name)
    }

    /// What `bind` has made `//external:NAME` stand for.
    pub fn binding(&self, name: &str) -> Option<Label> {
        let bindings = &self.catalog.read().bindings;
        let next = |label: &&Label| {
            bindings.get(&*label.name).filter(|_| label.package.path.as_str() == "external")
        };
        std::iter::successors(bindings.get(name), next).take(bindings.len()).last().cloned()
    }

    /// The name and version of the module that `repo` is, or whose rule or extension made it.
    pub fn module_of(&self, repo: &Repo) -> Option<(String, String)> {
        let catalog = self.catalog.read();
        let maker = |repo: &&Repo| match catalog.sources.get(*repo)? {
            Source::Call(call) => Some(&call.owner),
            Source::Extension(id, _) => Some(id.file.repo()),
            _ => None,
        };
        let module = |repo: &Repo| catalog.modules.iter().find(|(_, module)| module.repo == *repo);
        let (name, module) = std::iter::successors(Some(repo), maker).find_map(module)?;
        let name = module_graph::name_in(name).to_owned();
        let is_listed = matches!(catalog.sources.get(&module.repo), Some(Source::Registry));
        // For a repository that a module made, Bazel gives the module's key in its graph. That has
        // no version if the module is overridden, and no name either if it is the root.
        Some(match &module.file {
            Some(file) if module.repo == *repo || is_listed => (name, file.version.clone()),
            _ if module.repo.is_main() => Default::default(),
            _ => (name, String::new()),
        })
    }

    /// A string attribute of the first such tag in the root module.
    pub fn root_tag(&self, extension: &str, class: &str, attribute: &str) -> Option<String> {
        let file = self.catalog.read().modules.first()?.1.file.clone()?;
        let usages = file.usages.iter().filter(|usage| usage.name == extension);
        let tag = usages.flat_map(|usage| &usage.tags).find(|tag| tag.class == class)?;
        Some(tag.attrs.iter().find(|(name, _)| name == attribute)?.1.as_str()?.to_owned())
    }

    /// Fetches the repository on first use.
    pub fn tree(&self, workspace: &Workspace, repo: &Repo) -> Result<Tree, Problem> {
        fetch::fetch(workspace, repo).map(|fetched| fetched.tree)
    }

    /// Analysis fills in the steps of a prelude.
    pub fn describe(&self, repo: &Repo) -> Repository {
        let source = match self.fetched.read().get(repo) {
            _ if repo.is_main() => RepositorySource::Local(".".to_owned()),
            Some(Ok(fetched)) => fetched.source.clone(),
            _ => RepositorySource::Absent,
        };
        let mapping = self.is_bzlmod().then(|| self.catalog.read().mapping(repo).clone());
        Repository { repo: repo.clone(), source, mapping: mapping.unwrap_or_default() }
    }

    /// Whether the generated build lacks a file that we see: one that a rule made for Bazel alone.
    pub fn is_left_out(&self, repo: &Repo, path: &RelPath) -> bool {
        is_bazel_file(path)
            && matches!(self.fetched.read().get(repo), Some(Ok(fetched)) if fetched.left_out.contains(path))
    }

    /// Whether `path` is the BUILD file that is laid over a local folder, which has no room for it.
    pub fn is_local_overlay(&self, repo: &Repo, path: &RelPath) -> bool {
        self.is_left_out(repo, path)
            && matches!(self.describe(repo).source, RepositorySource::Local(_))
    }

    /// For each rule that has tried to download something, how that went.
    pub fn ways(&self) -> BTreeMap<String, String> {
        self.ways.lock().clone()
    }

    fn flags(&self) -> &Flags {
        self.flags.get().expect("`Workspace::open` reads the flags first")
    }
}

/// Adds `repository_rule`, `module_extension` and `tag_class` to the globals of .bzl files.
pub(crate) fn bzl_globals(builder: &mut GlobalsBuilder) {
    rule::functions(builder);
    extension::functions(builder);
}

/// Notes the call of a function that is out of reach. It may have declared any repository, or
/// made any part of one.
pub(crate) fn unavailable_call(state: &dyn Any, gap: &Arc<Gap>) -> anyhow::Result<()> {
    match Declarations::of(state) {
        Some(declarations) => _ = declarations.lock().incomplete.get_or_insert_with(|| gap.clone()),
        None => return Err(Problem::Gap(gap.clone()).raise()),
    }
    Ok(())
}

/// Notes a call of `register_execution_platforms`. The generated build makes and runs its tools on
/// the machine that it is built on, whatever the platforms say.
fn note_execution_platforms(workspace: &Workspace, patterns: impl IntoIterator<Item = String>) {
    const HOSTS: [&str; 3] = ["@local_config_platform//", "@platforms//host", "@bazel_tools//"];
    if patterns.into_iter().any(|pattern| !HOSTS.iter().any(|host| pattern.starts_with(host))) {
        let subject = Subject::Rule("register_execution_platforms".to_owned());
        let reason = "tools are built for the builder's machine, and not for these platforms";
        workspace.add_project_gap(Gap::new(subject, reason));
    }
}

/// Whether only Bazel reads a file of this name, so that the generated build can do without it.
fn is_bazel_file(name: &str) -> bool {
    let name = name.rsplit('/').next().unwrap_or(name);
    matches!(name, "BUILD" | "WORKSPACE" | "WORKSPACE.bzlmod")
        || [".bazel", ".bzl", ".BUILD"].iter().any(|ending| name.ends_with(ending))
}

/// Evaluates MODULE.bazel or another file that can load nothing.
fn evaluate(
    session: &Session,
    name: &str,
    text: &[u8],
    globals: &Globals,
) -> Result<(), Diagnostic> {
    let ast = dialect::parse(name, text, FileKind::Module)?.ast;
    let _activity = Activity::brief(Arc::new(name.to_owned()));
    Module::with_temp_heap(|module| {
        let result = session.evaluator(&module).eval_module(ast, globals);
        result.map(drop).map_err(|error| dialect::diagnose(&error))
    })
}

/// The state of the file or function that is being evaluated, if it is a `T`.
fn state<'e, T: Any>(eval: &Evaluator<'_, '_, 'e>) -> Option<&'e T> {
    let Phase::Repository(state) = Session::of(eval).ok()?.phase else { return None };
    state.downcast_ref()
}

fn is_blank(starlark: &[u8]) -> bool {
    let mut lines = starlark.split(|byte| *byte == b'\n');
    lines.all(|line| matches!(line.trim_ascii().first(), None | Some(b'#')))
}

/// `path` as seen from `folder`, without `.` and `..`. Like Bazel, this does not look at the disk.
fn absolute(folder: &Utf8Path, path: &str) -> Utf8PathBuf {
    let mut normal = Utf8PathBuf::new();
    for component in folder.join(path).components() {
        match component {
            Utf8Component::ParentDir => _ = normal.pop(),
            other => normal.push(other),
        }
    }
    normal
}
