//! The fixture of the end-to-end tests: a temporary workspace, and the programs that run in it.
//!
//! ```ignore
//! let fixture = Fixture::new("-- MODULE.bazel --\n-- BUILD --\nsh_test(name = 't', ...)\n");
//! fixture.unbazel(&["convert", "--to", "cmake"]).success();
//! assert_eq!(fixture.cmake(&[]).passing_tests(), names(["//:t"]));
//! ```

#![allow(
    dead_code,
    unused_imports,
    reason = "several test binaries share this module, and each uses a part of it"
)]

mod build_tree;
mod compiled;
mod platform;
mod run;
pub mod txtar;

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::process::Command;

use camino::{Utf8Path, Utf8PathBuf};
use tempfile::TempDir;

pub use build_tree::BuildTree;
pub use platform::Platform;
pub use run::Run;
use txtar::Txtar;

/// The root of this project.
pub fn repository() -> &'static Utf8Path {
    Utf8Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

/// A set of names, to compare with [`BuildTree::passing_tests`].
pub fn names<'a>(names: impl IntoIterator<Item = &'a str>) -> BTreeSet<String> {
    names.into_iter().map(String::from).collect()
}

/// Every file and link below `folder`, by relative path, in order.
pub fn files_below(folder: &Utf8Path) -> Vec<Utf8PathBuf> {
    let mut files = Vec::new();
    for entry in folder.read_dir_utf8().unwrap().map(Result::unwrap) {
        let name = Utf8Path::new(entry.file_name());
        if entry.file_type().unwrap().is_dir() {
            files.extend(files_below(entry.path()).iter().map(|file| name.join(file)));
        } else {
            files.push(name.to_owned());
        }
    }
    files.sort();
    files
}

/// A workspace in a temporary folder. Set `UNBAZEL_KEEP` to keep the folder and print its path.
pub struct Fixture {
    _guard: TempDir,
    scratch: Utf8PathBuf,
    root: Utf8PathBuf,
    build_trees: Cell<usize>,
}

impl Fixture {
    /// A workspace with the files of a txtar text.
    pub fn new(txtar: &str) -> Self {
        let keep = std::env::var_os("UNBAZEL_KEEP").is_some();
        let guard =
            tempfile::Builder::new().prefix("unbazel-").disable_cleanup(keep).tempdir().unwrap();
        let scratch = Utf8PathBuf::try_from(guard.path().canonicalize().unwrap()).unwrap();
        if keep {
            eprintln!("kept in {scratch}");
        }
        let root = scratch.join("ws");
        fs::create_dir(&root).unwrap();
        Txtar::parse(txtar).unpack(&root, &scratch.join("archives"));
        Self { _guard: guard, scratch, root, build_trees: Cell::new(0) }
    }

    /// A copy of a workspace in `fixtures/`, without the names that its `.gitignore` lists.
    pub fn copy_of(name: &str) -> Self {
        let fixture = Self::new("");
        let source = repository().join("fixtures").join(name);
        let ignored = fs::read_to_string(source.join(".gitignore")).unwrap_or_default();
        let is_ignored = |name| ignored.lines().any(|line| line == name);
        for file in files_below(&source).iter().filter(|file| !file.iter().any(is_ignored)) {
            fixture.write(file.as_str(), &fs::read_to_string(source.join(file)).unwrap());
        }
        fixture
    }

    pub fn root(&self) -> &Utf8Path {
        &self.root
    }

    /// The folder around the workspace, for files that must lie outside it.
    pub fn scratch(&self) -> &Utf8Path {
        &self.scratch
    }

    pub fn path(&self, path: &str) -> Utf8PathBuf {
        self.root.join(path)
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    /// Writes a file and the folders above it. A file that starts with `#!` is executable.
    pub fn write(&self, path: &str, text: &str) {
        txtar::write(&self.path(path), text);
    }

    #[track_caller]
    pub fn append(&self, path: &str, text: &str) {
        self.write(path, &(self.read(path) + text));
    }

    /// Replaces the first `old` in a file, which must hold it.
    #[track_caller]
    pub fn edit(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "{path} does not hold {old:?}:\n{text}");
        self.write(path, &text.replacen(old, new, 1));
    }

