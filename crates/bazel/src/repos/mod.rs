//! External repositories: what names mean, and where their files are.

use camino::Utf8PathBuf;
use unbazel_ir::{Diagnostic, RelPath, Repo, RepoName, Repository, RepositorySource, Subject};

use crate::{Problem, Workspace, preludes};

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
    pub bzlmod: bool,
    /// Registered patterns in order, each with the repository that names it.
    pub toolchains: Vec<(Repo, String)>,
}

#[derive(Default)]
pub(crate) struct Repositories {}

impl Repositories {
    pub fn read_root(&self, _workspace: &Workspace) -> Result<(), Diagnostic> {
        Ok(())
    }

    pub fn root(&self) -> RootModule {
        RootModule { workspace_name: "_main".to_owned(), bzlmod: true, ..RootModule::default() }
    }

    /// Must answer while `read_root` runs, and be cheap: each `Label()` asks.
    pub fn is_bzlmod(&self) -> bool {
        true
    }

    /// Whether a folder of the main repository is the root of a WORKSPACE `local_repository`.
    pub fn is_other_repository(&self, _folder: &RelPath) -> bool {
        false
    }

    pub fn resolve(&self, from: &Repo, name: RepoName) -> Repo {
        match name {
            RepoName::Current => from.clone(),
            RepoName::Apparent("") | RepoName::Canonical("") => Repo::MAIN,
            RepoName::Apparent(name) | RepoName::Canonical(name) => {
                Repo::named(preludes::find(name).unwrap_or(name))
            }
        }
    }

    pub fn tree(&self, workspace: &Workspace, repo: &Repo) -> Result<Tree, Problem> {
        if repo.is_main() {
            return Ok(Tree::Folder(workspace.options.root.clone()));
        }
        let unreachable =
            || Problem::gap(Subject::Repository(repo.clone()), "the repository is out of reach");
        preludes::find(repo.name()).map(Tree::Prelude).ok_or_else(unreachable)
    }

    /// Analysis fills in the steps of a prelude.
    pub fn describe(&self, repo: &Repo) -> Repository {
        let source = if repo.is_main() {
            RepositorySource::Local(".".to_owned())
        } else {
            RepositorySource::Absent
        };
        Repository { repo: repo.clone(), source, mapping: Default::default() }
    }
}

/// `native.existing_rule` outside a package.
pub(crate) fn existing_rule<'v>(
    _name: &str,
    _eval: &mut starlark::eval::Evaluator<'v, '_, '_>,
) -> anyhow::Result<starlark::values::Value<'v>> {
    Ok(starlark::values::Value::new_none())
}

/// `native.existing_rules` outside a package.
pub(crate) fn existing_rules<'v>(
    eval: &mut starlark::eval::Evaluator<'v, '_, '_>,
) -> anyhow::Result<starlark::values::Value<'v>> {
    Ok(eval.heap().alloc(starlark::values::dict::AllocDict::EMPTY))
}

/// Adds `repository_rule`, `module_extension` and `tag_class` to the globals of .bzl files.
pub(crate) fn bzl_globals(_builder: &mut starlark::environment::GlobalsBuilder) {}

/// Adds `local_repository`, `register_toolchains` and the like to `native`.
pub(crate) fn native_functions(_builder: &mut starlark::environment::GlobalsBuilder) {}
