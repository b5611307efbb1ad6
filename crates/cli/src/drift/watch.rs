//! A *watch* is one file or folder that a run depended on, with what it takes to see it change.
//!
//! As in git's index, a *stamp* (a hash of the metadata) saves reading the contents. A stamp is
//! kept only if any later change must alter it, which is not so within one tick of the file
//! system's clock.

use std::borrow::Cow;
use std::fs::Metadata;
use std::time::{Duration, SystemTime};

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use unbazel_bazel::{EntryKind, Listing};
use unbazel_ir::{OutputFile, fingerprint};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Role {
    Input,
    Folder,
    /// A file that unbazel wrote. Its permissions count too, and it must not be a link.
    Output,
    /// A path in `unbazel.toml`. Only where it leads counts, since a run reads and writes there.
    Destination,
}

/// The digest of what cannot be read, which must not pass for that of an absent file.
const UNREADABLE: u64 = 0;

#[derive(Clone, Serialize, Deserialize)]
pub struct Watch<'a> {
    /// The path from the workspace root if it lies below that, and otherwise the absolute one.
    #[serde(borrow)]
    pub path: Cow<'a, str>,
    pub role: Role,
    /// The digest of the contents, or `None` if nothing was at the path.
    pub digest: Option<u64>,
    pub stamp: Option<u64>,
    /// This is stored in a separate file, since a run that finds no change does not need it.
    #[serde(skip)]
    pub past: Past<'a>,
}

/// What a revision needs to know of a path, beyond whether it has changed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Past<'a> {
    /// A folder's [`listing_text`].
    #[serde(borrow)]
    pub listing: Cow<'a, str>,
    /// The [`generated_digest`] of a file that the manifest lists.
    pub generated: Option<u64>,
}

impl<'a> Watch<'a> {
    /// A watch that has found nothing. `path` is absolute, or from the root.
    pub fn new(root: &Utf8Path, path: &'a str, role: Role) -> Self {
        let below = path.strip_prefix(root.as_str()).and_then(|rest| match rest {
            "" => Some(rest),
            _ => rest.strip_prefix(std::path::is_separator),
        });
        let path = below.unwrap_or(path);
        let path = if cfg!(windows) { path.replace('\\', "/").into() } else { path.into() };
        Self { path, role, digest: None, stamp: None, past: Past::default() }
    }

    pub fn holds(&self, root: &Utf8Path) -> bool {
        let path = self.absolute_path(root);
        let stamp = || self.role.metadata(&path).as_ref().map(stamp);
        self.stamp.is_some() && self.stamp == stamp() || self.digest_now(root) == self.digest
    }

    /// Reads what is there now.
    pub fn digest_now(&self, root: &Utf8Path) -> Option<u64> {
        let path = self.absolute_path(root);
        match self.role {
            // Its digest is the same in every clone.
            Role::Destination => {
                let [root, path] = [root, &path].map(|it| it.canonicalize_utf8().ok());
                Some(fingerprint(unbazel_sync::relative_path(&root?, &path?)))
            }
            role => role.digest(&path),
        }
    }

    /// The entries that a folder had, if it was there.
    pub fn listing(&self) -> Option<Listing> {
        self.digest.and_then(|_| parse_listing(&self.past.listing))
    }

    /// Notes the entries of a folder.
    pub fn set_listing(&mut self, listing: &Listing) {
        let text = listing_text(listing);
        self.digest = Some(contents_digest(text.as_bytes()));
        self.past.listing = text.into();
    }

    pub fn absolute_path(&self, root: &Utf8Path) -> Utf8PathBuf {
        let mut absolute = Utf8PathBuf::with_capacity(root.as_str().len() + 1 + self.path.len());
        absolute.extend([root.as_str(), &self.path].into_iter().filter(|part| !part.is_empty()));
        absolute
    }
}

/// The index of a watch among those that are sorted by path.
pub fn find(watches: &[Watch], path: &str, role: Role) -> Option<usize> {
    let from = watches.partition_point(|watch| *watch.path < *path);
    (from..watches.len())
        .take_while(|at| watches[*at].path == path)
        .find(|at| watches[*at].role == role)
}

impl Role {
    pub fn metadata(self, path: &Utf8Path) -> Option<Metadata> {
        match self {
            Self::Input | Self::Folder => path.metadata().ok(),
            Self::Output => path.symlink_metadata().ok(),
            Self::Destination => None,
        }
    }

    /// Reads the contents of what is there now.
    pub fn digest(self, path: &Utf8Path) -> Option<u64> {
        let contents = || unbazel_bazel::digest(path).map(|digest| short(&digest));
        let digest = match self {
            Self::Input => contents(),
            Self::Folder => unbazel_bazel::list(path)
                .map(|listing| contents_digest(listing_text(&listing).as_bytes())),
            Self::Output => contents()
                .and_then(|contents| Ok(output_digest(contents, &path.symlink_metadata()?))),
            Self::Destination => return None,
        };
        digest.map_or_else(|error| unbazel_bazel::is_failure(&error).then_some(UNREADABLE), Some)
    }
}

