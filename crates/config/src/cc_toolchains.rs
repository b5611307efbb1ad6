//! The C++ toolchains that the workspace defines, as plain data.

use std::collections::BTreeSet;
use std::sync::Arc;

use unbazel_ir::{Gap, List, Repo};

#[derive(Debug, Default, PartialEq, Eq)]
pub struct ToolchainConfig {
    /// The action configurations come first. Each is on whenever its action runs.
    pub features: Vec<Feature>,
    /// The path of the C compiler.
    pub compiler: Option<String>,
    /// What `select()` calls that compiler.
    pub name: Option<String>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Feature {
    pub name: String,
    pub enabled: bool,
    pub implies: Vec<String>,
    /// The feature can be on only if all the features of one of these sets are on.
    pub requires: Vec<Vec<String>>,
    pub flag_sets: Vec<FlagSet>,
    /// The names of the variables that it gives the compiler or linker.
    pub environment: Vec<String>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct FlagSet {
    pub actions: Vec<String>,
    /// The set applies if, for one entry, all the first features are on and all the second off.
    pub with_features: Vec<[Vec<String>; 2]>,
    pub flags: Vec<ToolchainFlag>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum ToolchainFlag {
    Word(String),
    /// A flag that applies only to the link of a test (true), or only to other links (false).
    IfTest(bool, String),
    /// The position of `--copt` and of the target's own options.
    UserFlags,
}

/// The result of C++ toolchain resolution.
#[derive(Default)]
pub struct CcToolchains {
    /// The workspace's toolchains, each with the condition under which Bazel chooses it.
    pub own: List<Arc<ToolchainConfig>>,
    /// The repositories whose registered toolchains we do not fetch. One may be a compiler.
    pub downloaded: BTreeSet<Repo>,
    /// Whether one of `own` names a compiler that Bazel downloads or wraps.
    pub replaces_compiler: bool,
    /// The toolchains that cannot be read. They are gaps only if the project has C or C++.
    pub gaps: Vec<Arc<Gap>>,
}

impl CcToolchains {
    /// Tells the user which of the workspace's compilers their own compiler replaces.
    pub fn notices(&self) -> Vec<String> {
        let names = Vec::from_iter(self.downloaded.iter().map(ToString::to_string)).join(", ");
        let own = "The builder's C++ compiler replaces the one that the workspace's toolchain names, and gets its options.";
        let downloaded = format!(
            "The toolchains of {names} are not used. The builder's C++ compiler replaces any that they download."
        );
        let own = self.replaces_compiler.then(|| own.to_owned());
        own.into_iter().chain((!names.is_empty()).then_some(downloaded)).collect()
    }
}
