//! What a caller can choose about a conversion.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use camino::Utf8PathBuf;
use unbazel_ir::RelPath;

use crate::Mappings;

#[non_exhaustive]
pub struct Options {
    /// The folder that has MODULE.bazel or WORKSPACE, as an absolute path.
    pub root: Utf8PathBuf,
    /// Target patterns, relative to the root.
    pub patterns: Vec<String>,
    /// The project's name, in place of the module's or the workspace's.
    pub name: Option<String>,
    pub offline: bool,
    /// Turns errors in packages and targets into gaps.
    pub keep_going: bool,
    pub module_overrides: BTreeMap<String, Utf8PathBuf>,
    pub repository_overrides: BTreeMap<String, Utf8PathBuf>,
    pub distdirs: Vec<Utf8PathBuf>,
    pub registries: Vec<String>,
    /// A disposable folder for downloads and fetched repositories.
    pub cache: Utf8PathBuf,
    pub repo_env: BTreeMap<String, String>,
    /// From an earlier run, by repository: one that was `unreachable` is not tried again, and it is
    /// an error if one that was `downloaded` is out of reach.
    pub repository_ways: BTreeMap<String, String>,
    pub mappings: Mappings,
    /// Bazel command lines that name more values for the flags that rules read.
    pub flag_values: Vec<Vec<String>>,
    /// Our own files and folders, which `glob` must not see.
    pub hidden: BTreeSet<RelPath>,
    pub progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
    pub(crate) preview: Option<crate::preview::Preview>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Progress {
    Loading { done: usize, total: usize },
    Fetching(String),
    Analysing { done: usize, total: usize },
}

impl Options {
    pub fn new(root: Utf8PathBuf) -> Self {
        Self {
            cache: root.join(".unbazel/cache"),
            root,
            patterns: vec!["//...".to_owned()],
            name: None,
            offline: false,
            keep_going: false,
            module_overrides: BTreeMap::new(),
            repository_overrides: BTreeMap::new(),
            distdirs: Vec::new(),
            registries: Vec::new(),
            repo_env: BTreeMap::new(),
            repository_ways: BTreeMap::new(),
            mappings: Mappings::default(),
            flag_values: Vec::new(),
            hidden: BTreeSet::new(),
            progress: None,
            preview: None,
        }
    }

    pub(crate) fn report(&self, progress: Progress) {
        if let Some(report) = &self.progress {
            report(progress);
        }
    }
}
