//! One folder for every test that runs Bazel, so that they share a server. A start takes as long
//! as ten comparisons.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;

use crate::support::txtar::Txtar;
use crate::support::{Run, repository};

static TURN: Mutex<()> = Mutex::new(());
static USERS: AtomicUsize = AtomicUsize::new(0);

/// The label and the kind of each difference in a report.
pub fn differences(report: &Value) -> BTreeSet<String> {
    let entry =
        |it: &Value| format!("{} {}", it["label"].as_str().unwrap(), it["kind"].as_str().unwrap());
    report["differences"].as_array().unwrap().iter().map(entry).collect()
}

pub struct Bench {
    pub root: Utf8PathBuf,
    pub bazel: Utf8PathBuf,
    _turn: MutexGuard<'static, ()>,
}

impl Bench {
    pub fn take() -> Self {
        let bazel = std::env::var("UNBAZEL_BAZEL").expect("UNBAZEL_BAZEL must name a Bazel");
        let root = Utf8Path::new(env!("CARGO_TARGET_TMPDIR")).join("bazel/ws");
        fs::create_dir_all(&root).unwrap();
        USERS.fetch_add(1, Ordering::SeqCst);
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        Self { root, bazel: repository().join(bazel), _turn: turn }
    }

    /// Replaces the workspace. The folder itself stays, since the server runs in it.
    pub fn lay(&self, txtar: &Txtar) {
        for entry in fs::read_dir(&self.root).unwrap().map(Result::unwrap) {
            let is_folder = entry.file_type().unwrap().is_dir();
            if is_folder {
                fs::remove_dir_all(entry.path())
            } else {
                fs::remove_file(entry.path())
            }
            .unwrap();
        }
        txtar.unpack(&self.root, &self.archives());
    }

    /// Lays out a module for the version of Bazel at hand, with these other files.
    pub fn lay_module(&self, files: &str) {
        static VERSION: OnceLock<String> = OnceLock::new();
        let version = VERSION.get_or_init(|| {
            fs::write(self.root.join("MODULE.bazel"), "").unwrap();
            let run = Run::of(Command::new(&self.bazel).current_dir(&self.root).arg("version"));
            let label = run.success().stdout.split_once("Build label: ").unwrap().1.to_owned();
            label.split(['-', ' ', '\n']).next().unwrap().to_owned()
        });
        let rules_cc = if version.starts_with('7') { "0.1.1" } else { "0.2.16" };
        let needs = [("platforms", "0.0.10"), ("rules_cc", rules_cc), ("rules_shell", "0.3.0")]
            .map(|(name, version)| format!("bazel_dep(name = {name:?}, version = {version:?})\n"));
        let module = format!("-- MODULE.bazel --\nmodule(name = \"bench\")\n{}", needs.concat());
        self.lay(&Txtar::parse(&format!("{module}-- .bazelversion --\n{version}\n{files}")));
    }

    pub fn archives(&self) -> Utf8PathBuf {
        self.root.with_file_name("archives")
    }

    /// Runs the binary under test with the whole environment, which Bazel needs.
    pub fn unbazel(&self, folder: &Utf8Path, arguments: &[&str]) -> Run {
        let mut command = Command::new(env!("CARGO_BIN_EXE_unbazel"));
        command.env("UNBAZEL_CENTRAL_REGISTRY", "");
        Run::of(command.current_dir(folder).args(arguments))
    }

    pub fn convert(&self) {
        self.convert_to("cmake");
    }

    pub fn convert_to(&self, back_end: &str) {
        self.unbazel(&self.root, &["convert", "--to", back_end]).success();
    }

    pub fn verify(&self, flags: &[impl AsRef<str>]) -> Run {
        self.verify_with(&[], flags)
    }

    /// The JSON of `verify` with these options, which must exit with `code`.
    pub fn report(&self, options: &[&str], code: i32) -> Value {
        let run = self.verify_with(&[options, &["--json"]].concat(), &[] as &[&str]);
        serde_json::from_str(&run.exits(code).stdout).unwrap()
    }

    /// Adds a person's text to the end of a file.
    pub fn append(&self, path: &str, text: &str) {
        let path = self.root.join(path);
        fs::write(&path, fs::read_to_string(&path).unwrap() + text).unwrap();
    }

    /// `options` are those of `verify` itself.
    pub fn verify_with(&self, options: &[&str], flags: &[impl AsRef<str>]) -> Run {
        let start = [&["verify", "--bazel", self.bazel.as_str()], options, &["--"]].concat();
        let arguments: Vec<&str> =
            start.into_iter().chain(flags.iter().map(AsRef::as_ref)).collect();
        self.unbazel(&self.root, &arguments)
    }
}

impl Drop for Bench {
    fn drop(&mut self) {
        let is_last = USERS.fetch_sub(1, Ordering::SeqCst) == 1;
        if is_last && std::env::var_os("UNBAZEL_KEEP").is_none() {
            // The test's own result matters more than a failure here.
            let _ = Command::new(&self.bazel).current_dir(&self.root).arg("shutdown").output();
        }
    }
}
