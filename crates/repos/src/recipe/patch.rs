//! Patches. The generated build gets only what any tool would apply as we did.

use anyhow::anyhow;
use camino::Utf8Path;
use serde::{Deserialize, Serialize};
use unbazel_fetch::{apply_patch, patched_files};
use unbazel_ir::{Contents, RelPath, Step};

use super::{Place, Recipe};
use crate::paths::is_bazel_file;

/// [`unbazel_fetch::Patched`], for the journal.
#[derive(Serialize, Deserialize)]
struct Section {
    bytes: std::ops::Range<usize>,
    written: Option<String>,
    removed: Option<String>,
    exact: bool,
}

impl Recipe {
    pub fn patch(&mut self, file: &Utf8Path, strip: usize) -> anyhow::Result<()> {
        let diff = self.read(file)?;
        let (name, whole) = match self.place(file) {
            Place::Other(file) if file.repo.is_main() => {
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
        let sections = self.journal.perform(("patch", blake3::hash(&diff), strip), |folder| {
            let patched =
                apply_patch(folder, &diff, strip).map_err(|error| match error.is_fault() {
                    true => error.into(),
                    false => anyhow!("cannot apply {name}: {error}"),
                })?;
            let section = |p: unbazel_fetch::Patched| Section {
                bytes: p.bytes,
                written: p.written,
                removed: p.removed,
                exact: p.exact,
            };
            Ok(patched.into_iter().map(section).collect::<Vec<_>>())
        })?;

        // The build has none of the files that only Bazel reads, and so cannot patch them.
        let (kept, others): (Vec<_>, Vec<_>) = sections.iter().partition(|section| {
            section.exact
                && !section.written.iter().chain(&section.removed).any(|path| is_bazel_file(path))
        });
        let rewritten =
            |path: &String| others.iter().any(|other| other.written.as_ref() == Some(path));
        let clashes = kept
            .iter()
            .any(|section| section.written.iter().chain(&section.removed).any(rewritten));
        let (kept, others) =
            if clashes { (Vec::new(), sections.iter().collect()) } else { (kept, others) };
        if !kept.is_empty() {
            let parts =
                || kept.iter().flat_map(|section| &diff[section.bytes.clone()]).copied().collect();
            self.steps.push(step(if others.is_empty() {
                whole
            } else {
                Contents::Inline(parts())
            }));
        }
        for path in others.iter().flat_map(|section| section.removed.iter().chain(&section.written))
        {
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
