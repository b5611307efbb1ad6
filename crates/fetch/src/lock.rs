//! Keeps two processes from changing one cache at once.

use std::fs::{File, TryLockError};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use camino::{Utf8Path, Utf8PathBuf};

use crate::{Error, Folder};

const LOCK: &str = "repositories.lock";

/// The locks that this process holds. They are shared, since locking a file twice would deadlock.
static HELD: Mutex<Vec<(Utf8PathBuf, Weak<File>)>> = Mutex::new(Vec::new());

/// A lock on a cache. It is released when it is dropped, or when its process ends.
pub struct CacheLock {
    _file: Arc<File>,
}

impl CacheLock {
    /// Makes the folder, which git ignores. Calls `waiting` first if another process has the lock.
    pub fn acquire(cache: &Utf8Path, waiting: impl FnOnce()) -> Result<Self, Error> {
        let path = cache.join(LOCK);
        let mut held = HELD.lock().unwrap_or_else(PoisonError::into_inner);
        held.retain(|(_, file)| file.strong_count() > 0);
        let same =
            held.iter().filter(|(other, _)| *other == path).find_map(|(_, file)| file.upgrade());
        if let Some(file) = same {
            return Ok(Self { _file: file });
        }
        let folder = Folder::create(cache)?;
        let file = File::options().create(true).append(true).open(folder.resolve(LOCK)?);
        let file = Arc::new(file.map_err(Error::io("write", &path))?);
        // A file system that has no locks gives another error, and must do without.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            waiting();
            file.lock().map_err(Error::io("lock", &path))?;
        }
        if !cache.join(".gitignore").exists() {
            folder.write(".gitignore", "*\n".as_bytes(), false)?;
        }
        held.push((path, Arc::downgrade(&file)));
        Ok(Self { _file: file })
    }
}
