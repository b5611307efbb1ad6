//! The targets of rules_rust.

use crate::{File, List, TargetId, Word};

/// One run of rustc or rustdoc. A test of another crate already has all that it inherits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RustCrate {
    pub kind: CrateKind,
    /// The name that its code and its dependents know it by.
    pub name: String,
    pub edition: String,
    pub version: String,
    pub root: File,
    /// The text of `root`, if it is a source file that could be read. A back end that wraps it in a
    /// root of its own needs the inner attributes.
    pub root_text: Option<String>,
    /// Source and generated files, `compile_data` included, must share one tree during compilation.
    pub srcs: List<File>,
    pub compile_data: List<File>,
    pub deps: List<CrateDep>,
    /// C and C++ libraries, which reach the link of every dependent program.
    pub native_deps: List<TargetId>,
    /// Each is a [`CrateKind::BuildScript`]. At most one holds in a configuration.
    pub build_script: List<TargetId>,
    /// The crate's features. Unlike Cargo's, they apply to this target alone.
    pub features: List<String>,
    pub rustc_flags: List<Word>,
    pub rustc_env: List<(String, Word)>,
    /// Where the program or library must appear, if some target uses it as a file.
    pub output: File,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CrateKind {
    Library,
    ProcMacro,
    StaticLibrary,
    SharedLibrary,
    Binary,
    Test {
        /// The crate whose unit tests these are.
        of: Option<TargetId>,
        /// Whether libtest supplies `main`.
        harness: bool,
    },
    /// Runs the examples in a crate's documentation. The test of a library or a procedural macro
    /// has only the `deps` that it adds. That of any other crate has all that compiling the crate
    /// takes.
    DocTest {
        of: TargetId,
    },
    BuildScript(BuildScript),
}

/// How `cargo_build_script` runs its program: in its package, once for each crate that lists it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BuildScript {
    pub env: List<(String, Word)>,
    pub data: List<File>,
    /// Executable targets that it runs.
    pub tools: List<TargetId>,
    /// Cargo's `links` key.
    pub links: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CrateDep {
    /// A library or procedural macro, or a [`Kind::External`](crate::Kind) that names a package.
    pub target: TargetId,
    /// The name that replaces the crate's own.
    pub alias: Option<String>,
}

/// The Git repository that a crate comes from, in place of crates.io.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GitSource {
    pub url: String,
    /// `rev`, `tag` or `branch`, and its value.
    pub reference: Option<(&'static str, String)>,
}

impl GitSource {
    /// `value` gives what a dependency has under each of Cargo's keys.
    pub fn new(value: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let reference =
            ["rev", "tag", "branch"].into_iter().find_map(|key| Some((key, value(key)?)));
        Some(Self { url: value("git")?, reference })
    }
}

impl RustCrate {
    pub fn files(&self) -> impl Iterator<Item = &File> {
        let data = self.script().into_iter().flat_map(|script| script.data.values());
        [&self.root]
            .into_iter()
            .chain(self.srcs.values())
            .chain(self.compile_data.values())
            .chain(data)
    }

    pub fn dependencies(&self) -> impl Iterator<Item = &TargetId> {
        let documented = match &self.kind {
            CrateKind::DocTest { of } => Some(of),
            _ => None,
        };
        let tools = self.script().into_iter().flat_map(|script| script.tools.values());
        let crates = self.deps.values().map(|dep| &dep.target);
        let others = self.native_deps.values().chain(self.build_script.values());
        crates.chain(others).chain(documented).chain(tools)
    }

    /// Whether C and C++ can have it among their `deps`.
    pub fn is_native_library(&self) -> bool {
        matches!(
            self.kind,
            CrateKind::Library | CrateKind::StaticLibrary | CrateKind::SharedLibrary
        )
    }

    pub fn script(&self) -> Option<&BuildScript> {
        match &self.kind {
            CrateKind::BuildScript(script) => Some(script),
            _ => None,
        }
    }
}
