//! Opens a workspace as it was in an earlier run, so that two revisions of a slice can be compared.

use std::collections::BTreeSet;

use camino::Utf8Path;
use unbazel_analysis::{Borders, Slice};
use unbazel_ir::PackageId;
use unbazel_loading::{EntryKind, Listing, Readers, marks_folder};

use crate::workspace::Workspace;

impl Workspace {
    /// Makes the workspace read `text` in place of a file. Call it before any package is loaded.
    pub fn rewind_file(&self, path: &Utf8Path, text: &str) {
        self.loader.files.rewind_file(path, text);
    }

    pub fn rewind_folder(&self, path: &Utf8Path, listing: Listing) {
        self.loader.files.rewind_folder(path, listing);
    }

    /// Whether a folder differs from an earlier listing only in files that package discovery
    /// ignores.
    pub fn has_same_packages(&self, path: &Utf8Path, then: &Listing) -> bool {
        let matters =
            |(name, kind): &(&String, &EntryKind)| **kind != EntryKind::File || marks_folder(name);
        let now = Readers::NOBODY.charge(|| self.loader.files.list(path));
        now.is_some_and(|now| now.iter().filter(matters).eq(then.iter().filter(matters)))
    }

    /// The slice around the packages that have `changed` since `old`. `None` if it would be too
    /// large, or would not show all that follows from the change.
    pub fn slice(
        &self,
        old: &Self,
        borders: &Borders,
        changed: BTreeSet<PackageId>,
    ) -> Option<Slice> {
        borders.slice(changed, [&|id| old.package(id).ok(), &|id| self.package(id).ok()])
    }
}
