//! Whether this workspace wrote a file.
//!
//! A header shows only that some run of unbazel did, perhaps for a vendored or a neighbouring
//! project. A file is ours if our manifest lists it and no other does. An unlisted file needs
//! other evidence, such as that it is a listed one that was moved or copied with its package.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use camino::Utf8Path;
use unbazel_ir::{Diagnostic, FastMap, OutputFile, Ownership, RelPath};

use crate::crates::{self, Crate};
use crate::manifest::{MANIFEST, Manifest, OutputId, Proof};
use crate::marks::Parts;
use crate::text::{has_digest, is_same, lines};
use crate::{Output, STATE_FOLDER, revise};

/// A folder that has one of these is the root of another project.
const ROOT_FILES: [&str; 6] =
    [STATE_FOLDER, "unbazel.toml", "MODULE.bazel", "REPO.bazel", "WORKSPACE", "WORKSPACE.bazel"];

/// The manifests of the other workspaces in and around the output.
pub(crate) struct Neighbours<'a> {
    workspace: &'a Utf8Path,
    /// The files that each folder's manifest lists, from that folder.
    listed: Mutex<FastMap<String, Arc<BTreeSet<RelPath>>>>,
}

impl<'a> Neighbours<'a> {
    pub fn new(workspace: &'a Utf8Path) -> Self {
        Self { workspace, listed: Mutex::default() }
    }

    /// The root of another workspace that lists `path`. Both are from our root.
    pub fn owner_of<'p>(&self, path: &'p str) -> Result<Option<&'p str>, Diagnostic> {
        for folder in folders_above(path) {
            let below = RelPath::default().child(&path[folder.len() + 1..]);
            if self.listed_in(folder)?.contains(&below) {
                return Ok(Some(folder));
            }
        }
        Ok(None)
    }

    fn listed_in(&self, folder: &str) -> Result<Arc<BTreeSet<RelPath>>, Diagnostic> {
        let listed = || self.listed.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(files) = listed().get(folder) {
            return Ok(files.clone());
        }
        let files = crate::written_files(&self.workspace.join(folder)).map_err(|mut error| {
            error.message = format!("in {folder}, {}", error.message);
            error.with_help("unbazel reads it to tell that project's files from ours".to_owned())
        })?;
        Ok(listed().entry(folder.to_owned()).or_insert(files.into()).clone())
    }
}

/// Judges the files of one output that the manifest does not list.
pub(crate) struct Unlisted<'a> {
    workspace: &'a Utf8Path,
    manifest: &'a Manifest,
    id: &'a OutputId,
    output: &'a Output<'a>,
    /// Whether an earlier run wrote this output, and the manifest has since been deleted.
    is_manifest_lost: bool,
    evidence: OnceLock<Result<Evidence, Diagnostic>>,
}

/// What the listed files of a back end say about unlisted ones.
#[derive(Default)]
struct Evidence {
    /// The digests in the end marks of the listed files. A copy of such a file has the same one.
    digests: BTreeSet<String>,
    /// The names of listed marked files that are neither on disk nor generated at their old path.
    moved_names: BTreeSet<String>,
    /// The proofs of Cargo manifests, by label and by name, since a person may have changed either.
    crates: BTreeMap<String, Proof>,
    /// The proofs of all other files, by their path in an output folder.
    others: BTreeMap<RelPath, Proof>,
}

impl<'a> Unlisted<'a> {
    /// `was_written` says whether the workspace is known to have written this output before.
    pub fn new(
        workspace: &'a Utf8Path,
        manifest: &'a Manifest,
        id: &'a OutputId,
        output: &'a Output<'a>,
        was_written: bool,
    ) -> Self {
        let is_manifest_lost = was_written && !workspace.join(MANIFEST).exists();
        Self { workspace, manifest, id, output, is_manifest_lost, evidence: OnceLock::new() }
    }

    /// What we last wrote in the file `found`, which lies where `file` belongs. `None` if it is not ours.
    pub fn proof(
        &self,
        path: &RelPath,
        file: &OutputFile,
        found: &[u8],
    ) -> Result<Option<Proof>, Diagnostic> {
        let (now, parts) = (revise::proof(file), Parts::of(found));
        let has_marks = matches!(file.ownership, Ownership::Marked(_) | Ownership::Toml);
        if has_marks && parts.is_none() {
            return Ok(None);
        }
        // Taking over a file that is just as we would leave it changes nothing.
        let revision = revise::revise(file, found, &now);
        if revision.conflict.is_none() && is_same(found, &revision.contents)
            || found == revision.contents
        {
            return Ok(Some(now));
        }
        let shown = self.id.path(path);
        let is_root = |folder: &str| {
            ROOT_FILES.iter().any(|name| self.workspace.join(folder).join(name).exists())
        };
        if folders_above(&shown).filter(|folder| !folder.ends_with("..")).any(is_root) {
            return Ok(None);
        }
        if self.is_manifest_lost {
            // Another project's file says that it translates another package.
            fn package(text: &[u8]) -> Option<&[u8]> {
                let line = lines(text).find(|line| line.starts_with(b"# Translated from "))?;
                line.trim_ascii().split(|byte| *byte == b':').next()
            }
            let is_same_package =
                package(&file.contents).is_none_or(|ours| package(found) == Some(ours));
            return Ok((has_marks && is_same_package).then_some(now));
        }
        let evidence =
            self.evidence.get_or_init(|| self.gather()).as_ref().map_err(Clone::clone)?;
        let at_path = evidence.others.get(path);
        Ok(match now {
            Proof::Marks => {
                let is_copy =
                    parts.and_then(|it| it.digest).is_some_and(|it| evidence.digests.contains(it));
                (is_copy || evidence.moved_names.contains(path.file_name())).then_some(now)
            }
            Proof::Generated(_) => {
                let names = crates::identifiers(found);
                names.iter().find_map(|name| evidence.crates.get(name)).or(at_path).cloned()
            }
            Proof::Digest(_) => at_path
                .filter(|it| matches!(it, Proof::Digest(digest) if has_digest(found, digest)))
                .cloned(),
        })
    }

    fn gather(&self) -> Result<Evidence, Diagnostic> {
        let mut evidence = Evidence::default();
        let outputs =
            self.manifest.outputs.iter().filter(|(id, _)| id.back_end == self.id.back_end);
        for (id, records) in outputs {
            for (path, record) in records {
                let found = id.read(self.workspace, path)?;
                match (&record.proof, Crate::recorded(path, record), found) {
                    (_, Some(Crate { label, name, .. }), _) => {
                        evidence.crates.extend([label, name].map(|it| (it, record.proof.clone())));
                    }
                    (Proof::Marks, _, Some(found)) => {
                        let digest = Parts::of(&found).and_then(|parts| parts.digest);
                        evidence.digests.extend(digest.map(str::to_owned));
                    }
                    (Proof::Marks, _, None)
                        if id == self.id && self.output.files.contains_key(path) => {}
                    (Proof::Marks, _, None) => {
                        _ = evidence.moved_names.insert(path.file_name().to_owned())
                    }
                    // Such a file has no label to identify it, so it counts as moved only if it is
                    // gone.
                    (Proof::Generated(_), _, Some(_)) => {}
                    (proof, ..) => _ = evidence.others.insert(path.clone(), proof.clone()),
                }
            }
        }
        Ok(evidence)
    }
}

/// The parent folders of `path`, outermost first.
fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(at, _)| &path[..at]).filter(|folder| !folder.is_empty())
}
