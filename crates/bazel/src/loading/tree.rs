//! A repository's files as Bazel sees them: without what is ignored, and without our own output.

use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use unbazel_ir::{Diagnostic, Gap, RelPath, Repo, Subject};

use crate::files::{EntryKind, Listing};
use crate::repos::{RepoFile, Tree};
use crate::{Problem, Workspace, preludes};

const BUILD_FILES: [&str; 2] = ["BUILD.bazel", "BUILD"];
/// Files by which CMake's and Cargo's build trees can be told.
const BUILD_TREE_MARKS: [&str; 2] = ["CMakeCache.txt", ".rustc_info.json"];

pub(crate) struct RepoFiles {
    pub repo: Repo,
    pub tree: Tree,
    /// Why the real repository is out of reach, if this is a stand-in. It is the cause for
    /// whatever the stand-in lacks.
    pub stands_in: Option<Arc<Gap>>,
    /// The folders in `.bazelignore`.
    ignored: Vec<RelPath>,
    pub repo_file: RepoFile,
    /// The folders that `--deleted_packages` makes no packages, whatever files they have.
    deleted: Vec<RelPath>,
}

impl Workspace {
    fn deleted_packages(&self, repo: &Repo) -> Vec<RelPath> {
        let lists = self.option_values("deleted_packages");
        let names = lists
            .iter()
            .flat_map(|list| list.split(','))
            .filter(|name| repo.is_main() && !name.is_empty());
        names.filter_map(|name| RelPath::new(name.trim_start_matches('/'))).collect()
    }

    /// Fetches the repository if need be.
    pub(crate) fn repo_files(&self, repo: &Repo) -> Result<Arc<RepoFiles>, Problem> {
        if let Some(known) = self.loader.trees.read().get(repo) {
            return Ok(known.clone());
        }
        let real = self.previewed_tree(repo).map_or_else(|| self.repositories.tree(self, repo), Ok);
        let (tree, stands_in) = match real {
            Err(Problem::Gap(gap)) => {
                let prelude = self.stand_in(repo, &gap).ok_or_else(|| gap.clone())?;
                (Tree::Prelude(prelude), Some(gap.about(Subject::Repository(repo.clone()))))
            }
            real => (real?, None),
        };
        let mut files = RepoFiles {
            repo: repo.clone(),
            tree,
            stands_in,
            ignored: Vec::new(),
            repo_file: RepoFile::default(),
            deleted: self.deleted_packages(repo),
        };
        if let Ok(text) = files.read(self, &RelPath::default().child("REPO.bazel")) {
            files.repo_file = RepoFile::parse(self, repo, &text)?;
        }
        let text = files.read(self, &RelPath::default().child(".bazelignore")).unwrap_or_default();
        files.ignored = String::from_utf8_lossy(&text)
            .lines()
            .map(|line| line.trim_start_matches('\u{feff}').trim())
            .filter(|line| !line.starts_with('#'))
            .filter_map(RelPath::new)
            .filter(|folder| !folder.is_empty())
            .collect();
        Ok(self.loader.trees.write().entry(repo.clone()).or_insert(Arc::new(files)).clone())
    }
}

impl RepoFiles {
    pub fn is_prelude(&self) -> bool {
        matches!(self.tree, Tree::Prelude(_))
    }

    /// Whether this is an overlay without its archive, so that any file may turn out to exist.
    pub fn is_overlay(&self) -> bool {
        matches!(self.tree, Tree::Overlay(_))
    }

    fn disk_path(&self, path: &RelPath) -> Option<Utf8PathBuf> {
        match &self.tree {
            Tree::Folder(root) | Tree::Overlay(root) if path.is_empty() => Some(root.clone()),
            Tree::Folder(root) | Tree::Overlay(root) => Some(root.join(path.as_str())),
            Tree::Prelude(_) => None,
        }
    }

    fn embedded(&self, path: &RelPath) -> Option<(&'static include_dir::Dir<'static>, String)> {
        let Tree::Prelude(name) = self.tree else { return None };
        Some((preludes::root(name)?, RelPath::default().child(name).child(path).to_string()))
    }

