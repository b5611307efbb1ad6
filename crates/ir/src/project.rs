//! A whole converted workspace: what a back end is given.

use std::collections::HashMap;

use crate::{List, Outcome, PackageId, Repository, SettingInfo, Target, TargetId, Word};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Project {
    /// From `unbazel.toml`, `module()` or `workspace()`; never from the folder's name.
    pub name: String,
    pub version: Option<String>,
    /// The main repository's folder in a runfiles tree: `_main` under Bzlmod.
    pub workspace_name: String,
    /// The C++ standard that the workspace's Bazel uses unless an option says otherwise.
    pub cxx_standard: u8,
    /// The main one first, then each that a target or a later repository needs.
    pub repositories: Vec<Repository>,
    /// Sorted. Has every setting that a condition tests, other than the operating system, the
    /// processor and the compiler; and always the compilation mode and `test_tag_filters`.
    pub settings: Vec<SettingInfo>,
    pub baseline: Baseline,
    /// Sorted. Each has at least one target.
    pub packages: Vec<Package>,
    /// What became of each rule that the patterns name or need, sorted by label.
    pub outcomes: Vec<Outcome>,
}

/// What `.bazelrc` gives every target. The user's own options, such as `copt` in a
/// [`Configuration`](crate::Configuration), follow these.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Baseline {
    pub copts: List<Word>,
    pub conlyopts: List<Word>,
    pub cxxopts: List<Word>,
    pub linkopts: List<Word>,
    /// `--host_copt`, `--host_conlyopt`, `--host_cxxopt` and `--host_linkopt`, in that order: what
    /// Bazel builds tools with, in place of the four above.
    pub host_options: [List<Word>; 4],
    /// For every crate, those of crates.io too. Its conditions test only the operating system.
    pub rustc_flags: List<String>,
    pub test_args: List<String>,
    pub test_env: List<(String, String)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Package {
    pub id: PackageId,
    /// `BUILD` or `BUILD.bazel`.
    pub build_file: String,
    /// The comment at the top of the BUILD file, a line each, without the `#`.
    pub comment: Vec<String>,
    /// In the BUILD file's order. Targets that only describe configuration are not here.
    pub targets: Vec<Target>,
}

impl Project {
    pub fn targets(&self) -> impl Iterator<Item = &Target> {
        self.packages.iter().flat_map(|package| &package.targets)
    }

    pub fn index(&self) -> HashMap<&TargetId, &Target> {
        self.targets().map(|target| (&target.id, target)).collect()
    }
}
