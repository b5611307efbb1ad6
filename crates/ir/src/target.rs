//! Analysed targets.

use std::collections::BTreeSet;

use std::sync::Arc;

use crate::{
    Action, Cc, CcBinary, CcLibrary, Condition, File, Gap, List, Name, Provenance, RelPath,
    Subject, TargetId,
};

/// Most targets name no more files or other targets than this.
const TYPICAL_MENTIONS: usize = 16;

/// An analysed target. Every target that it names, directly or as the owner of a file, is in the
/// project, and exists wherever both [`When::buildable`] and the condition of that mention hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub id: TargetId,
    /// The name of its rule: `cc_library`, `genrule`.
    pub rule: Name,
    pub rule_sort: RuleSort,
    pub provenance: Provenance,
    /// The comments above and inside its call, a line each, without the `#`.
    pub comment: Vec<String>,
    pub when: When,
    /// Whether it is part of `all` (and is run, if it is a test). Otherwise it is `manual`, or is
    /// here only because something needs it.
    pub by_default: bool,
    /// The condition under which `--build_tag_filters` removes it from `all`. A test is removed
    /// only if the test filters also keep it from running.
    pub skipped: Condition,
    /// The gaps that disable the target, each under its condition, for the build to report.
    pub left_out: List<Arc<Gap>>,
    pub testonly: bool,
    /// Whether its visibility is `//visibility:public`.
    pub public: bool,
    pub tags: Vec<String>,
    pub kind: Kind,
    /// What building it means: the files of its `DefaultInfo`.
    pub files: List<File>,
    /// The target's actions. Only those whose outputs are needed have to run. Two actions make the
    /// same file only under conditions that exclude each other.
    pub actions: List<Action>,
    /// The program, if it is executable. At most one holds in a configuration.
    pub executable: List<File>,
    pub runfiles: Runfiles,
    pub test: Option<TestRun>,
    /// The Python packages that it and its dependencies need, as lines of a requirements file.
    pub pip_requirements: BTreeSet<String>,
}

/// The three conditions that decide in which configurations a target can be built.
///
/// Only compatibility passes to dependents here. The other two stay with the target that causes
/// them, so that a back end can report each once.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct When {
    /// Holds if `target_compatible_with` allows the target and all its dependencies. Bazel skips
    /// the target otherwise.
    pub compatible: Condition,
    /// Holds if Bazel can analyse the target's own attributes: each `select()` has one best match,
    /// and each Make variable and toolchain exists. Bazel fails otherwise.
    pub analysable: Condition,
    /// Holds if the target's own attributes lead into no gap. Otherwise only Bazel can build it.
    pub translated: Condition,
    /// Holds if all three hold for the target and all its dependencies. The conditions inside the
    /// target assume this.
    pub buildable: Condition,
}

/// What sort of thing declared a target. A Starlark rule may have the name of a built-in one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuleSort {
    /// `cc_library` or another built-in rule of that family.
    BuiltInCc,
    /// Any other rule of Bazel's or of a rule set's that analysis implements itself.
    BuiltIn,
    Starlark,
    /// The target holds what an aspect adds to another.
    Aspect,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    /// No more than its files, actions and runfiles: a genrule, a filegroup, a `py_library`, a
    /// shell
    /// script, most custom rules.
    Files,
    CcLibrary(Box<CcLibrary>),
    CcBinary(Box<CcBinary>),
    PyBinary(PyBinary),
    Rust(Box<crate::RustCrate>),
    /// A library that comes from outside the build.
    External(Box<External>),
}

impl Kind {
    pub fn cc(&self) -> Option<&Cc> {
        match self {
            Self::CcLibrary(library) => Some(&library.cc),
            Self::CcBinary(binary) => Some(&binary.cc),
            _ => None,
        }
    }
}

/// `py_binary` or `py_test`. The back end writes `launcher`, which finds its runfiles (beside it,
/// or
/// the tree that it is in) and runs `main` there. Before the standard library, Python searches the
/// root of the tree, then `imports`, then each repository's folder; it does not search `main`'s
/// own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PyBinary {
    pub launcher: File,
    /// The main file. Exactly one entry holds in each configuration.
    pub main: List<File>,
    /// Folders of the runfiles tree, those of all its deps included.
    pub imports: List<RelPath>,
    /// Whether each folder of the tree that has Python code or a `.so` in or below it, other than
    /// the root, gets an empty `__init__.py` if it has none.
    pub create_init: bool,
}

/// What replaces a mapped label. With no field set, it is a library that adds nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct External {
    pub cmake: Option<CMakePackage>,
    pub cargo: Option<CargoDependency>,
    /// pkg-config modules, for a back end that has no entry of its own above.
    pub pkg_config: Vec<String>,
    /// System libraries, as `-l` names them, for a back end that has nothing better.
    pub link: Vec<String>,
    /// Its headers, and the folders of them, as an `#include` names them. No file of the project may hide one.
    pub headers: Vec<String>,
    /// Set if it is an installed program, and no library. Its target's executable is then a script
    /// that runs the program of this name, and its one action writes a script that searches `PATH`.
    pub program: Option<String>,
}

