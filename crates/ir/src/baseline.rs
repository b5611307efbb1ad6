//! What the toolchain and `.bazelrc` give every target.

use crate::{Condition, List, ToolchainOptions, Word};

/// The options that every target starts with. The user's own, such as `copt` in a
/// [`Configuration`](crate::Configuration), follow these.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Baseline {
    /// The condition under which a C++ toolchain of the workspace applies. A compilation mode then
    /// has no options but those in `toolchain`.
    pub own_toolchain: Condition,
    /// The condition under which the compiler does not get
    /// [`Project::cxx_standard`](crate::Project::cxx_standard).
    pub lacks_cxx_standard: Condition,
    pub toolchain: ToolchainOptions,
    /// `CC` and `CXX`, for a native build whose builder has chosen no compiler. Its conditions test
    /// only the operating system.
    pub compilers: List<(String, String)>,
    /// `--macos_minimum_os`: the oldest macOS that programs run on.
    pub macos_minimum_os: Option<String>,
    pub copts: List<Word>,
    pub conlyopts: List<Word>,
    pub cxxopts: List<Word>,
    pub linkopts: List<Word>,
    /// `--host_copt`, `--host_conlyopt`, `--host_cxxopt` and `--host_linkopt`, in that order: what
    /// Bazel builds tools with, in place of the four above.
    pub host_options: [List<Word>; 4],
    /// The flags for every crate, including those from crates.io. Their conditions test only the
    /// operating system.
    pub rustc_flags: List<String>,
    pub rustc_env: Vec<(String, String)>,
    /// The variables for tests, and for actions with the default shell environment. Each entry is
    /// `NAME=VALUE`, `NAME` for the caller's value, or `=NAME` to remove it. The last one counts.
    pub action_env: List<String>,
    pub test_args: List<String>,
    /// Entries like those of `action_env`, which they follow.
    pub test_env: List<String>,
}

impl Default for Baseline {
    fn default() -> Self {
        Self {
            own_toolchain: Condition::never(),
            lacks_cxx_standard: Condition::never(),
            toolchain: ToolchainOptions::default(),
            compilers: List::new(),
            macos_minimum_os: None,
            copts: List::new(),
            conlyopts: List::new(),
            cxxopts: List::new(),
            linkopts: List::new(),
            host_options: Default::default(),
            rustc_flags: List::new(),
            rustc_env: Vec::new(),
            action_env: List::new(),
            test_args: List::new(),
            test_env: List::new(),
        }
    }
}
