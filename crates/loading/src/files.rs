//! The recorder: every read of the disk goes through here, so that a result's inputs are known.
//!
//! Callers may treat any failed read as an absent file. That is safe because the recorder
//! remembers each real failure, and the conversion then fails.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::fs::Metadata;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use camino::Utf8Path;
use parking_lot::{Mutex, RwLock};
use serde::{Deserialize, Serialize};
use unbazel_ir::{Code, Diagnostic, FastMap, PackageId, fingerprint};

use crate::disk::{self, Listing};

/// The packages whose loading or analysis has read a file, or the files in a folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Readers(u64);

// Reads happen in callbacks from Starlark, which cannot pass the reading package as an argument.
thread_local!(static READING: Cell<Readers> = const { Cell::new(Readers::SEVERAL) });

impl Readers {
    /// The folder was only searched for packages.
    pub const NOBODY: Self = Self(0);
    /// More than one package, or something that belongs to none.
    pub const SEVERAL: Self = Self(1);

    pub fn only(package: &PackageId) -> Self {
        Self(fingerprint(package).max(2))
    }

    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::NOBODY, only) | (only, Self::NOBODY) => only,
            _ if self == other => self,
            _ => Self::SEVERAL,
        }
    }

    /// Runs `work`, and attributes all that it reads on this thread to these readers.
    pub fn charge<T>(self, work: impl FnOnce() -> T) -> T {
        let outer = READING.replace(self);
        let result = work();
        READING.set(outer);
        result
    }
}

/// What a conversion read, by absolute path and in no order.
#[derive(Clone, Debug, Default)]
pub struct Inputs {
    pub files: Vec<(Arc<str>, FileInput)>,
    pub folders: Vec<(Arc<str>, FolderInput)>,
    /// Whether it also read something whose changes we cannot detect, such as a remote branch.
    pub has_remote: bool,
}

#[derive(Clone, Debug)]
pub struct FileInput {
    /// The BLAKE3 digest of the file. `None` records a lookup that found nothing.
    pub digest: Option<[u8; 32]>,
    pub readers: Readers,
    /// The text is kept if only one package has read the file.
    pub text: Option<Arc<str>>,
    /// The file's metadata from just before it was read.
    pub metadata: Option<Arc<Metadata>>,
}

#[derive(Clone, Debug)]
pub struct FolderInput {
    /// `None` records a lookup that found nothing.
    pub listing: Option<Arc<Listing>>,
    pub readers: Readers,
    pub has_links: bool,
    /// The folder's metadata from just before it was listed.
    pub metadata: Option<Arc<Metadata>>,
}

struct Folder {
    /// The `readers` in this are out of date: they are updated below, without the write lock.
    input: FolderInput,
    readers: AtomicU64,
}

impl Folder {
    fn new(listing: Option<Listing>, has_links: bool, metadata: Option<Metadata>) -> Self {
        let (listing, metadata) = (listing.map(Arc::new), metadata.map(Arc::new));
        let input = FolderInput { listing, readers: Readers::NOBODY, has_links, metadata };
        Self { readers: AtomicU64::new(input.readers.0), input }
    }

    fn look(&self) -> Option<Arc<Listing>> {
        let with_ours =
            |so_far| Some(Readers(so_far).and(READING.get()).0).filter(|it| *it != so_far);
        let _ = self.readers.fetch_update(Ordering::Relaxed, Ordering::Relaxed, with_ours);
        self.input.listing.clone()
    }
}

#[derive(Default)]
pub struct Files {
    files: Mutex<FastMap<Arc<str>, FileInput>>,
    folders: RwLock<FastMap<Arc<str>, Folder>>,
    /// The contents of some files in an earlier run, which are read in place of the disk.
    past: RwLock<FastMap<String, String>>,
    has_remote: AtomicBool,
    /// These are sorted, so that the one that is reported does not depend on thread timing.
    failures: Mutex<BTreeSet<Diagnostic>>,
}

