//! A whole converted workspace: what a back end is given.

use std::sync::Arc;

use crate::{
    Configuration, FastMap, File, Gap, List, Outcome, PackageId, RelPath, Repo, Repository,
    SettingInfo, Target, TargetId, Word,
};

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
    /// Those configurations of `.bazelrc` that keep the platform, sorted by name.
    pub configs: Vec<NamedConfig>,
    /// Sorted. Each has at least one target.
    pub packages: Vec<Package>,
    /// What became of each rule that the patterns name or need, sorted by label.
    pub outcomes: Vec<Outcome>,
    /// The gaps that belong to no one target, sorted. They keep no target from converting.
    pub gaps: Vec<Arc<Gap>>,
    /// Sentences for the summary, about what the builder supplies in place of Bazel.
    pub notices: Vec<String>,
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

/// What `--config=NAME` does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedConfig {
    pub name: String,
    pub configuration: Configuration,
    /// `CC` and `CXX`, if it chooses the compiler by them.
    pub environment: Vec<(String, String)>,
}

/// A file that the build itself keeps up to date, from the options `workspace_status_command` and
/// `embed_label`. It has no owner, and lies in `bazel-out`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StatusFile {
    Stable,
    /// A change to this one or the next makes no action run again.
    Volatile,
    /// The `BUILD_*` macros of a stamped linkstamp, then the line [`StatusFile::END_OF_HEADER`].
    Header,
}

impl StatusFile {
    pub const END_OF_HEADER: &str = "// End of the status.";

    fn path(self) -> &'static str {
        match self {
            Self::Stable => "bazel-out/stable-status.txt",
            Self::Volatile => "bazel-out/volatile-status.txt",
            Self::Header => "bazel-out/volatile-status.h",
        }
    }

    pub fn file(self) -> File {
        File::source(Repo::MAIN, RelPath::default().child(self.path()))
    }

    /// Which of them `file` is.
    pub fn of(file: &File) -> Option<Self> {
        let is_it = |status: &Self| file.location.path.as_str() == status.path();
        let all = [Self::Stable, Self::Volatile, Self::Header].into_iter();
        all.filter(|_| file.owner.is_none() && file.location.repo.is_main()).find(is_it)
    }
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

    pub fn index(&self) -> FastMap<&TargetId, &Target> {
        self.targets().map(|target| (&target.id, target)).collect()
    }
}
