//! Tells the folders that a build has made from folders of sources that look like them.
//!
//! A conversion must not change because somebody has built in the workspace. But test data can hold
//! a `CMakeCache.txt` too, so the name of a file proves nothing.

use camino::Utf8Path;
use unbazel_ir::{RelPath, trace};

use super::RepoFiles;
use crate::disk::{EntryKind, Listing};
use crate::marks::{CARGO_FILES, CARGO_LOCK, CMAKE_CACHE, CMAKE_STATE};

impl RepoFiles {
    pub(super) fn is_build_folder(&self, folder: &RelPath) -> bool {
        let Some(listing) = self.survey(folder) else { return false };
        let is_built =
            self.is_cmake_tree(folder, &listing) || self.is_cargo_target(folder, &listing);
        is_built && self.build_file(folder).is_none()
    }

    /// CMake records in its cache which folder it made. A tree of our own output counts even if it
    /// has been moved, as it is when the workspace is mounted in a container.
    fn is_cmake_tree(&self, folder: &RelPath, listing: &Listing) -> bool {
        let names_its_folder = || {
            let read = || self.read(&folder.child(CMAKE_CACHE)).ok();
            let cache = String::from_utf8_lossy(&trace::apart(read)?).into_owned();
            let key = "CMAKE_CACHEFILE_DIR:INTERNAL=";
            let made = cache.lines().find_map(|line| line.strip_prefix(key))?;
            let made = Utf8Path::new(made).canonicalize().ok()?;
            Some(made == self.disk_path(folder)?.canonicalize().ok()?)
        };
        listing.get(CMAKE_CACHE) == Some(&EntryKind::File)
            && (CMAKE_STATE.iter().any(|name| listing.contains_key(*name))
                || names_its_folder() == Some(true))
    }

    fn is_cargo_target(&self, folder: &RelPath, listing: &Listing) -> bool {
        let is_ours = || {
            let manifest = folder.parent().unwrap_or_default().child("Cargo.toml");
            folder.file_name() == "target" && self.hidden.contains(&manifest)
        };
        let is_profile = |(name, kind): (&String, &EntryKind)| {
            let inside = || self.survey(&folder.child(name));
            *kind == EntryKind::Folder && inside().is_some_and(|it| it.contains_key(CARGO_LOCK))
        };
        CARGO_FILES.iter().any(|name| listing.contains_key(*name))
            && (is_ours() || listing.iter().any(is_profile))
    }

    /// Whether `link` is one of those, such as `bazel-bin`, that Bazel makes to its output base.
    pub(super) fn is_convenience_link(&self, link: &RelPath) -> bool {
        let leads_to_sources = || {
            let real = |path: &str| self.disk_path(path)?.canonicalize().ok();
            let is_relative = self.disk_path(link)?.read_link().ok()?.is_relative();
            Some(is_relative && real(link)? != real("")?)
        };
        link.starts_with("bazel-") && !link.contains('/') && leads_to_sources() != Some(true)
    }
}
