//! The paths of a repository's roots.

use unbazel_ir::{ExecPath, RelPath, Repo, Root, TargetId};

pub fn source_root(repo: &Repo) -> ExecPath {
    ExecPath::source(repo.clone(), RelPath::default())
}

/// The root of the files that a target generates.
pub fn bin_root(id: &TargetId) -> ExecPath {
    ExecPath { root: Root::Bin(id.variant.clone()), ..source_root(id.label.repo()) }
}

/// The root of the files that a repository generates without a transition.
pub fn bin_root_of(repo: &Repo) -> ExecPath {
    ExecPath { root: Root::Bin(Default::default()), ..source_root(repo) }
}