impl External {
    /// Whether it is a Cargo dependency, and nothing that C or C++ could link.
    pub fn is_only_a_crate(&self) -> bool {
        let Self { cargo, cmake, pkg_config, link, .. } = self;
        cargo.is_some() && cmake.is_none() && pkg_config.is_empty() && link.is_empty()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CMakePackage {
    /// The name for `find_package`. `None` if the targets are there already.
    pub package: Option<String>,
    pub components: Vec<String>,
    pub targets: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CargoDependency {
    pub package: String,
    pub version: Option<String>,
    pub features: Vec<String>,
    pub default_features: bool,
    pub git: Option<crate::GitSource>,
    /// The crates of crates.io that a fork replaces wherever they are needed, by name.
    pub patches: Vec<(String, crate::GitSource)>,
    /// The values of `--cfg` that annotations give crates of its hub.
    pub cfgs: Vec<String>,
    /// The variables that annotations give the build scripts of its hub.
    pub script_env: Vec<(String, String)>,
}

/// The files that a target needs when it, or a program that depends on it, runs.
///
/// A tree has each file at its [`runfiles_path`](crate::ExecPath::runfiles_path), and a
/// `_repo_mapping` file at its root. A program's own file is among its runfiles.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Runfiles {
    pub files: List<File>,
    /// Files under another path, from the root of the tree.
    pub symlinks: List<(RelPath, File)>,
    /// Targets whose runfiles are included. None of them has empty runfiles.
    pub deps: List<TargetId>,
}

impl Runfiles {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.symlinks.is_empty() && self.deps.is_empty()
    }
}

/// How a test's executable is run: in the main repository's folder of its runfiles tree, with the
/// variables of Bazel's test encyclopedia.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TestRun {
    pub args: List<String>,
    /// Of two entries with one name, the later counts.
    pub env: List<(String, String)>,
    /// The variables that it gets from the caller, if that has them.
    pub inherited_env: List<String>,
    /// The number of shards, 1 if the test is not sharded. One entry holds in each configuration.
    pub shards: List<u32>,
    /// The time limit in seconds.
    pub timeout: u32,
    /// `small`, `medium`, `large` or `enormous`. Tag filters match it like a tag.
    pub size: String,
    pub flaky: bool,
}

impl Target {
    /// A target that has nothing in it yet.
    pub fn new(id: TargetId, rule: &str) -> Self {
        Self {
            id,
            rule: rule.into(),
            rule_sort: RuleSort::BuiltIn,
            provenance: Provenance::default(),
            comment: Vec::new(),
            when: When::default(),
            by_default: false,
            skipped: Condition::never(),
            left_out: List::new(),
            testonly: false,
            public: false,
            tags: Vec::new(),
            kind: Kind::Files,
            files: List::new(),
            actions: List::new(),
            executable: List::new(),
            runfiles: Runfiles::default(),
            test: None,
            pip_requirements: BTreeSet::new(),
        }
    }

    /// What `--test_lang_filters` calls its rule.
    pub fn test_language(&self) -> &str {
        self.rule.strip_suffix("_test").unwrap_or(&self.rule)
    }

    /// The message that the generated build prints when `gap` disables the target.
    pub fn left_out_by(&self, gap: &Gap) -> String {
        match &gap.subject {
            Subject::Target(label) if *label == self.id.label => {
                format!("{} is left out: {}", self.id, gap.reason)
            }
            subject => format!("{} is left out: it needs {subject}", self.id),
        }
    }

    /// Every file that it reads or passes on, in any configuration, with repeats.
    pub fn mentioned_files(&self) -> Vec<&File> {
        let mut files = Vec::with_capacity(TYPICAL_MENTIONS);
        files.extend(self.files.values().chain(self.executable.values()));
        files.extend(self.runfiles.files.values());
        files.extend(self.runfiles.symlinks.values().map(|(_, file)| file));
        files.extend(self.actions.values().flat_map(|action| action.inputs.values()));
        if let Some(cc) = self.kind.cc() {
            let lists = [&cc.srcs, &cc.hdrs, &cc.other_hdrs, &cc.linker_inputs];
            files.extend(lists.into_iter().flat_map(List::values));
            files.extend(cc.prebuilt.values().map(|prebuilt| &prebuilt.file));
        }
        if let Kind::Rust(rust) = &self.kind {
            files.extend(rust.files());
        }
        files
    }

    /// Every other target that it needs, in any configuration, with repeats.
    pub fn dependencies(&self) -> Vec<&TargetId> {
        let mut ids = Vec::with_capacity(TYPICAL_MENTIONS);
        if let Some(cc) = self.kind.cc() {
            ids.extend(cc.deps.values().chain(cc.implementation_deps.values()));
        }
        if let Kind::Rust(rust) = &self.kind {
            ids.extend(rust.dependencies());
        }
        ids.extend(self.runfiles.deps.values());
        ids.extend(self.actions.values().flat_map(|action| action.tools.values()));
        ids.extend(self.mentioned_files().into_iter().filter_map(|file| file.owner.as_ref()));
        ids.retain(|id| **id != self.id);
        ids
    }
}
