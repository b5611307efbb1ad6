//! The targets of rules_rust.

use std::collections::{BTreeMap, BTreeSet};

use crate::{File, Label, List, RelPath, TargetId, Word};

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
    pub mentions: Mentions,
    /// Whether it is a program of the published crate in `deps`, and its root only a placeholder.
    pub is_published: bool,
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
    /// The lints of its `lint_config`, from the least specific to the most.
    pub lints: Vec<Lint>,
    /// Where the program or library must appear, if some target uses it as a file.
    pub output: File,
}

/// What a crate may read that a plain manifest would give another value than Bazel does. A crate
/// that reads none of it can do without a build script.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mentions {
    /// The variables that its own sources read.
    pub own: CargoVariables,
    /// Those that its macros read in the crates that call them.
    pub lent: CargoVariables,
    /// Those that the macros of any crate below it read, since a crate can pass a macro on.
    pub borrowed: CargoVariables,
    /// A variable that Bazel gives a test, such as `TEST_TMPDIR`, in it or in any crate below it.
    pub test_variable: bool,
    /// `feature = "default"`.
    pub default_feature: bool,
}

impl Mentions {
    /// The variables that compiling the crate may read.
    pub fn read(&self) -> CargoVariables {
        self.own.or(self.borrowed)
    }
}

/// A set of the variables that Cargo and Bazel both give rustc.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CargoVariables {
    /// `CARGO_PKG_NAME` or `CARGO_PKG_DESCRIPTION`.
    pub package_name: bool,
    /// `CARGO_MANIFEST_DIR`.
    pub manifest_dir: bool,
}

impl CargoVariables {
    pub fn or(self, other: Self) -> Self {
        Self {
            package_name: self.package_name || other.package_name,
            manifest_dir: self.manifest_dir || other.manifest_dir,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lint {
    /// As on rustc's command line: `missing_docs`, `clippy::todo`.
    pub name: String,
    pub level: LintLevel,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LintLevel {
    Allow,
    Warn,
    Deny,
    Forbid,
}

impl LintLevel {
    const NAMES: [(Self, &'static str, &'static str); 4] = [
        (Self::Allow, "allow", "-A"),
        (Self::Warn, "warn", "-W"),
        (Self::Deny, "deny", "-D"),
        (Self::Forbid, "forbid", "-F"),
    ];

    /// Reads `deny`, `--deny` or `-D`.
    pub fn parse(text: &str) -> Option<Self> {
        let long = text.trim_start_matches("--").trim_start_matches("force-");
        Self::NAMES.iter().find(|it| it.1 == long || it.2 == text).map(|it| it.0)
    }

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].1
    }
}

/// What all the Rust of a workspace shares.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RustSetup {
    /// The stable release that the toolchain names, such as `1.89.0`.
    pub version: Option<String>,
    /// The text of each `Cargo.lock` from which Bazel takes the versions of crates.
    pub locks: Vec<String>,
    /// The manifests and lock files of the main repository that Bazel reads.
    pub hub_files: BTreeSet<RelPath>,
    /// The lints of clippy that `.bazelrc` gives every crate.
    pub clippy_lints: Vec<Lint>,
    /// `rustfmt.toml` and `clippy.toml` with their texts, where the tools would not find Bazel's.
    pub tool_configs: Vec<(&'static str, String)>,
    pub choices: CargoChoices,
}

/// The table `[cargo]` of `unbazel.toml`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CargoChoices {
    /// Whether to keep the workspace's own manifests true to its BUILD files, and generate none.
    pub adopt: bool,
    /// The version of each package whose target has none.
    pub version: Option<String>,
    /// The name of a target's package.
    pub names: BTreeMap<Label, String>,
    pub versions: BTreeMap<Label, String>,
    /// The C and C++ libraries that get a self-contained crate, and its name.
    pub sys_crates: BTreeMap<Label, String>,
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
