//! The crate as its user sees it, on temporary folders and a loopback server.

mod archives;
mod downloads;
mod git;
mod patches;
mod server;

use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use tempfile::TempDir;
use unbazel_fetch::Folder;

/// A temporary folder, with the folder `repo` inside it.
struct Scratch {
    _guard: TempDir,
    root: Utf8PathBuf,
    repo: Folder,
}

impl Scratch {
    fn new() -> Self {
        let guard = TempDir::new().unwrap();
        let root = Utf8Path::from_path(guard.path()).unwrap().to_owned();
        Self { repo: Folder::create(&root.join("repo")).unwrap(), root, _guard: guard }
    }

    /// Writes a file beside `repo`.
    fn file(&self, name: &str, content: impl AsRef<[u8]>) -> Utf8PathBuf {
        let path = self.root.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// A file of `repo`.
    fn read(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.repo.root().join(name)).ok()
    }

    fn is_executable(&self, name: &str) -> bool {
        unbazel_fetch::is_executable(&self.repo.root().join(name).metadata().unwrap())
    }
}
