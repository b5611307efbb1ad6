//! Whether this workspace wrote a file.
//!
//! A header shows only that some run of unbazel did, perhaps for a vendored or a neighbouring
//! project. A file is ours if our manifest lists it and no other does. An unlisted file needs
//! other evidence, such as that it is a listed one that was moved or copied with its package.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use camino::Utf8Path;
use unbazel_ir::{Diagnostic, FastMap, OutputFile, Ownership, RelPath};

use crate::manifest::{Form, Manifest, OutputId};
use crate::marks::Parts;
use crate::record::{Base, Proof};
use crate::text::{digest, is_same, lines, normalized};
use crate::written::Written;
use crate::{Output, STATE_FOLDER, revise, toml};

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
    /// Whether an earlier run wrote this output, and the manifest has since lost its entries.
    is_manifest_lost: bool,
    evidence: OnceLock<Result<Evidence, Diagnostic>>,
}

/// What the listed files of a back end say about unlisted ones.
#[derive(Default)]
struct Evidence {
    /// The digests of the generated text in listed marked files, which a copy shares.
    digests: BTreeSet<String>,
    /// The names of listed marked files that are neither on disk nor generated at their old path.
    moved_names: BTreeSet<String>,
    /// What we wrote in each TOML file. A copy of a crate's manifest shares its name or its label.
    manifests: Vec<Written>,
    /// What we wrote in the files that are gone, by their path in an output folder.
    gone: BTreeMap<RelPath, Written>,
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
        let is_manifest_lost = was_written && manifest.form == Form::Incomplete;
        Self { workspace, manifest, id, output, is_manifest_lost, evidence: OnceLock::new() }
    }

    /// What we last wrote in the file `found`, which lies where `file` belongs. `None` if it is not
    /// ours. `now` is the proof of `file`.
    pub fn proof(
        &self,
        path: &RelPath,
        file: &OutputFile,
        now: &Proof,
        found: &[u8],
    ) -> Result<Option<Proof>, Diagnostic> {
        let (now, parts) = (now.clone(), Parts::of(found));
        let has_marks = matches!(file.ownership, Ownership::Marked(_) | Ownership::Toml);
        if has_marks && parts.is_none() {
            return Ok(None);
        }
        // Taking over a file that is just as we would leave it changes nothing.
        let revision = revise::revise(file, found, &now);
        if revision.conflict.is_none() && is_same(found, &revision.contents)
            || found == revision.contents
            || matches!(now, Proof::Marks(_))
                && parts.as_ref().is_some_and(|it| now.written().has_text(&it.generated()))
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
        Ok(match now {
            Proof::Marks(_) => parts.and_then(|parts| {
                let digests =
                    Vec::from_iter(digest_of(&parts).filter(|it| evidence.digests.contains(it)));
                let is_ours =
                    !digests.is_empty() || evidence.moved_names.contains(path.file_name());
                is_ours.then(|| Proof::Marks(Written { digests, ..Written::default() }))
            }),
            Proof::Generated(_) => {
                let document = toml::parse(found).unwrap_or_default();
                let same =
                    evidence.manifests.iter().find(|it| toml::is_same_package(it, &document));
                same.or(evidence.gone.get(path)).map(|written| {
                    let text = revise::base_of(written, found, &file.contents);
                    Proof::Generated(Base { written: written.clone(), text })
                })
            }
            Proof::Digest(_) => {
                let mut alike =
                    evidence.gone.iter().filter(|it| it.0.file_name() == path.file_name());
                alike.find(|(_, it)| it.has_text(found)).map(|(_, it)| Proof::Digest(it.clone()))
            }
        })
    }

    fn gather(&self) -> Result<Evidence, Diagnostic> {
        let mut evidence = Evidence::default();
        let outputs =
            self.manifest.outputs.iter().filter(|(id, _)| id.back_end == self.id.back_end);
        for (id, records) in outputs {
            for (path, record) in records {
                let (found, written) = (id.read(self.workspace, path)?, record.proof.written());
                match record.proof {
                    Proof::Marks(_) => {
                        // Version 1 has its digests in the files alone.
                        let parts = found.as_deref().and_then(Parts::of);
                        let on_disk =
                            parts.filter(|it| it.is_intact(written)).and_then(|it| digest_of(&it));
                        evidence.digests.extend(written.digests.iter().cloned().chain(on_disk));
                        let is_wanted = id == self.id && self.output.files.contains_key(path);
                        if found.is_none() && !is_wanted {
                            evidence.moved_names.insert(path.file_name().to_owned());
                        }
                    }
                    Proof::Generated(_) => evidence.manifests.push(written.clone()),
                    Proof::Digest(_) => {}
                }
                if found.is_none() {
                    evidence.gone.insert(path.clone(), written.clone());
                }
            }
        }
        Ok(evidence)
    }
}

/// The digest of the text between a file's marks, if it has both.
fn digest_of(parts: &Parts) -> Option<String> {
    parts.end.map(|_| digest(&normalized(&parts.generated())))
}

/// The parent folders of `path`, outermost first.
fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(at, _)| &path[..at]).filter(|folder| !folder.is_empty())
}
