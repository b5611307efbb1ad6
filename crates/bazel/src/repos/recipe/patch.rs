//! Patches. The generated build gets only what any tool would apply as we did.

use anyhow::anyhow;
use camino::Utf8Path;
use serde::{Deserialize, Serialize};
use unbazel_fetch::apply_patch;
use unbazel_ir::{Contents, RelPath, Step};

use super::{Place, Recipe};
use crate::repos::is_bazel_file;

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
        if self.lacks_archive {
            self.steps.push(step(whole));
            return Ok(());
        }
        let sections = self.journal.perform(("patch", blake3::hash(&diff), strip), |folder| {
            let patched = apply_patch(folder, &diff, strip)
                .map_err(|error| anyhow!("cannot apply {name}: {error}"))?;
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
