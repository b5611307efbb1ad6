//! Finds the packages that a target pattern covers.

use rayon::prelude::*;
use unbazel_ir::{Diagnostic, PackageId, RelPath, Repo, RepoName};

use super::RepoFiles;
use crate::files::{EntryKind, Readers};
use crate::{Pattern, Problem, Scope, Workspace};

impl Workspace {
    pub(crate) fn repo_of(&self, pattern: &Pattern, from: &Repo) -> Repo {
        self.repositories
            .resolve(from, pattern.repo.as_deref().map_or(RepoName::Current, RepoName::Apparent))
    }

    pub(crate) fn packages_from(
        &self,
        pattern: &Pattern,
        from: &Repo,
    ) -> Result<Vec<PackageId>, Problem> {
        let repo = self.repo_of(pattern, from);
        let id = |path| PackageId { repo: repo.clone(), path };
        if !matches!(pattern.scope, Scope::Recursive) {
            return Ok(vec![id(pattern.package.clone())]);
        }
        let mut folders = below(self, &*self.repo_files(&repo)?, pattern.package.clone());
        if folders.is_empty() {
            let message =
                format!("there is no BUILD file in or below {}", id(pattern.package.clone()));
            return Err(Diagnostic::error("missing-package", message).into());
        }
        folders.par_sort_unstable();
        Ok(folders.into_iter().map(id).collect())
    }
}

pub(crate) fn packages_of(
    workspace: &Workspace,
    pattern: &Pattern,
) -> Result<Vec<PackageId>, Problem> {
    workspace.packages_from(pattern, &Repo::MAIN)
}

fn below(workspace: &Workspace, files: &RepoFiles, folder: RelPath) -> Vec<RelPath> {
    let is_folder = |_: &str, kind| kind != EntryKind::File;
    let mut folders = Readers::NOBODY.charge(|| files.entries_where(workspace, &folder, is_folder));
    folders.retain(|(path, kind)| *kind == EntryKind::Folder || !files.is_loop(path));
    let mut found: Vec<_> =
        folders.into_par_iter().flat_map_iter(|(path, _)| below(workspace, files, path)).collect();
    found.extend(files.build_file(workspace, &folder).map(|_| folder));
    found
}
