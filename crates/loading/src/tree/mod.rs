//! A repository's files as Bazel sees them: without what is ignored, and without our own output.

mod build_folders;
mod glob;

use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use unbazel_ir::{Code, Diagnostic, FastSet, Gap, Label, PackageId, RelPath, Repo};

use crate::disk::{EntryKind, Listing};
use crate::files::{Concern, Files};
use crate::marks::BUILD_FILES;
use crate::preludes;

pub(crate) use self::glob::{Globber, Want};

/// Where the files of a repository are.
#[derive(Clone)]
pub enum Tree {
    Folder(Utf8PathBuf),
    Prelude(&'static str),
    /// An overlay without its archive.
    Overlay(Utf8PathBuf),
}

/// What the REPO.bazel file of a repository says.
#[derive(Default)]
pub struct RepoFile {
    /// The glob patterns of `ignore_directories()`.
    pub ignored: Vec<String>,
    pub default_visibility: Vec<Label>,
    pub default_testonly: bool,
    pub features: Vec<String>,
}

pub struct RepoFiles {
    pub repo: Repo,
    pub tree: Tree,
    /// Why the real repository is unavailable, if this is a stub. Whatever the stub lacks is
    /// reported as this gap.
    pub stub_cause: Option<Arc<Gap>>,
    /// The folders in `.bazelignore`.
    pub(crate) ignored: Vec<RelPath>,
    pub repo_file: RepoFile,
    /// The folders that are not packages because of `--deleted_packages`.
    pub(crate) deleted: Vec<RelPath>,
    /// Our own files and folders.
    pub(crate) hidden: FastSet<RelPath>,
    pub(crate) is_foreign: IsForeign,
    pub(crate) disk: Arc<Files>,
}

/// Says whether an entry lies in the repository's folder and yet is not part of it.
type IsForeign = Box<dyn Fn(&RelPath, EntryKind) -> bool + Send + Sync>;

impl RepoFiles {
    pub fn is_prelude(&self) -> bool {
        matches!(self.tree, Tree::Prelude(_))
    }

    /// Whether this is an overlay without its archive, so that any file may turn out to exist.
    pub fn is_overlay(&self) -> bool {
        matches!(self.tree, Tree::Overlay(_))
    }

    fn disk_path(&self, path: &str) -> Option<Utf8PathBuf> {
        let (Tree::Folder(root) | Tree::Overlay(root)) = &self.tree else { return None };
        let mut whole = Utf8PathBuf::with_capacity(root.as_str().len() + 1 + path.len());
        whole.extend([root.as_str(), path].into_iter().filter(|part| !part.is_empty()));
        Some(whole)
    }

    fn embedded(&self, path: &str) -> Option<(&'static include_dir::Dir<'static>, String)> {
        let Tree::Prelude(name) = self.tree else { return None };
        Some((preludes::root(name)?, RelPath::default().child(name).child(path).to_string()))
    }

    pub fn read(&self, path: &RelPath) -> Result<Vec<u8>, Diagnostic> {
        let unreadable =
            |cause: String| Diagnostic::error(Code::Io, format!("cannot read {path}: {cause}"));
        if let Some((root, path)) = self.embedded(path) {
            let file = root.get_file(path).ok_or_else(|| unreadable("no such file".to_owned()))?;
            return Ok(file.contents().to_vec());
        }
        let path = self.disk_path(path).unwrap_or_default();
        self.disk.read(&path).map_err(|error| unreadable(error.to_string()))
    }

    /// Everything in a folder, whether Bazel sees it or not.
    fn list(&self, folder: &str, concern: Concern) -> Option<Arc<Listing>> {
        let Some((root, path)) = self.embedded(folder) else {
            return self.disk.list_for(&self.disk_path(folder)?, concern);
        };
        let entries = if folder.is_empty() { root } else { root.get_dir(path)? }.entries().iter();
        let entries = entries.filter_map(|entry| {
            let kind = if entry.as_dir().is_some() { EntryKind::Folder } else { EntryKind::File };
            Some((entry.path().file_name()?.to_str()?.to_owned(), kind))
        });
        Some(Arc::new(entries.collect()))
    }

