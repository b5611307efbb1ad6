//! A repository whose files are at hand.

use crate::paths::relative_path;
use camino::{Utf8Path, Utf8PathBuf};
use std::collections::BTreeSet;
use unbazel_ir::{RelPath, RepositorySource};
use unbazel_loading::Tree;

/// A repository whose files can be read.
#[derive(Clone)]
pub(crate) struct Fetched {
    pub tree: Tree,
    pub source: RepositorySource,
    /// The files of `tree` that the generated build's copy lacks, or has with other contents.
    pub left_out: BTreeSet<RelPath>,
}

impl Fetched {
    /// A folder that is used as it is.
    pub fn local(root: &Utf8Path, folder: Utf8PathBuf) -> Self {
        let source = RepositorySource::Local(relative_path(root, &folder));
        Self { tree: Tree::Folder(folder), source, left_out: BTreeSet::new() }
    }

    pub fn prelude(name: &'static str) -> Self {
        let source = RepositorySource::Absent;
        Self { tree: Tree::Prelude(name), source, left_out: BTreeSet::new() }
    }
}
