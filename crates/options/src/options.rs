//! What a caller can choose about a conversion.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use camino::Utf8PathBuf;
use unbazel_ir::RelPath;

use crate::identity::IdentityChoices;
use crate::mapping::Mappings;

#[non_exhaustive]
pub struct Options {
    /// The folder that has MODULE.bazel or WORKSPACE, as an absolute path.
    pub root: Utf8PathBuf,
    /// Target patterns, relative to the root.
    pub patterns: Vec<String>,
    /// The project's name, in place of the module's or the workspace's.
    pub name: Option<String>,
    pub identity: IdentityChoices,
    pub offline: bool,
    /// Whether the user lets the workspace run programs, such as its credential helper.
    pub may_run_programs: bool,
    /// Turns errors in packages and targets into gaps.
    pub keep_going: bool,
    pub module_overrides: BTreeMap<String, Utf8PathBuf>,
    pub repository_overrides: BTreeMap<String, Utf8PathBuf>,
    pub distdirs: Vec<Utf8PathBuf>,
    /// These registries are asked after those of `.bazelrc`.
    pub registries: Vec<String>,
    /// The address of the Bazel Central Registry. `None` disables that registry.
    pub central_registry: Option<String>,
    /// Each is `name@version` or `all`.
    pub allowed_yanked_versions: Vec<String>,
    /// Whether registries take precedence over the lock. If not, none is asked even without a lock.
    pub refresh_lock: bool,
    /// A disposable folder for downloads and fetched repositories.
    pub cache: Utf8PathBuf,
    pub repo_env: BTreeMap<String, String>,
    /// How the downloads of each repository went in an earlier run.
    pub downloads: BTreeMap<String, Reachability>,
    pub mappings: Mappings,
    /// Bazel command lines that name more values for the flags that rules read.
    pub flag_values: Vec<Vec<String>>,
    /// Our own files and folders, which `glob` must not see.
    pub hidden: BTreeSet<RelPath>,
    /// Whether analysis notes all that a later run needs in order to redo only a part of it.
    pub keeps_ledger: bool,
    pub progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
}

/// How the downloads of a repository went. This is recorded, so that later runs come out the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reachability {
    /// It is an error if a later run cannot get it.
    Downloaded,
    /// A later run does not try again.
    Unreachable,
}

impl Reachability {
    pub const ALL: [Self; 2] = [Self::Downloaded, Self::Unreachable];

    /// The word for it in `unbazel.toml`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Downloaded => "downloaded",
            Self::Unreachable => "unreachable",
        }
    }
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
            identity: IdentityChoices::default(),
            offline: false,
            may_run_programs: false,
            keep_going: false,
            module_overrides: BTreeMap::new(),
            repository_overrides: BTreeMap::new(),
            distdirs: Vec::new(),
            registries: Vec::new(),
            central_registry: None,
            allowed_yanked_versions: Vec::new(),
            refresh_lock: true,
            repo_env: BTreeMap::new(),
            downloads: BTreeMap::new(),
            mappings: Mappings::default(),
            flag_values: Vec::new(),
            hidden: BTreeSet::new(),
            keeps_ledger: false,
            progress: None,
        }
    }

    pub fn report(&self, progress: Progress) {
        if let Some(report) = &self.progress {
            report(progress);
        }
    }
}
