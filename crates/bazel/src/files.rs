//! The recorder: every read of the disk goes through here, so that we know what a result rests on.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use camino::Utf8Path;
use parking_lot::{Mutex, RwLock};
use serde::{Deserialize, Serialize};
use unbazel_ir::{FastMap, PackageId, fingerprint};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum EntryKind {
    File,
    Folder,
    /// A symbolic link to a folder. One to a file is a file; a dangling one is not listed.
    FolderLink,
}

/// A folder's entries. Names that are not UTF-8 are left out, as no label can name them.
pub type Listing = BTreeMap<String, EntryKind>;

/// Whose loading or analysis has looked at a file, or at the files in a folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Readers(u64);

thread_local!(static READING: Cell<Readers> = const { Cell::new(Readers::SEVERAL) });

impl Readers {
    /// The folder was only searched for packages.
    pub const NOBODY: Self = Self(0);
    /// More than one package, or something that belongs to none.
    pub const SEVERAL: Self = Self(1);

    pub(crate) fn only(package: &PackageId) -> Self {
        Self(fingerprint(package).max(2))
    }

    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::NOBODY, only) | (only, Self::NOBODY) => only,
            _ if self == other => self,
            _ => Self::SEVERAL,
        }
    }

    /// Puts down to them all that `work` reads on this thread.
    pub(crate) fn charge<T>(self, work: impl FnOnce() -> T) -> T {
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
}

#[derive(Clone, Debug)]
pub struct FileInput {
    /// BLAKE3. `None` records a lookup that found nothing.
    pub digest: Option<[u8; 32]>,
    pub readers: Readers,
    /// Kept if one package alone has read it.
    pub text: Option<Arc<str>>,
}

#[derive(Clone, Debug)]
pub struct FolderInput {
    /// `None` records a lookup that found nothing.
    pub listing: Option<Arc<Listing>>,
    pub readers: Readers,
    pub has_links: bool,
}

struct Folder {
    listing: Option<Arc<Listing>>,
    readers: AtomicU64,
    has_links: bool,
}

impl Folder {
    fn look(&self) -> Option<Arc<Listing>> {
        let with_ours =
            |so_far| Some(Readers(so_far).and(READING.get()).0).filter(|it| *it != so_far);
        let _ = self.readers.fetch_update(Ordering::Relaxed, Ordering::Relaxed, with_ours);
        self.listing.clone()
    }
}

#[derive(Default)]
pub(crate) struct Files {
    files: Mutex<FastMap<Arc<str>, FileInput>>,
    folders: RwLock<FastMap<Arc<str>, Folder>>,
    /// What some files held in an earlier run, which is read in place of the disk.
    past: RwLock<FastMap<String, String>>,
}

impl Files {
    pub fn read(&self, path: &Utf8Path) -> io::Result<Vec<u8>> {
        let past = self.past.read().get(path.as_str()).cloned();
        let bytes = past.map_or_else(|| read(path), |text| Ok(text.into_bytes()));
        let (found, readers) = (bytes.as_deref().ok(), READING.get());
        let kept = found.filter(|_| readers != Readers::SEVERAL);
        let mut input = FileInput {
            digest: found.map(|bytes| *blake3::hash(bytes).as_bytes()),
            readers,
            text: kept.and_then(|bytes| str::from_utf8(bytes).ok()).map(Arc::from),
        };
        let mut files = self.files.lock();
        if let Some(earlier) = files.get(path.as_str()) {
            input.readers = readers.and(earlier.readers);
        }
        files.insert(path.as_str().into(), input);
        bytes
    }

    /// Reads each folder once, so it must not be one that is still being filled.
    pub fn list(&self, folder: &Utf8Path) -> Option<Arc<Listing>> {
        if let Some(known) = self.folders.read().get(folder.as_str()) {
            return known.look();
        }
        let mut has_links = false;
        let listing = list_noting(folder, &mut has_links).map(Arc::new);
        let found = Folder { listing, readers: AtomicU64::new(Readers::NOBODY.0), has_links };
        self.folders.write().entry(folder.as_str().into()).or_insert(found).look()
    }

    pub fn rewind_file(&self, path: &Utf8Path, text: &str) {
        self.past.write().insert(path.to_string(), text.to_owned());
    }

    pub fn rewind_folder(&self, path: &Utf8Path, listing: Listing) {
        let (listing, readers) = (Some(Arc::new(listing)), AtomicU64::new(Readers::NOBODY.0));
        self.folders
            .write()
            .insert(path.as_str().into(), Folder { listing, readers, has_links: false });
    }

    pub fn inputs(&self) -> Inputs {
        let folder = |(path, folder): (&Arc<str>, &Folder)| {
            let readers = Readers(folder.readers.load(Ordering::Relaxed));
            let listing = folder.listing.clone();
            (path.clone(), FolderInput { listing, readers, has_links: folder.has_links })
        };
        Inputs {
            files: self.files.lock().iter().map(|(path, it)| (path.clone(), it.clone())).collect(),
            folders: self.folders.read().iter().map(folder).collect(),
        }
    }
}

/// Reads a file as the recorder does. It refuses a pipe or a device, which might never end.
pub fn read(path: &Utf8Path) -> io::Result<Vec<u8>> {
    let found = path.metadata()?;
    if !found.is_file() && !found.is_dir() {
        return Err(io::Error::other("it is not a plain file"));
    }
    let mut bytes = Vec::new();
    bytes.try_reserve_exact((found.len() as usize).saturating_add(1))?;
    // `take` keeps it from asking for the size again.
    fs::File::open(path)?.take(u64::MAX).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Lists a folder as the recorder does. `None` if it cannot be read.
pub fn list(folder: &Utf8Path) -> Option<Listing> {
    list_noting(folder, &mut false)
}

fn list_noting(folder: &Utf8Path, has_links: &mut bool) -> Option<Listing> {
    let mut listing = Listing::new();
    listing.extend(fs::read_dir(folder).ok()?.filter_map(|entry| {
        let entry = entry.ok()?;
        let kind = match entry.file_type().ok()? {
            kind if kind.is_dir() => EntryKind::Folder,
            kind if kind.is_symlink() => {
                *has_links = true;
                let is_folder = entry.path().metadata().ok()?.is_dir();
                if is_folder { EntryKind::FolderLink } else { EntryKind::File }
            }
            _ => EntryKind::File,
        };
        Some((entry.file_name().into_string().ok()?, kind))
    }));
    Some(listing)
}