/// A fingerprint of a file as a back end made it, without its marks and what people have added.
pub fn generated_digest(file: &OutputFile) -> u64 {
    let ownership = std::mem::discriminant(&file.ownership);
    fingerprint((&file.contents, ownership, file.executable, &file.package))
}

pub fn output_digest(contents: u64, metadata: &Metadata) -> u64 {
    fingerprint((contents, permissions(metadata)))
}

/// Shortens a BLAKE3 hash to a watch's digest. In hex, that equals [`unbazel_sync::digest`].
pub fn short(digest: &[u8; 32]) -> u64 {
    digest.first_chunk().copied().map_or(0, u64::from_be_bytes)
}

pub fn contents_digest(bytes: &[u8]) -> u64 {
    short(blake3::hash(bytes).as_bytes())
}

const KINDS: [(EntryKind, char); 3] =
    [(EntryKind::File, 'f'), (EntryKind::Folder, 'd'), (EntryKind::FolderLink, 'l')];

/// A folder's listing as text: for each entry, a letter for its kind, its name and a slash.
pub fn listing_text(listing: &Listing) -> String {
    let mut text = String::with_capacity(listing.keys().map(|name| name.len() + 2).sum());
    for (name, kind) in listing {
        text.extend(KINDS.iter().filter(|(known, _)| known == kind).map(|(_, letter)| letter));
        text.extend([name, "/"]);
    }
    text
}

fn parse_listing(text: &str) -> Option<Listing> {
    let entry = |text: &str| {
        KINDS
            .iter()
            .find_map(|(kind, letter)| Some((text.strip_prefix(*letter)?.to_owned(), *kind)))
    };
    text.split_terminator('/').map(entry).collect()
}

/// Two moments of a run, by the clock of the file system.
pub struct Clock {
    before_reading: SystemTime,
    before_stamping: SystemTime,
}

impl Clock {
    /// `touched` is the time of a file that was written just now.
    pub fn new(touched: SystemTime, elapsed: Duration) -> Option<Self> {
        let is_coarse = touched.duration_since(SystemTime::UNIX_EPOCH).ok()?.subsec_nanos() == 0;
        let tick = Duration::from_millis(if is_coarse { 2000 } else { 20 });
        Some(Self {
            before_reading: touched.checked_sub(elapsed + tick)?,
            before_stamping: touched,
        })
    }

    /// Whether it may have changed since the run read it.
    pub fn is_recent(&self, metadata: &Metadata) -> bool {
        changed(metadata).is_none_or(|time| time >= self.before_reading)
    }

    /// A stamp of `metadata` that was taken while reading, unless the file changed around then.
    pub fn stamp_if_old(&self, metadata: &Metadata) -> Option<u64> {
        (!self.is_recent(metadata)).then(|| stamp(metadata))
    }

    /// A stamp, if one is safe to keep. Take `metadata` before reading the contents that it covers.
    pub fn stamp(&self, metadata: &Metadata) -> Option<u64> {
        (changed(metadata)? < self.before_stamping).then(|| stamp(metadata))
    }
}

pub fn stamp(metadata: &Metadata) -> u64 {
    #[cfg(unix)]
    let file = std::os::unix::fs::MetadataExt::ino(metadata);
    #[cfg(not(unix))]
    let file = metadata.created().ok();
    fingerprint((
        file,
        metadata.len(),
        metadata.modified().ok(),
        changed(metadata),
        permissions(metadata),
    ))
}

/// The time of the last status change. Unlike the time of modification, no program can set it back.
#[cfg(unix)]
fn changed(metadata: &Metadata) -> Option<SystemTime> {
    use std::os::unix::fs::MetadataExt;
    let (seconds, nanoseconds) = (metadata.ctime().try_into(), metadata.ctime_nsec().try_into());
    SystemTime::UNIX_EPOCH.checked_add(Duration::new(seconds.ok()?, nanoseconds.ok()?))
}

#[cfg(not(unix))]
fn changed(metadata: &Metadata) -> Option<SystemTime> {
    metadata.modified().ok()
}

#[cfg(unix)]
fn permissions(metadata: &Metadata) -> u32 {
    std::os::unix::fs::MetadataExt::mode(metadata)
}

#[cfg(not(unix))]
fn permissions(metadata: &Metadata) -> u32 {
    u32::from(metadata.is_symlink())
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_digest_of_a_plan_stands_for_ours() {
        assert_eq!(format!("{:016x}", super::contents_digest(b"a")), unbazel_sync::digest(b"a"));
    }
}
