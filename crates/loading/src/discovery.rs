//! Finds the packages that a target pattern covers.

use std::sync::Arc;

use rayon::prelude::*;
use unbazel_dialect::{Activity, Problem};
use unbazel_ir::{Code, Diagnostic, PackageId, RelPath, Repo, RepoName, trace};
use unbazel_options::{Pattern, Scope};

use crate::disk::EntryKind;
use crate::loader::Loader;
use crate::tree::RepoFiles;

impl Loader {
    pub fn repo_of(&self, pattern: &Pattern, from: &Repo) -> Repo {
        self.repositories
            .resolve(from, pattern.repo.as_deref().map_or(RepoName::Current, RepoName::Apparent))
    }

    pub fn packages_from(&self, pattern: &Pattern, from: &Repo) -> Result<Vec<PackageId>, Problem> {
        let repo = self.repo_of(pattern, from);
        let id = |path| PackageId { repo: repo.clone(), path };
        if !matches!(pattern.scope, Scope::Recursive) {
            return Ok(vec![id(pattern.package.clone())]);
        }
        let mut folders = below(&*self.repo_files(&repo)?, pattern.package.clone(), 0);
        if folders.is_empty() {
            let top = id(pattern.package.clone());
            let message = match self.repo_files(&repo)?.is_ignored(&top.path) {
                true => format!("{top} is in .bazelignore"),
                false => format!("there is no BUILD file in or below {top}"),
            };
            return Err(Diagnostic::error(Code::MissingPackage, message).into());
        }
        folders.par_sort_unstable();
        Ok(folders.into_iter().map(id).collect())
    }
}

/// The packages in and below `folder`. `links` counts the symbolic links followed to reach it.
fn below(files: &RepoFiles, folder: RelPath, links: usize) -> Vec<RelPath> {
    let is_folder = |_: &str, kind| kind != EntryKind::File;
    // A later run searches again if any folder or BUILD file has come or gone.
    let look = || (files.entries_where(&folder, is_folder), files.build_file(&folder));
    let (mut folders, build_file) = trace::unnoted(look);
    folders.retain(|(path, kind)| *kind == EntryKind::Folder || !files.is_loop(path));
    let enter = |(path, kind): (RelPath, EntryKind)| {
        let is_link = kind == EntryKind::FolderLink;
        // Links below links can multiply without a loop, so that search is timed, on one thread.
        let _activity = (is_link && links == 1).then(|| {
            Activity::brief(Arc::new(format!("the search for packages below the link {path}")))
        });
        below(files, path, links + usize::from(is_link))
    };
    let mut found: Vec<_> = match links {
        0 | 1 => folders.into_par_iter().flat_map_iter(enter).collect(),
        _ => folders.into_iter().flat_map(enter).collect(),
    };
    found.extend(build_file.map(|_| folder));
    found
}
