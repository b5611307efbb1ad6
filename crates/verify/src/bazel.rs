//! Runs the user's Bazel, so that it leaves nothing in the workspace.

use std::cell::RefCell;
use std::fmt::Display;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::process::{Command, Stdio};

use camino::{Utf8Path, Utf8PathBuf};
use serde::de::DeserializeOwned;
use tempfile::TempDir;
use unbazel_bazel::Workspace;
use unbazel_ir::{Code, Diagnostic};

/// A package of our own, with one target that needs no toolchain. The probes are in a subpackage.
pub const PACKAGE: &str = "unbazel-verify";

/// How many lines of Bazel's own messages are passed on.
const MAX_LINES: usize = 20;

/// The flags that make a query see every target, under one spelling.
const QUERY_FLAGS: [&str; 4] =
    ["--build_manual_tests", "--build_tag_filters=", "--noimplicit_deps", "--consistent_labels"];

pub struct Bazel {
    program: Utf8PathBuf,
    root: Utf8PathBuf,
    /// The flags of every command. They never vary, so that Bazel keeps its analysis cache.
    flags: Vec<String>,
    /// `aquery` ignores the `test` lines of `.bazelrc`, so these flags pass them as its defaults.
    test_sections: Vec<String>,
    /// A second root of the main repository, for packages of our own.
    scratch: Utf8PathBuf,
    _guard: TempDir,
    /// What the latest command printed on standard error.
    messages: RefCell<String>,
}

impl Bazel {
    pub fn new(
        program: Utf8PathBuf,
        root: &Utf8Path,
        workspace: &Workspace,
        user_flags: &[String],
    ) -> Result<Self, Diagnostic> {
        let guard = scratch_folder(root)?;
        let scratch = Utf8PathBuf::from(guard.path().to_string_lossy().into_owned());
        let mut flags = user_flags.to_vec();
        flags.extend(
            [
                "--keep_going",
                "--experimental_convenience_symlinks=ignore",
                "--color=no",
                "--curses=no",
                // Bazel would write MODULE.bazel.lock, and version 7 a missing MODULE.bazel too.
                match root.join("MODULE.bazel").exists() {
                    true => "--lockfile_mode=off",
                    false => "--noenable_bzlmod",
                },
            ]
            .map(String::from),
        );
        flags.push(format!("--package_path=%workspace%:{scratch}"));
        let as_aquery = |(section, word): (&str, &str)| {
            let config = section.strip_prefix("test")?;
            (config.is_empty() || config.starts_with(':'))
                .then(|| format!("--default_override=0:aquery{config}={word}"))
        };
        let words = workspace.bazelrc_words().into_iter();
        Ok(Self {
            program,
            root: root.to_owned(),
            flags,
            test_sections: words.filter_map(as_aquery).collect(),
            scratch,
            _guard: guard,
            messages: RefCell::default(),
        })
    }

    /// Writes a file that Bazel sees as if it were in the workspace, and returns its real path.
    pub fn write(&self, path: &str, text: &str) -> Result<Utf8PathBuf, Diagnostic> {
        let path = self.scratch.join(path);
        std::fs::create_dir_all(path.parent().unwrap_or(&self.scratch))
            .and_then(|()| std::fs::write(&path, text))
            .map_err(|error| io_error(format_args!("write {path}"), &error))?;
        Ok(path)
    }

    /// Bazel's version, such as `7.7.1`. It is empty for a development build.
    pub fn version(&self) -> Result<String, Diagnostic> {
        let (text, _) = self.run("version", &[], &[0])?;
        let label = text.lines().find_map(|line| line.strip_prefix("Build label: "));
        let word = label.and_then(|label| label.split_whitespace().next());
        Ok(word.unwrap_or_default().trim_end_matches('-').to_owned())
    }

    /// Runs `cquery` or `aquery`. Targets that Bazel cannot analyse are left out of the answer.
    pub fn ask(&self, command: &str, options: &[&str], query: &str) -> Result<String, Diagnostic> {
        let sections = if command == "aquery" { self.test_sections.as_slice() } else { &[] };
        let flags = sections.iter().chain(&self.flags).map(String::as_str).chain(QUERY_FLAGS);
        let arguments: Vec<&str> = flags.chain(options.iter().copied()).chain([query]).collect();
        // With --keep_going, 1 and 3 mean that some target failed.
        Ok(self.run(command, &arguments, &[0, 1, 3])?.0)
    }

