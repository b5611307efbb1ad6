//! One folder for every test that runs Bazel, so that they share a server. A start takes as long
//! as ten comparisons.

use std::fs;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use camino::{Utf8Path, Utf8PathBuf};

use crate::support::txtar::Txtar;
use crate::support::{Run, repository};

static TURN: Mutex<()> = Mutex::new(());
static USERS: AtomicUsize = AtomicUsize::new(0);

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
        self.unbazel(&self.root, &["convert", "--to", "cmake"]).success();
    }

    pub fn verify(&self, flags: &[impl AsRef<str>]) -> Run {
        let start = ["verify", "--bazel", self.bazel.as_str(), "--"];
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
