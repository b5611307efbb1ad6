//! Reads one file or folder, for the recorder and for whoever checks on what it has recorded.

use std::collections::BTreeMap;
use std::fs::{File, Metadata};
use std::io::{self, Read};

use camino::Utf8Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum EntryKind {
    File,
    Folder,
    /// A symbolic link to a folder. One to a file is a file; a dangling one is not listed.
    FolderLink,
}

/// A folder's entries. Names that are not UTF-8 are left out, as no label can name them.
pub type Listing = BTreeMap<String, EntryKind>;

/// A folder as it was found.
pub struct Survey {
    pub listing: Listing,
    pub has_links: bool,
    /// From just before it was listed.
    pub metadata: Metadata,
}

/// Reads a file as the recorder does. It refuses a pipe or a device, which might never end.
pub fn read(path: &Utf8Path) -> io::Result<Vec<u8>> {
    read_with_metadata(path).map(|(bytes, _)| bytes)
}

pub(crate) fn read_with_metadata(path: &Utf8Path) -> io::Result<(Vec<u8>, Metadata)> {
    let found = path.metadata()?;
    if !found.is_file() && !found.is_dir() {
        return Err(io::Error::other("it is not a plain file"));
    }
    let mut bytes = Vec::new();
    bytes.try_reserve_exact((found.len() as usize).saturating_add(1))?;
    // `take` keeps it from asking for the size again.
    File::open(path)?.take(u64::MAX).read_to_end(&mut bytes)?;
    Ok((bytes, found))
}

/// Lists a folder as the recorder does. `None` if it cannot be read.
pub fn list(folder: &Utf8Path) -> Option<Listing> {
    survey(folder).map(|found| found.listing)
}

/// Like [`list`], with what else is learnt on the way.
pub fn survey(folder: &Utf8Path) -> Option<Survey> {
    let (mut listing, mut has_links) = (Listing::new(), false);
    let metadata = each_entry(folder, |name, kind| {
        let look_closer = || {
            let path = folder.join(name);
            let is_link = path.symlink_metadata().ok()?.is_symlink();
            has_links |= is_link;
            Some(match (path.metadata().ok()?.is_dir(), is_link) {
                (false, _) => EntryKind::File,
                (true, false) => EntryKind::Folder,
                (true, true) => EntryKind::FolderLink,
            })
        };
        listing.extend(kind.or_else(look_closer).map(|kind| (name.to_owned(), kind)));
    })?;
    Some(Survey { listing, has_links, metadata })
}

/// Visits each name, with its kind if it is plainly a file or a folder. Returns the folder's metadata.
///
/// The standard library would have to look the path up a second time for that.
#[cfg(target_os = "linux")]
fn each_entry(
    folder: &Utf8Path,
    mut visit: impl FnMut(&str, Option<EntryKind>),
) -> Option<Metadata> {
    use rustix::fs::{FileType, Mode, OFlags, RawDir};

    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
    let folder = File::from(rustix::fs::open(folder.as_str(), flags, Mode::empty()).ok()?);
    let metadata = folder.metadata().ok()?;
    let mut buffer = [std::mem::MaybeUninit::uninit(); 1 << 14];
    let mut entries = RawDir::new(&folder, &mut buffer);
    while let Some(Ok(entry)) = entries.next() {
        let kind = match entry.file_type() {
            FileType::RegularFile => Some(EntryKind::File),
            FileType::Directory => Some(EntryKind::Folder),
            _ => None,
        };
        match entry.file_name().to_str() {
            Ok("." | "..") | Err(_) => {}
            Ok(name) => visit(name, kind),
        }
    }
    Some(metadata)
}

#[cfg(not(target_os = "linux"))]
fn each_entry(
    folder: &Utf8Path,
    mut visit: impl FnMut(&str, Option<EntryKind>),
) -> Option<Metadata> {
    let metadata = folder.metadata().ok()?;
    for entry in folder.read_dir_utf8().ok()?.flatten() {
        let kind = match entry.file_type() {
            Ok(kind) if kind.is_file() => Some(EntryKind::File),
            Ok(kind) if kind.is_dir() => Some(EntryKind::Folder),
            _ => None,
        };
        visit(entry.file_name(), kind);
    }
    Some(metadata)
}

#[cfg(all(test, unix))]
mod tests {
    use std::ffi::OsStr;
    use std::fs;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_listing_has_what_a_label_can_name() {
        let folder = tempfile::tempdir().unwrap();
        let root = Utf8Path::from_path(folder.path()).unwrap();
        fs::create_dir(root.join("folder")).unwrap();
        fs::write(root.join("file"), "").unwrap();
        // Some file systems refuse such a name.
        let _ = fs::write(folder.path().join(OsStr::from_bytes(b"\xff")), "");
        assert!(!survey(root).unwrap().has_links);
        for (link, target) in [("to_file", "file"), ("to_folder", "folder"), ("dangling", "gone")] {
            symlink(target, root.join(link)).unwrap();
        }

        let found = survey(root).unwrap();
        let kinds = [
            ("file", EntryKind::File),
            ("folder", EntryKind::Folder),
            ("to_file", EntryKind::File),
            ("to_folder", EntryKind::FolderLink),
        ];
        assert_eq!(found.listing, kinds.map(|(name, kind)| (name.to_owned(), kind)).into());
        assert!(found.has_links && found.metadata.is_dir());
        assert_eq!(list(&root.join("file")), None);
    }

    #[test]
    fn a_large_folder_is_listed_whole() {
        let folder = tempfile::tempdir().unwrap();
        let root = Utf8Path::from_path(folder.path()).unwrap();
        (0..500).for_each(|number| fs::write(root.join(format!("{number:0100}")), "").unwrap());
        assert_eq!(list(root).unwrap().len(), 500);
    }
}