    /// Like `list`, for callers that depend only on subfolders and the files that mark it.
    fn survey(&self, folder: &str) -> Option<Arc<Listing>> {
        self.list(folder, Concern::Structure)
    }

    pub fn kind(&self, path: &RelPath) -> Option<EntryKind> {
        if path.is_empty() {
            return Some(EntryKind::Folder);
        }
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        self.list(folder, Concern::Entry(name))?.get(name).copied()
    }

    /// The name of the BUILD file that makes `folder` a package.
    pub fn build_file(&self, folder: &RelPath) -> Option<&'static str> {
        if self.is_ignored(folder) || self.deleted.contains(folder) {
            return None;
        }
        let listing = self.survey(folder)?;
        BUILD_FILES.into_iter().find(|name| listing.get(*name) == Some(&EntryKind::File))
    }

    /// Bazel's complaint about a label whose name leads into another package.
    pub fn crosses_package(&self, label: &Label) -> Option<String> {
        let (folders, _) = label.name.rsplit_once('/')?;
        let own = &label.package.path;
        let above = std::iter::successors(Some(own.child(folders)), RelPath::parent);
        let mut inside = above.take_while(|folder| folder.len() > own.len());
        let path = inside.find(|folder| self.build_file(folder).is_some())?;
        let name = label.path().below(&path)?.to_owned();
        let other = PackageId { repo: label.repo().clone(), path };
        Some(format!(
            "{label} is invalid, because {other} is a subpackage; write {}",
            other.label(&name)
        ))
    }

    pub fn is_ignored(&self, path: &RelPath) -> bool {
        let covers = |pattern: &String| {
            let pattern: Vec<&str> = pattern.split('/').chain(["**"]).collect();
            glob::matches_path(&pattern, &path.segments().collect::<Vec<_>>())
        };
        self.ignored.iter().any(|folder| path.below(folder).is_some())
            || self.repo_file.ignored.iter().any(covers)
    }

    /// The entries of `folder` that globs and recursive patterns see, sorted.
    pub fn entries(&self, folder: &RelPath) -> Vec<(RelPath, EntryKind)> {
        self.entries_where(folder, |_, _| true)
    }

    /// Those of the [`entries`](Self::entries) whose names and kinds are `wanted`.
    pub fn entries_where(
        &self,
        folder: &RelPath,
        wanted: impl Fn(&str, EntryKind) -> bool,
    ) -> Vec<(RelPath, EntryKind)> {
        let Some(listing) = self.list(folder, Concern::All) else { return Vec::new() };
        let entries = listing.iter().filter(|(name, kind)| wanted(name, **kind));
        let entries = entries.map(|(name, kind)| (folder.child(name), *kind));
        entries.filter(|(path, kind)| self.is_seen(path, *kind)).collect()
    }

    fn is_seen(&self, path: &RelPath, kind: EntryKind) -> bool {
        if self.hidden.contains(path) || (self.is_foreign)(path, kind) {
            return false;
        }
        if kind == EntryKind::File {
            return true;
        }
        // The cache of any workspace is ours, but its other records may be somebody's test data.
        let is_ours =
            path.ends_with(".unbazel/cache") || (self.repo.is_main() && **path == *".unbazel");
        !(path.file_name() == ".git"
            || is_ours
            || (kind == EntryKind::FolderLink && self.is_convenience_link(path))
            || self.is_ignored(path)
            || self.is_build_folder(path))
    }

    /// Whether the listing has changed the name of `path`, because that is not UTF-8.
    pub fn is_misspelt(&self, path: &RelPath) -> bool {
        path.contains(char::REPLACEMENT_CHARACTER)
            && self.disk_path(path).is_some_and(|on_disk| !on_disk.exists())
    }

    /// Whether following the link `path` would lead back to one of its own ancestors.
    pub fn is_loop(&self, path: &RelPath) -> bool {
        let real =
            |path: &RelPath| self.disk_path(path).as_deref().map(Utf8Path::canonicalize)?.ok();
        let Some(target) = real(path) else { return false };
        let ancestors = std::iter::successors(path.parent(), RelPath::parent);
        ancestors.filter_map(|above| real(&above)).any(|above| above.starts_with(&target))
    }
}