    pub fn read(&self, workspace: &Workspace, path: &RelPath) -> Result<Vec<u8>, Diagnostic> {
        let unreadable =
            |cause: String| Diagnostic::error("io", format!("cannot read {path}: {cause}"));
        if let Some((root, path)) = self.embedded(path) {
            let file = root.get_file(path).ok_or_else(|| unreadable("no such file".to_owned()))?;
            return Ok(file.contents().to_vec());
        }
        workspace
            .files
            .read(&self.disk_path(path).unwrap_or_default())
            .map_err(|error| unreadable(error.to_string()))
    }

    /// Everything in a folder, whether Bazel sees it or not.
    fn list(&self, workspace: &Workspace, folder: &RelPath) -> Option<Arc<Listing>> {
        let Some((root, path)) = self.embedded(folder) else {
            return workspace.files.list(&self.disk_path(folder)?);
        };
        let entries = if folder.is_empty() { root } else { root.get_dir(path)? }.entries().iter();
        let entries = entries.filter_map(|entry| {
            let kind = if entry.as_dir().is_some() { EntryKind::Folder } else { EntryKind::File };
            Some((entry.path().file_name()?.to_str()?.to_owned(), kind))
        });
        Some(Arc::new(entries.collect()))
    }

    pub fn kind(&self, workspace: &Workspace, path: &RelPath) -> Option<EntryKind> {
        match path.parent() {
            Some(folder) => self.list(workspace, &folder)?.get(path.file_name()).copied(),
            None => Some(EntryKind::Folder),
        }
    }

    /// The name of the BUILD file that makes `folder` a package.
    pub fn build_file(&self, workspace: &Workspace, folder: &RelPath) -> Option<&'static str> {
        let listing = self
            .list(workspace, folder)
            .filter(|_| !self.is_ignored(folder) && !self.deleted.contains(folder))?;
        BUILD_FILES.into_iter().find(|name| listing.get(*name) == Some(&EntryKind::File))
    }

    pub fn is_ignored(&self, path: &RelPath) -> bool {
        let covers = |pattern: &String| {
            let pattern: Vec<&str> = pattern.split('/').chain(["**"]).collect();
            super::glob::matches_path(&pattern, &path.segments().collect::<Vec<_>>())
        };
        self.ignored.iter().any(|folder| path.below(folder).is_some())
            || self.repo_file.ignored.iter().any(covers)
    }

    /// The entries of `folder` that globs and recursive patterns see, sorted.
    pub fn entries(&self, workspace: &Workspace, folder: &RelPath) -> Vec<(RelPath, EntryKind)> {
        let listing = self.list(workspace, folder).unwrap_or_default();
        let entries = listing.iter().map(|(name, kind)| (folder.child(name), *kind));
        entries.filter(|(path, kind)| self.is_seen(workspace, path, *kind)).collect()
    }

    fn is_seen(&self, workspace: &Workspace, path: &RelPath, kind: EntryKind) -> bool {
        if self.repo.is_main() && workspace.options.hidden.contains(path) {
            return false;
        }
        if kind == EntryKind::File {
            return !workspace.repositories.is_local_overlay(&self.repo, path);
        }
        let is_convenience_link =
            kind == EntryKind::FolderLink && path.starts_with("bazel-") && !path.contains('/');
        let is_build_tree = || {
            let listing = self.list(workspace, path).unwrap_or_default();
            BUILD_TREE_MARKS.iter().any(|mark| listing.contains_key(*mark))
                && self.build_file(workspace, path).is_none()
        };
        !(matches!(path.file_name(), ".git" | ".unbazel")
            || is_convenience_link
            || self.is_ignored(path)
            || (self.repo.is_main() && workspace.repositories.is_other_repository(path))
            || is_build_tree())
    }

    /// Whether following the link `path` would lead back to a folder on the way to it.
    pub fn is_loop(&self, path: &RelPath) -> bool {
        let real =
            |path: &RelPath| self.disk_path(path).as_deref().map(Utf8Path::canonicalize)?.ok();
        let Some(target) = real(path) else { return false };
        std::iter::successors(path.parent(), RelPath::parent)
            .filter_map(|above| real(&above))
            .any(|above| above.starts_with(&target))
    }
}
