//! Folders that hold only what a command has declared, as Bazel's sandbox does. A file that no target
//! declares can then never hide a header or a library.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use crate::fresh::refresh;
use crate::system::{empty_folder, symlink};

/// Files by their paths in an execution root, and where each really is.
pub(crate) struct Sandbox(BTreeMap<PathBuf, PathBuf>);

impl Sandbox {
    /// Of two files with one path, the first counts.
    pub fn new<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let mut links: BTreeMap<PathBuf, PathBuf> = BTreeMap::new();
        for (name, file) in files {
            links.entry(name.into()).or_insert_with(|| file.into());
        }
        // A link below a linked folder would be made in the real folder.
        let mut last = None::<PathBuf>;
        links.retain(|name, _| {
            let is_below = last.as_ref().is_some_and(|folder| name.starts_with(folder));
            if !is_below {
                last = Some(name.clone());
            }
            !is_below
        });
        Self(links)
    }

    pub fn files(&self) -> impl Iterator<Item = (&Path, &Path)> {
        self.0.iter().map(|(name, file)| (name.as_path(), file.as_path()))
    }

    /// A text that changes when a file is added, removed or replaced by another.
    pub fn digest(&self) -> String {
        let mut hasher = DefaultHasher::new();
        self.0.hash(&mut hasher);
        format!("{:016x}", hasher.finish())
    }

    /// Makes `root` hold a link to each file, and nothing else.
    pub fn lay_out(&self, root: &Path) {
        refresh(&root.with_extension("stamp"), &self.digest(), Vec::new, || {
            empty_folder(root);
            self.files().for_each(|(name, file)| symlink(file, &root.join(name)));
        });
    }
}
