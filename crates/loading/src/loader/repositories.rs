//! What loading and analysis ask about external repositories. The `repos` crate answers.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;

use unbazel_dialect::Problem;
use unbazel_ir::{Gap, Label, RelPath, Repo, RepoName, Repository};

use super::Loader;
use crate::disk::EntryKind;
use crate::package::Data;
use crate::tree::Tree;

#[derive(Clone, Default)]
pub struct RootModule {
    pub name: Option<String>,
    pub version: Option<String>,
    pub workspace_name: String,
}

pub trait Repositories: Any + Send + Sync {
    fn root(&self) -> RootModule;

    fn is_bzlmod(&self) -> bool;

    /// The repository that `from` calls `name`. A name that nothing declares is an error only once
    /// its files are needed.
    fn resolve(&self, from: &Repo, name: RepoName) -> Repo;

    /// The label that `bind` has made `//external:NAME` stand for.
    fn binding(&self, name: &str) -> Option<Label>;

    /// The name and version of the module that `repo` is, or whose rule or extension made it.
    fn module_of(&self, repo: &Repo) -> Option<(String, String)>;

    /// Whether the root module has a `bazel_dep` on this one.
    fn is_direct_dependency(&self, module: &str) -> bool;

    /// Whether the version of `module` that Bazel selects is `release` or a later one.
    fn has_release(&self, loader: &Loader, module: &str, release: &str) -> bool;

    /// Where the files of `repo` are. The first call fetches them.
    fn tree(&self, loader: &Loader, repo: &Repo) -> Result<Tree, Problem>;

    /// Whether the files of `repo` are in a local folder, and so can be read without fetching.
    fn is_on_disk(&self, repo: &Repo) -> bool;

    /// Whether an entry in the folder of `repo` is not part of it: the root of another repository,
    /// or a BUILD file that is only laid over a local folder.
    fn is_foreign(&self, repo: &Repo, path: &RelPath, kind: EntryKind) -> bool;

    /// How the generated build gets `repo`. Analysis fills in the steps of a prelude.
    fn describe(&self, repo: &Repo) -> Repository;

    /// Whether the generated build lacks a file that we see, because a rule made it for Bazel alone.
    fn is_left_out(&self, repo: &Repo, path: &RelPath) -> bool;

    /// The gap of an unknown macro that WORKSPACE called before it declared `repo`. That macro may
    /// have declared `repo` first, and its declaration would count.
    fn preempted(&self, repo: &Repo) -> Option<Arc<Gap>>;

    /// The environment variables that repository rules see.
    fn environment(&self) -> &BTreeMap<String, String>;

    /// The value that WORKSPACE has given the rule of `repo` for an attribute.
    fn declared_attr(&self, repo: &Repo, name: &str) -> Option<Data>;

    /// The arguments of each tag of one class that the root module gives an extension.
    fn root_tags(&self, extension: &str, class: &str) -> Vec<BTreeMap<String, Data>>;

    /// The default of rules_python's version flag. `None` if it is set in a file that we do not
    /// read, or by a release of rules_python that we do not know.
    fn default_python_version(&self) -> Option<String>;

    /// The patterns of all registered toolchains in order, each with the repository that names it.
    /// This fetches the modules that are in archives, since they may register some.
    fn toolchains(&self, loader: &Loader) -> Vec<(Repo, String)>;

    /// The patterns that come before Bazel's default toolchain and need no fetching: those of the
    /// root module, and of its dependencies that are in local folders.
    fn toolchains_at_hand(&self) -> Vec<(Repo, String)>;

    /// Set if WORKSPACE registers a toolchain whose label is an `Unknown`.
    fn unknown_toolchain(&self) -> Option<Arc<Gap>>;

    /// Notes that a prelude's file has been loaded in place of a library's own `file`.
    fn note_replaced_file(&self, file: &Label);
}
