//! Applies patches. The generated build gets a diff only if any tool would apply it as we did, and
//! otherwise gets the patched files.

use anyhow::{Result, anyhow};
use camino::Utf8Path;
use serde::{Deserialize, Serialize};
use unbazel_fetch::{Folder, Patched, apply_patch, patched_files};
use unbazel_ir::{Contents, RelPath, Step};

use super::{Location, Recipe};
use crate::paths::is_bazel_file;

/// A copy of [`Patched`] that the journal can store.
#[derive(Serialize, Deserialize)]
struct Section {
    bytes: std::ops::Range<usize>,
    written: Option<String>,
    removed: Option<String>,
    exact: bool,
}

impl Section {
    fn new(Patched { bytes, written, removed, exact }: Patched) -> Self {
        Self { bytes, written, removed, exact }
    }

    fn paths(&self) -> impl Iterator<Item = &String> {
        self.removed.iter().chain(&self.written)
    }
}

impl Recipe {
    pub fn patch(&mut self, file: &Utf8Path, strip: usize) -> Result<()> {
        let diff = self.read(file)?;
        let (name, whole) = match self.location(file) {
            Location::Other(file) if file.repo.is_main() => {
                (file.path.to_string(), Contents::File(file.path))
            }
            _ => (file.file_name().unwrap_or_default().to_owned(), Contents::Inline(diff.clone())),
        };
        let step = |diff| Step::Patch { diff, strip, folder: RelPath::default() };
        let files = patched_files(&diff, strip).unwrap_or_default();
        if self.lacks_archive {
            let unread = files.iter().find(|path| is_bazel_file(path));
            if let Some(path) = unread.filter(|_| !self.is_trial()) {
                return Err(self.gap(format!("{name} changes {path}, and the archive is left out")));
            }
            self.steps.push(step(whole));
            return Ok(());
        }
        for path in &files {
            self.check_readable(&self.root().join(path))?;
        }
        let apply = |folder: &Folder| match apply_patch(folder, &diff, strip) {
            Ok(patched) => Ok(Vec::from_iter(patched.into_iter().map(Section::new))),
            Err(error) if error.is_fault() => Err(error.into()),
            Err(error) => Err(anyhow!("cannot apply {name}: {error}")),
        };
        let sections = self.journal.perform(("patch", blake3::hash(&diff), strip), apply)?;

        // The build has none of the files that only Bazel reads, and so cannot patch them.
        let is_kept = |it: &&Section| it.exact && !it.paths().any(|path| is_bazel_file(path));
        let (mut kept, mut others): (Vec<_>, Vec<_>) = sections.iter().partition(is_kept);
        let rewritten = |path: &String| others.iter().any(|it| it.written.as_ref() == Some(path));
        if kept.iter().flat_map(|section| section.paths()).any(rewritten) {
            (kept, others) = (Vec::new(), sections.iter().collect());
        }
        if !kept.is_empty() {
            let parts = kept.iter().flat_map(|section| &diff[section.bytes.clone()]).copied();
            let diff = if others.is_empty() { whole } else { Contents::Inline(parts.collect()) };
            self.steps.push(step(diff));
        }
        for path in others.into_iter().flat_map(Section::paths) {
            let (file, path) = (self.root().join(path), RelPath::default().child(path));
            if self.exists(&file)? {
                self.keep_copy(&file, path)?;
            } else if !is_bazel_file(&path) {
                self.steps.push(Step::Delete { path });
            }
        }
        Ok(())
    }
}
