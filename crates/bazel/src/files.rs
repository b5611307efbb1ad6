//! The recorder: every read of the disk goes through here, so that we know what a result rests on.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use parking_lot::{Mutex, RwLock};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    File,
    Folder,
    /// A symbolic link to a folder. One to a file is a file; a dangling one is not listed.
    FolderLink,
}

/// A folder's entries. Names that are not UTF-8 are left out, as no label can name them.
pub type Listing = BTreeMap<String, EntryKind>;

/// What a conversion read. `None` records a lookup that found nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Inputs {
    /// The BLAKE3 digest of each file.
    pub files: BTreeMap<Utf8PathBuf, Option<[u8; 32]>>,
    pub folders: BTreeMap<Utf8PathBuf, Option<Arc<Listing>>>,
}

#[derive(Default)]
pub(crate) struct Files {
    digests: Mutex<BTreeMap<Utf8PathBuf, Option<[u8; 32]>>>,
    listings: RwLock<HashMap<String, Option<Arc<Listing>>>>,
}

impl Files {
    pub fn read(&self, path: &Utf8Path) -> io::Result<Vec<u8>> {
        let bytes = std::fs::read(path);
        let digest = bytes.as_ref().ok().map(|bytes| *blake3::hash(bytes).as_bytes());
        self.digests.lock().insert(path.to_owned(), digest);
        bytes
    }

    /// Reads each folder once, so it must not be one that is still being filled.
    pub fn list(&self, folder: &Utf8Path) -> Option<Arc<Listing>> {
        if let Some(known) = self.listings.read().get(folder.as_str()) {
            return known.clone();
        }
        let listing = list(folder).map(Arc::new);
        self.listings.write().insert(folder.to_string(), listing.clone());
        listing
    }

    pub fn inputs(&self) -> Inputs {
        let listings = self.listings.read();
        let folders = listings.iter().map(|(path, listing)| (path.into(), listing.clone()));
        Inputs { files: self.digests.lock().clone(), folders: folders.collect() }
    }
}

/// Lists a folder as the recorder does. `None` if it cannot be read.
pub fn list(folder: &Utf8Path) -> Option<Listing> {
    let entries = std::fs::read_dir(folder).ok()?.filter_map(|entry| {
        let entry = entry.ok()?;
        let kind = match entry.file_type().ok()? {
            kind if kind.is_dir() => EntryKind::Folder,
            kind if kind.is_symlink() && entry.path().metadata().ok()?.is_dir() => {
                EntryKind::FolderLink
            }
            _ => EntryKind::File,
        };
        Some((entry.file_name().into_string().ok()?, kind))
    });
    Some(entries.collect())
}
