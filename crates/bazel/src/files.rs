//! The recorder: every read of the disk goes through here, so that we know what a result rests on.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use parking_lot::{Mutex, RwLock};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
    /// The folders that have a symbolic link in them.
    pub with_links: BTreeSet<Utf8PathBuf>,
}

#[derive(Default)]
pub(crate) struct Files {
    digests: Mutex<HashMap<String, Option<[u8; 32]>>>,
    listings: RwLock<HashMap<String, Option<Arc<Listing>>>>,
    with_links: Mutex<BTreeSet<Utf8PathBuf>>,
}

impl Files {
    pub fn read(&self, path: &Utf8Path) -> io::Result<Vec<u8>> {
        let bytes = read(path);
        let digest = bytes.as_ref().ok().map(|bytes| *blake3::hash(bytes).as_bytes());
        self.digests.lock().insert(path.to_string(), digest);
        bytes
    }

    /// Reads each folder once, so it must not be one that is still being filled.
    pub fn list(&self, folder: &Utf8Path) -> Option<Arc<Listing>> {
        if let Some(known) = self.listings.read().get(folder.as_str()) {
            return known.clone();
        }
        let on_link = || _ = self.with_links.lock().insert(folder.to_owned());
        let listing = list_noting(folder, on_link).map(Arc::new);
        self.listings.write().insert(folder.to_string(), listing.clone());
        listing
    }

    pub fn inputs(&self) -> Inputs {
        let (files, folders) =
            rayon::join(|| by_path(&self.digests.lock()), || by_path(&self.listings.read()));
        Inputs { files, folders, with_links: self.with_links.lock().clone() }
    }
}

fn by_path<T: Clone>(map: &HashMap<String, T>) -> BTreeMap<Utf8PathBuf, T> {
    // Paths are slow to compare, and this is nearly their order.
    let mut entries: Vec<_> = map.iter().collect();
    entries.sort_unstable_by_key(|(path, _)| *path);
    entries.into_iter().map(|(path, value)| (path.into(), value.clone())).collect()
}

/// Reads a file as the recorder does. Refuses a pipe or a device, which might never end.
pub fn read(path: &Utf8Path) -> io::Result<Vec<u8>> {
    match path.metadata()? {
        found if found.is_file() || found.is_dir() => std::fs::read(path),
        _ => Err(io::Error::other("it is not a plain file")),
    }
}

/// Lists a folder as the recorder does. `None` if it cannot be read.
pub fn list(folder: &Utf8Path) -> Option<Listing> {
    list_noting(folder, || ())
}

fn list_noting(folder: &Utf8Path, on_link: impl Fn()) -> Option<Listing> {
    let entries = std::fs::read_dir(folder).ok()?.filter_map(|entry| {
        let entry = entry.ok()?;
        let kind = match entry.file_type().ok()? {
            kind if kind.is_dir() => EntryKind::Folder,
            kind if kind.is_symlink() => {
                on_link();
                let is_folder = entry.path().metadata().ok()?.is_dir();
                if is_folder { EntryKind::FolderLink } else { EntryKind::File }
            }
            _ => EntryKind::File,
        };
        Some((entry.file_name().into_string().ok()?, kind))
    });
    Some(entries.collect())
}