    /// Runs `build` or `test`, and returns whether every target was built.
    pub fn build(
        &self,
        command: &str,
        options: &[&str],
        patterns: &[String],
    ) -> Result<bool, Diagnostic> {
        // The pattern `//...` has our own packages too.
        let lines = format!("{}\n-//{PACKAGE}/...\n", patterns.join("\n"));
        let file = format!("--target_pattern_file={}", self.write("patterns", &lines)?);
        let flags = self.flags.iter().map(String::as_str).chain([file.as_str()]);
        // 1 means that a target failed, 3 that a test did, and 4 that there is no test.
        let (_, code) = self.run(
            command,
            &flags.chain(options.iter().copied()).collect::<Vec<_>>(),
            &[0, 1, 3, 4],
        )?;
        Ok(code != 1)
    }

    pub fn parse<T: DeserializeOwned>(&self, command: &str, json: &str) -> Result<T, Diagnostic> {
        serde_json::from_str(json).map_err(|error| match json.trim() {
            "" => self.failure(format!("`{command}` gave no answer")),
            _ => self.failure(format!("`{command}` gave an answer that cannot be read: {error}")),
        })
    }

    /// The errors of the latest command.
    pub fn errors(&self) -> Vec<String> {
        let messages = self.messages.borrow();
        let errors = messages.lines().filter(|line| line.starts_with("ERROR"));
        let short = |line: &str| line.replace(&format!("{}/", self.root), "");
        errors.take(MAX_LINES).map(short).collect()
    }

    /// Whether an error of the latest command has this text. The end of a line counts as a colon.
    pub fn blames(&self, text: &str) -> bool {
        let messages = self.messages.borrow();
        let mut errors = messages.lines().filter(|line| line.starts_with("ERROR"));
        errors.any(|line| format!("{line}:").contains(text))
    }

    /// An error that quotes the last lines that Bazel printed.
    pub fn failure(&self, problem: String) -> Diagnostic {
        let messages = self.messages.borrow();
        let lines: Vec<&str> = messages.lines().collect();
        let last = lines[lines.len().saturating_sub(MAX_LINES)..].join("\n");
        let message = format!("cannot use {}: {problem}\n{last}", self.program);
        Diagnostic::error(Code::Bazel, message.trim_end())
    }

    /// Returns what Bazel printed and its exit code, which must be one of `codes`.
    fn run(
        &self,
        command: &str,
        arguments: &[&str],
        codes: &[i32],
    ) -> Result<(String, i32), Diagnostic> {
        let mut process = Command::new(&self.program);
        process.current_dir(&self.root).arg(command).args(arguments).stdin(Stdio::null());
        let output = process.output().map_err(|error| {
            Diagnostic::error(Code::Bazel, format!("cannot run {}: {error}", self.program))
                .with_help("name Bazel or Bazelisk with --bazel PATH".to_owned())
        })?;
        self.messages.replace(String::from_utf8_lossy(&output.stderr).into_owned());
        let Some(code) = output.status.code().filter(|code| codes.contains(code)) else {
            return Err(self.failure(format!("`{command}` ended with {}", output.status)));
        };
        Ok((String::from_utf8_lossy(&output.stdout).into_owned(), code))
    }
}

/// Makes a temporary folder. It reuses the previous run's name if that is free, because Bazel
/// reloads every package when `--package_path` changes.
fn scratch_folder(root: &Utf8Path) -> Result<TempDir, Diagnostic> {
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(root);
    let name = format!("unbazel-verify-{hash:x}");
    let make = |random| tempfile::Builder::new().prefix(&name).rand_bytes(random).tempdir();
    make(0).or_else(|_| make(6)).map_err(|error| io_error("make a temporary folder", &error))
}

fn io_error(action: impl Display, error: &std::io::Error) -> Diagnostic {
    Diagnostic::error(Code::Io, format!("cannot {action}: {error}"))
}
