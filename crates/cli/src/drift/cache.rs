//! The warm cache: what the last run read, and what it left on disk.
//!
//! While all of that is unchanged the output is up to date, and nothing has to be loaded. A second
//! file has what a [revision](super::revision) needs. No generated text is ever taken from here.

use std::collections::BTreeSet;

use camino::Utf8Path;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use unbazel_bazel::{Borders, Inputs};
use unbazel_cmake::Outline;
use unbazel_ir::FastMap;

use super::watch::{Past, Role, Watch, short};
use crate::config::FILE_NAME;
use crate::pipeline::Analysis;

const LAST_RUN: &str = "last-run";
const DETAILS: &str = "last-run-details";

/// A cache file's contents, once its checksum has been found right.
pub struct Stored(Vec<u8>);

#[derive(Serialize, Deserialize)]
pub struct LastRun<'a> {
    /// The build of unbazel that wrote it. No other reads it, so the format has no version.
    program: String,
    root: String,
    #[serde(borrow)]
    pub(super) watches: Vec<Watch<'a>>,
    /// The warnings as they were printed. `None` if the next run must not skip its work.
    pub warnings: Option<String>,
    /// The checksum of its [`Details`], if it has any.
    details: Option<[u8; blake3::OUT_LEN]>,
}

#[derive(Deserialize)]
pub(super) struct Details<'a> {
    pub borders: Borders,
    pub outline: Outline,
    /// One for each watch.
    #[serde(borrow)]
    pub pasts: Vec<Past<'a>>,
}

impl Stored {
    /// `None` if there is none, or it is damaged.
    pub fn read(root: &Utf8Path) -> Option<Self> {
        let mut bytes =
            unbazel_bazel::read(&unbazel_sync::cache_folder(root).join(LAST_RUN)).ok()?;
        let checksum = bytes.split_off(bytes.len().checked_sub(blake3::OUT_LEN)?);
        (blake3::hash(&bytes) == *checksum).then_some(Self(bytes))
    }

    pub fn last_run(&self) -> Option<LastRun<'_>> {
        let (writer, _): (String, _) = postcard::take_from_bytes(&self.0).ok()?;
        (writer == program()?).then(|| postcard::from_bytes(&self.0).ok())?
    }

    pub(super) fn details(&self) -> Option<Details<'_>> {
        postcard::from_bytes(&self.0).ok()
    }
}

impl<'a> LastRun<'a> {
    pub(super) fn write(
        root: &Utf8Path,
        mut watches: Vec<Watch<'a>>,
        warnings: Option<String>,
        details: Option<(&Borders, &Outline)>,
    ) -> Option<()> {
        let write = |name, bytes: &[u8]| {
            unbazel_sync::write_atomically(&unbazel_sync::cache_folder(root).join(name), bytes).ok()
        };
        // Sorted paths are quicker to check, since their folders are still in the processor's
        // cache.
        watches.par_sort_unstable_by(|a, b| a.path.cmp(&b.path));
        let details = details.and_then(|(borders, outline)| {
            let pasts: Vec<&Past> = watches.iter().map(|watch| &watch.past).collect();
            let bytes = postcard::to_stdvec(&(borders, outline, pasts)).ok()?;
            let (checksum, written) =
                rayon::join(|| blake3::hash(&bytes), || write(DETAILS, &bytes));
            written.map(|()| checksum.into())
        });
        let run = Self { program: program()?, root: root.to_string(), watches, warnings, details };
        let mut bytes = postcard::to_stdvec(&run).ok()?;
        bytes.extend(blake3::hash(&bytes).as_bytes());
        write(LAST_RUN, &bytes)
    }

    /// The indices of the watches that find a change. With none, another run would change nothing.
    pub fn stale(&self, root: &Utf8Path) -> Option<Vec<usize>> {
        // Use relative paths where possible, since the kernel looks up each folder of a path.
        let is_here = std::env::current_dir().is_ok_and(|here| here == root);
        let base = if is_here { Utf8Path::new(".") } else { root };
        let is_stale = |at: &usize| !self.watches[*at].holds(base);
        (self.warnings.is_some() && self.root == root.as_str())
            .then(|| (0..self.watches.len()).into_par_iter().filter(is_stale).collect())
    }

    pub(super) fn read_details(&self, root: &Utf8Path) -> Option<Stored> {
        let checksum = self.details?;
        let bytes = unbazel_bazel::read(&unbazel_sync::cache_folder(root).join(DETAILS)).ok()?;
        (blake3::hash(&bytes) == checksum).then_some(Stored(bytes))
    }

    /// The files that `analysis` read, and that are new or different since this run.
    pub fn changed_files(&self, analysis: &Analysis) -> BTreeSet<String> {
        let inputs = self.watches.iter().filter(|watch| watch.role == Role::Input);
        let then: FastMap<&str, _> = inputs.map(|watch| (&*watch.path, watch.digest)).collect();
        let now = files(&analysis.root, analysis.inputs(), config_digest(&analysis.root));
        let changed =
            now.into_iter().filter(|it| *then.get(&*it.path).unwrap_or(&None) != it.digest);
        changed.map(|watch| watch.path.into_owned()).filter(|path| !is_of_git(path)).collect()
    }
}

/// The files that `analysis` read, as the cache names them.
pub fn files_read(analysis: &Analysis) -> BTreeSet<String> {
    let files = files(&analysis.root, analysis.inputs(), None);
    files.into_iter().map(|watch| watch.path.into_owned()).filter(|path| !is_of_git(path)).collect()
}

/// Git's index is read to tell whose an rc file is, and changes with every commit.
fn is_of_git(path: &str) -> bool {
    path.split('/').any(|segment| segment == ".git")
}

pub(super) fn files<'a>(
    root: &Utf8Path,
    inputs: &'a Inputs,
    config: Option<u64>,
) -> Vec<Watch<'a>> {
    let read = inputs.files.iter().map(|(path, file)| Watch {
        digest: file.digest.as_ref().map(short),
        past: file
            .text
            .as_deref()
            .map_or_else(Past::default, |text| Past { readers: file.readers, text: text.into() }),
        ..Watch::new(root, path, Role::Input)
    });
    read.chain([Watch { digest: config, ..Watch::new(root, FILE_NAME, Role::Input) }]).collect()
}

pub(super) fn config_digest(root: &Utf8Path) -> Option<u64> {
    Role::Input.digest(&root.join(FILE_NAME))
}

/// Tells one build of unbazel from another, even under the same version number.
fn program() -> Option<String> {
    let metadata = std::env::current_exe().ok()?.metadata().ok()?;
    let modified = metadata.modified().ok()?;
    Some(format!("{} {} {modified:?}", env!("CARGO_PKG_VERSION"), metadata.len()))
}
