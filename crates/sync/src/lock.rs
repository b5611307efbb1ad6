//! Keeps two runs in one workspace apart.

use std::fs::{File, TryLockError};
use std::io;

use camino::Utf8Path;
use unbazel_ir::Diagnostic;

use crate::disk::{failure, make_cache_folder};

/// The workspace's lock. Hold it from before the first read until after the last write. The
/// operating system releases it however the process ends.
#[derive(Debug)]
pub struct Lock {
    _file: File,
}

impl Lock {
    /// Waits for any other run, after calling `on_wait`. Not re-entrant.
    pub fn acquire(workspace: &Utf8Path, on_wait: impl Fn()) -> Result<Self, Diagnostic> {
        let lock = |file: File| match file.try_lock() {
            Ok(()) => Ok(file),
            Err(TryLockError::WouldBlock) => {
                on_wait();
                file.lock().map(|()| file)
            }
            Err(TryLockError::Error(error)) => Err(error),
        };
        // Locking the folder itself writes nothing. Windows and NFS can only lock a file.
        let file = File::open(workspace).and_then(lock).or_else(|_| lock(lock_file(workspace)?));
        file.map(|file| Self { _file: file }).map_err(|e| failure("lock", "the workspace", &e))
    }
}

fn lock_file(workspace: &Utf8Path) -> io::Result<File> {
    let path = make_cache_folder(workspace)?.join("lock");
    // A checkout can bring a link, and opening it would make a file wherever it leads.
    if path.is_symlink() {
        std::fs::remove_file(&path)?;
    }
    File::options().create(true).append(true).open(path)
}
