//! A repository whose files are at hand.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};
use unbazel_ir::{RelPath, RepositorySource};
use unbazel_loading::Tree;

use crate::paths::relative_path;

#[derive(Clone)]
pub(crate) struct Fetched {
    pub tree: Tree,
    pub source: RepositorySource,
    /// The files of the tree that the source lacks, or has in another form.
    pub left_out: BTreeSet<RelPath>,
}

impl Fetched {
    /// A folder that is used as it is.
    pub fn local(root: &Utf8Path, folder: Utf8PathBuf) -> Self {
        Self {
            source: RepositorySource::Local(relative_path(root, &folder)),
            tree: Tree::Folder(folder),
            left_out: BTreeSet::new(),
        }
    }

    pub fn prelude(name: &'static str) -> Self {
        Self {
            tree: Tree::Prelude(name),
            source: RepositorySource::Absent,
            left_out: BTreeSet::new(),
        }
    }
}
