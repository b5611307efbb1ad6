//! One file or folder that a run rests on, and the quick way to tell that it is unchanged.
//!
//! As in git's index, a stamp of its metadata stands in for its contents. A stamp is kept only if
//! any later change must alter it, which is not so within one tick of the file system's clock.

use std::borrow::Cow;
use std::fs::Metadata;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, SystemTime};

use camino::Utf8Path;
use serde::{Deserialize, Serialize};
use unbazel_bazel::Listing;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Input,
    Folder,
    /// Its permissions count too, and it must not be a link.
    Output,
}

#[derive(Serialize, Deserialize)]
pub struct Watch<'a> {
    /// From the root, if it lies below it.
    #[serde(borrow)]
    pub path: Cow<'a, str>,
    pub role: Role,
    /// `None` for a lookup that found nothing.
    pub digest: Option<u64>,
    pub stamp: Option<u64>,
}

impl Watch<'_> {
    /// A watch that has found nothing.
    pub fn new(root: &Utf8Path, path: &Utf8Path, role: Role) -> Self {
        let path = path.strip_prefix(root).unwrap_or(path).as_str();
        let path = path.replace(std::path::MAIN_SEPARATOR, "/").into();
        Self { path, role, digest: None, stamp: None }
    }

    pub fn holds(&self, root: &Utf8Path) -> bool {
        let path = root.join(&*self.path);
        let stamp = || self.role.metadata(&path).as_ref().map(stamp);
        self.stamp.is_some() && self.stamp == stamp() || self.role.digest(&path) == self.digest
    }
}

impl Role {
    pub fn metadata(self, path: &Utf8Path) -> Option<Metadata> {
        if self == Self::Output { path.symlink_metadata() } else { path.metadata() }.ok()
    }

    /// Reads what is there now.
    pub fn digest(self, path: &Utf8Path) -> Option<u64> {
        let contents = || Some(contents_digest(&unbazel_bazel::read(path).ok()?));
        match self {
            Self::Input => contents(),
            Self::Folder => unbazel_bazel::list(path).as_ref().map(listing_digest),
            Self::Output => Some(hash((contents()?, permissions(&self.metadata(path)?)))),
        }
    }
}

/// Our digest of a file, from the recorder's.
pub fn short(digest: &[u8; 32]) -> u64 {
    digest.first_chunk().copied().map_or(0, u64::from_le_bytes)
}

pub fn contents_digest(bytes: &[u8]) -> u64 {
    short(blake3::hash(bytes).as_bytes())
}

pub fn listing_digest(listing: &Listing) -> u64 {
    hash(listing)
}

/// Stable within one build of unbazel, which is all that the cache needs.
fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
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

    /// Take `metadata` before reading the contents that the stamp is to stand for.
    pub fn stamp(&self, metadata: &Metadata) -> Option<u64> {
        (changed(metadata)? < self.before_stamping).then(|| stamp(metadata))
    }
}

fn stamp(metadata: &Metadata) -> u64 {
    #[cfg(unix)]
    let file = std::os::unix::fs::MetadataExt::ino(metadata);
    #[cfg(not(unix))]
    let file = metadata.created().ok();
    hash((file, metadata.len(), metadata.modified().ok(), changed(metadata), permissions(metadata)))
}

/// Unlike the time of modification, no program can set this one back.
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
