//! Reads one file or folder, for [`Files`](crate::Files) and for checks of what that has recorded.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{File, Metadata};
use std::io::{self, Read};

use camino::Utf8Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum EntryKind {
    File,
    Folder,
    /// A symbolic link to a folder. A link to a file is a `File`, and a dangling one is not listed.
    /// A link whose target cannot be examined counts as this too, so that entering it is an error.
    FolderLink,
}

/// A folder's entries. A name that is not UTF-8 has U+FFFD in place of its other bytes.
pub type Listing = BTreeMap<String, EntryKind>;

/// A folder's entries, with the facts that tell later whether they may have changed.
pub struct Survey {
    pub listing: Listing,
    pub has_links: bool,
    /// The folder's metadata from just before it was listed.
    pub metadata: Metadata,
}

/// Reads a file without recording it. A pipe or a device is refused, since it might never end.
pub fn read(path: &Utf8Path) -> io::Result<Vec<u8>> {
    read_with_metadata(path).map(|(bytes, _)| bytes)
}

/// The BLAKE3 digest of a file of any size.
pub fn digest(path: &Utf8Path) -> io::Result<[u8; 32]> {
    digest_with_metadata(path).map(|(digest, _)| digest)
}

/// Whether `error` is a real failure, as opposed to showing that the path is absent.
pub fn is_failure(error: &io::Error) -> bool {
    use io::ErrorKind::{InvalidFilename, InvalidInput, IsADirectory, NotADirectory, NotFound};
    #[cfg(unix)]
    if error.raw_os_error() == Some(libc::ELOOP) {
        return false;
    }
    let kind = error.kind();
    !matches!(kind, NotFound | NotADirectory | IsADirectory | InvalidFilename | InvalidInput)
}

fn plain_file(path: &Utf8Path) -> io::Result<Metadata> {
    match path.metadata()? {
        found if found.is_file() => Ok(found),
        found if found.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        _ => Err(io::Error::new(io::ErrorKind::Unsupported, "it is not a plain file")),
    }
}

pub fn digest_with_metadata(path: &Utf8Path) -> io::Result<([u8; 32], Metadata)> {
    let found = plain_file(path)?;
    Ok((blake3::Hasher::new().update_reader(File::open(path)?)?.finalize().into(), found))
}

pub fn read_with_metadata(path: &Utf8Path) -> io::Result<(Vec<u8>, Metadata)> {
    let found = plain_file(path)?;
    let mut bytes = Vec::new();
    bytes.try_reserve_exact((found.len() as usize).saturating_add(1))?;
    // `take` stops `read_to_end` from making another system call for the size.
    File::open(path)?.take(u64::MAX).read_to_end(&mut bytes)?;
    Ok((bytes, found))
}

/// Lists a folder without recording it.
pub fn list(folder: &Utf8Path) -> io::Result<Listing> {
    survey(folder).map(|found| found.listing)
}

/// Like [`list`], but also returns the folder's metadata and whether it has symbolic links.
pub fn survey(folder: &Utf8Path) -> io::Result<Survey> {
    let (mut listing, mut has_links) = (Listing::new(), false);
    let metadata = each_entry(folder, |name, kind| {
        let look_closer = || {
            let path = folder.as_std_path().join(name);
            let is_link = path.is_symlink();
            has_links |= is_link;
            match (path.metadata().map(|found| found.is_dir()), is_link) {
                (Ok(false), _) => Some(EntryKind::File),
                (Ok(true), false) => Some(EntryKind::Folder),
                (Ok(true), true) => Some(EntryKind::FolderLink),
                (Err(error), _) => is_failure(&error).then_some(EntryKind::FolderLink),
            }
        };
        let kind = kind.or_else(look_closer);
        listing.extend(kind.map(|kind| (name.to_string_lossy().into_owned(), kind)));
    })?;
    Ok(Survey { listing, has_links, metadata })
}

/// Visits each name, with its kind if the folder's entry shows that. Returns the folder's metadata,
/// for which the standard library would have to look the path up a second time.
#[cfg(target_os = "linux")]
fn each_entry(
    folder: &Utf8Path,
    mut visit: impl FnMut(&OsStr, Option<EntryKind>),
) -> io::Result<Metadata> {
    use std::os::unix::ffi::OsStrExt;

    use rustix::fs::{FileType, Mode, OFlags, RawDir};

    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
    let folder = File::from(rustix::fs::open(folder.as_str(), flags, Mode::empty())?);
    let metadata = folder.metadata()?;
    let mut buffer = [std::mem::MaybeUninit::uninit(); 1 << 14];
    let mut entries = RawDir::new(&folder, &mut buffer);
    while let Some(entry) = entries.next() {
        let entry = entry?;
        let kind = match entry.file_type() {
            FileType::RegularFile => Some(EntryKind::File),
            FileType::Directory => Some(EntryKind::Folder),
            _ => None,
        };
        match entry.file_name().to_bytes() {
            b"." | b".." => {}
            name => visit(OsStr::from_bytes(name), kind),
        }
    }
    Ok(metadata)
}

#[cfg(not(target_os = "linux"))]
fn each_entry(
    folder: &Utf8Path,
    mut visit: impl FnMut(&OsStr, Option<EntryKind>),
) -> io::Result<Metadata> {
    let metadata = folder.metadata()?;
    if !metadata.is_dir() {
        return Err(io::ErrorKind::NotADirectory.into());
    }
    for entry in folder.read_dir()? {
        let entry = entry?;
        let kind = match entry.file_type() {
            Ok(kind) if kind.is_file() => Some(EntryKind::File),
            Ok(kind) if kind.is_dir() => Some(EntryKind::Folder),
            _ => None,
        };
        visit(&entry.file_name(), kind);
    }
    Ok(metadata)
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_listing_has_what_a_label_can_name() {
        let folder = tempfile::tempdir().unwrap();
        let root = Utf8Path::from_path(folder.path()).unwrap();
        fs::create_dir(root.join("folder")).unwrap();
        fs::write(root.join("file"), "").unwrap();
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
        assert!(!is_failure(&list(&root.join("file")).unwrap_err()));
    }

    #[test]
    fn a_large_folder_is_listed_whole() {
        let folder = tempfile::tempdir().unwrap();
        let root = Utf8Path::from_path(folder.path()).unwrap();
        (0..500).for_each(|number| fs::write(root.join(format!("{number:0100}")), "").unwrap());
        assert_eq!(list(root).unwrap().len(), 500);
    }
}