    /// The contents of every file of the workspace but the disposable cache and git's own.
    pub fn tree(&self) -> BTreeMap<String, String> {
        files_below(&self.root)
            .into_iter()
            .filter(|file| !file.starts_with(".unbazel/cache") && !file.starts_with(".git"))
            .filter(|file| self.root.join(file).is_file())
            .map(|file| {
                let bytes = fs::read(self.root.join(&file)).unwrap();
                (file.into_string(), String::from_utf8_lossy(&bytes).into_owned())
            })
            .collect()
    }

    /// The binary under test, in the workspace, with nothing of the environment but `PATH`.
    pub fn command(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_unbazel"));
        command.current_dir(&self.root).env_clear().env("HOME", &self.scratch);
        // No test may reach the central registry.
        command.env("UNBAZEL_CENTRAL_REGISTRY", "");
        command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command
    }

    /// Runs a command. In its output, `[SCRATCH]` stands for the temporary folder.
    #[track_caller]
    pub fn run(&self, command: &mut Command) -> Run {
        let mut run = Run::of(command);
        for stream in [&mut run.stdout, &mut run.stderr] {
            *stream = stream.replace(self.scratch.as_str(), "[SCRATCH]");
        }
        run
    }

    #[track_caller]
    pub fn unbazel(&self, arguments: &[&str]) -> Run {
        self.run(self.command().args(arguments))
    }

    /// Runs git in the workspace, with none of the user's settings.
    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> Run {
        let mut git = Command::new("git");
        git.current_dir(&self.root).env_clear().env("GIT_EDITOR", "true");
        git.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        self.run(
            git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]).args(arguments),
        )
    }

    /// Commits every file.
    #[track_caller]
    pub fn commit(&self) {
        self.git(&["add", "--all"]).success();
        self.git(&["commit", "--allow-empty", "--message=Change"]).success();
    }

    /// What `unbazel flags` prints for these Bazel flags.
    #[track_caller]
    pub fn flags(&self, back_end: &str, bazel_flags: &[impl AsRef<str>]) -> Vec<String> {
        let mut command = self.command();
        command.args(["flags", "--to", back_end, "--"]).args(bazel_flags.iter().map(AsRef::as_ref));
        Run::of(&mut command).success().stdout.lines().map(String::from).collect()
    }

    /// Moves the workspace and deletes Bazel's files from it: a converted build stands alone.
    pub fn leave_bazel(&mut self) {
        const BAZEL_FILES: [&str; 6] =
            ["BUILD", "BUILD.bazel", "WORKSPACE", "WORKSPACE.bazel", "MODULE.bazel", ".bazelrc"];
        let moved = self.scratch.join("moved");
        fs::rename(&self.root, &moved).unwrap();
        self.root = moved;
        for file in files_below(&self.root) {
            if file.starts_with(".unbazel/cache")
                || file.file_name().is_some_and(|name| BAZEL_FILES.contains(&name))
                || matches!(file.extension(), Some("bzl" | "BUILD"))
            {
                fs::remove_file(self.root.join(file)).unwrap();
            }
        }
    }

    /// Configures the workspace in a new build tree, and asserts that this succeeds.
    #[track_caller]
    pub fn cmake(&self, arguments: &[&str]) -> BuildTree {
        let (tree, run) = self.try_cmake(".", arguments);
        run.success();
        tree
    }

    /// Configures a folder of the workspace in a new build tree.
    #[track_caller]
    pub fn try_cmake(&self, source: &str, arguments: &[&str]) -> (BuildTree, Run) {
        let index = self.build_trees.replace(self.build_trees.get() + 1);
        let folder = self.scratch.join(format!("build{index}"));
        BuildTree::configure(&self.path(source), folder, arguments)
    }

    /// Runs Cargo in the workspace, with a target folder of its own.
    #[track_caller]
    pub fn cargo(&self, arguments: &[&str]) -> Run {
        let mut cargo = Command::new("cargo");
        cargo.current_dir(&self.root).env("CARGO_TARGET_DIR", self.scratch.join("target"));
        self.run(cargo.env("CARGO_TERM_COLOR", "never").args(arguments))
    }
}