impl Files {
    pub fn read(&self, path: &Utf8Path) -> io::Result<Vec<u8>> {
        let past = self.past.read().get(path.as_str()).cloned();
        let mut metadata = None;
        let from_disk = || {
            let (bytes, found) = disk::read_with_metadata(path)?;
            metadata = Some(Arc::new(found));
            Ok(bytes)
        };
        let bytes = past.map_or_else(from_disk, |text| Ok(text.into_bytes()));
        let bytes = bytes.inspect_err(|error| self.check("read", path, error));
        let (found, readers) = (bytes.as_deref().ok(), READING.get());
        let kept = found.filter(|_| readers != Readers::SEVERAL);
        let mut input = FileInput {
            digest: found.map(|bytes| *blake3::hash(bytes).as_bytes()),
            readers,
            text: kept.and_then(|bytes| str::from_utf8(bytes).ok()).map(Arc::from),
            metadata,
        };
        let mut files = self.files.lock();
        if let Some(earlier) = files.get(path.as_str()) {
            input.readers = readers.and(earlier.readers);
        }
        files.insert(path.as_str().into(), input);
        bytes
    }

    /// Records a file that other code reads, such as an archive, without keeping it in memory.
    pub fn watch(&self, path: &Utf8Path) {
        let found = disk::digest_with_metadata(path);
        let found = found.inspect_err(|error| self.check("read", path, error)).ok();
        let (digest, metadata) = found.map(|(digest, it)| (digest, Arc::new(it))).unzip();
        let input = FileInput { digest, readers: Readers::SEVERAL, text: None, metadata };
        self.files.lock().insert(path.as_str().into(), input);
    }

    /// Notes that the result depends on something remote, whose changes no local file reveals.
    pub fn note_remote(&self) {
        self.has_remote.store(true, Ordering::Relaxed);
    }

    fn check(&self, action: &str, path: &Utf8Path, error: &io::Error) {
        if disk::is_failure(error) {
            self.fail(Diagnostic::error(Code::Io, format!("cannot {action} {path}: {error}")));
        }
    }

    /// Makes the run end with `error`, whatever its caller goes on to do, under `--keep-going` too.
    pub fn fail(&self, error: Diagnostic) {
        self.failures.lock().insert(error);
    }

    pub fn failure(&self) -> Option<Diagnostic> {
        self.failures.lock().first().cloned()
    }

    /// Lists a folder. The listing is cached, so the folder must not still be being filled.
    pub fn list(&self, folder: &Utf8Path) -> Option<Arc<Listing>> {
        if let Some(known) = self.folders.read().get(folder.as_str()) {
            return known.look();
        }
        let found = match disk::survey(folder).inspect_err(|it| self.check("list", folder, it)) {
            Ok(found) => Folder::new(Some(found.listing), found.has_links, Some(found.metadata)),
            Err(_) => Folder::new(None, false, None),
        };
        self.folders.write().entry(folder.as_str().into()).or_insert(found).look()
    }

    pub fn rewind_file(&self, path: &Utf8Path, text: &str) {
        self.past.write().insert(path.to_string(), text.to_owned());
    }

    pub fn rewind_folder(&self, path: &Utf8Path, listing: Listing) {
        self.folders.write().insert(path.as_str().into(), Folder::new(Some(listing), false, None));
    }

    pub fn inputs(&self) -> Inputs {
        let folder = |(path, folder): (&Arc<str>, &Folder)| {
            let readers = Readers(folder.readers.load(Ordering::Relaxed));
            (path.clone(), FolderInput { readers, ..folder.input.clone() })
        };
        Inputs {
            files: self.files.lock().iter().map(|(path, it)| (path.clone(), it.clone())).collect(),
            folders: self.folders.read().iter().map(folder).collect(),
            has_remote: self.has_remote.load(Ordering::Relaxed),
        }
    }
}
