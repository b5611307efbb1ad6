//! The warm cache: what the last run read, and what it left on disk.
//!
//! While all of that is unchanged the output is up to date, and nothing has to be loaded. A second
//! file has what a [revision](super::revision) needs. Both also serve another clone of the workspace.

use std::collections::BTreeSet;
use std::io::Read;

use camino::{Utf8Path, Utf8PathBuf};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use unbazel_bazel::{Inputs, Ledger};
use unbazel_ir::{FastMap, Project, fingerprint};
use unbazel_sync::{STATE_FOLDER, cache_folder};

use super::watch::{Past, Role, Watch, short, stamp};
use crate::config::FILE_NAME;
use crate::git;
use crate::pipeline::Analysis;

const LAST_RUN: &str = "last-run";
const DETAILS: &str = "last-run-details";

/// Whether a path from the workspace root lies in the cache's folder.
pub(super) fn holds(path: &str) -> bool {
    let rest = path.strip_prefix(STATE_FOLDER).and_then(|rest| rest.strip_prefix("/cache"));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// An empty file that each run writes, to read the time of the file system from it.
pub(super) fn clock_file(root: &Utf8Path) -> Utf8PathBuf {
    cache_folder(root).join("clock")
}

/// Tells the folder that a cache was written in from any copy. Nobody can choose an inode and a time
/// of change, so no commit can bring a cache that has it.
fn origin(root: &Utf8Path) -> Option<u64> {
    Some(stamp(&clock_file(root).symlink_metadata().ok()?))
}

#[derive(Serialize, Deserialize)]
pub struct LastRun<'a> {
    /// The build of unbazel that wrote it. No other reads it, so the format has no version.
    program: String,
    root: String,
    origin: Option<u64>,
    /// These are sorted by path.
    #[serde(borrow)]
    pub(super) watches: Vec<Watch<'a>>,
    /// The warnings as they were printed. `None` if the next run must not skip its work.
    pub warnings: Option<String>,
    /// The checksum of its [`Details`], if it has any.
    details: Option<[u8; blake3::OUT_LEN]>,
}

pub(super) struct Details {
    /// Those of the run, each with its [`Past`].
    pub watches: &'static [Watch<'static>],
    pub ledger: Ledger,
    /// It has no packages and no outcomes.
    pub project: Project,
    /// What [`remarks`] gave.
    pub remarks: u64,
}

/// A fingerprint of those warnings that follow from the whole project.
pub(super) fn remarks(analysis: &Analysis) -> u64 {
    fingerprint(analysis.config.identity.warnings(&analysis.project))
}

/// Many values borrow from a file of the cache, so it stays in memory until the program ends.
fn read(root: &Utf8Path, name: &str) -> Option<&'static [u8]> {
    Some(unbazel_bazel::read(&cache_folder(root).join(name)).ok()?.leak())
}

impl LastRun<'static> {
    /// `None` if there is none, or it is damaged or of another build.
    pub fn read(root: &Utf8Path) -> Option<Self> {
        let (bytes, checksum) = read(root, LAST_RUN)?.split_last_chunk()?;
        let (writer, _): (String, _) = postcard::take_from_bytes(bytes).ok()?;
        let is_sound = blake3::hash(bytes) == *checksum && writer == program()?;
        is_sound.then(|| postcard::from_bytes(bytes).ok())?
    }

    pub(super) fn details(&self, root: &Utf8Path) -> Option<Details> {
        let (checksum, bytes) = (self.details?, read(root, DETAILS)?);
        (blake3::hash(bytes) == checksum).then_some(())?;
        let ((pasts, remarks), rest): ((Vec<Past>, _), _) =
            postcard::take_from_bytes(bytes).ok()?;
        (pasts.len() == self.watches.len()).then_some(())?;
        let watches = self.watches.iter().zip(pasts).map(|(it, past)| Watch { past, ..it.clone() });
        let (ledger, project) = Ledger::read(rest)?;
        Some(Details { watches: Vec::from_iter(watches).leak(), ledger, project, remarks })
    }
}

impl<'a> LastRun<'a> {
    /// `details` has the ledger, its project and the [`remarks`].
    pub(super) fn write(
        root: &Utf8Path,
        mut watches: Vec<Watch<'a>>,
        warnings: Option<String>,
        details: Option<(&Ledger, &Project, u64)>,
    ) -> Option<()> {
        let write = |name, bytes: &[u8]| {
            unbazel_sync::write_atomically(&cache_folder(root).join(name), bytes).ok()
        };
        // Sorted paths are also quicker to check, since their folders are still in the processor's cache.
        watches.par_sort_by(|a, b| a.path.cmp(&b.path));
        let details = details.and_then(|(ledger, project, remarks)| {
            let pasts: Vec<&Past> = watches.iter().map(|watch| &watch.past).collect();
            let bytes = ledger.write(project, postcard::to_stdvec(&(pasts, remarks)).ok()?);
            let (checksum, written) =
                rayon::join(|| blake3::hash(&bytes), || write(DETAILS, &bytes));
            written.map(|()| checksum.into())
        });
        let (program, origin) = (program()?, origin(root));
        let run = Self { program, root: root.to_string(), origin, watches, warnings, details };
        let mut bytes = postcard::to_stdvec(&run).ok()?;
        bytes.extend(blake3::hash(&bytes).as_bytes());
        crate::pipeline::leak(run);
        write(LAST_RUN, &bytes)
    }

    /// The indices of the watches that find a change. With none, another run would change nothing.
    /// `None` if the cache says nothing about this workspace.
    pub fn stale(&self, root: &Utf8Path) -> Option<Vec<usize>> {
        let is_own = self.origin.is_some() && self.origin == origin(root);
        let has_moved = self.root != root.as_str();
        self.warnings.as_ref()?;
        // Anyone could commit a cache that says that all is well.
        (is_own || !git::may_track(root, holds)).then_some(())?;
        (!has_moved || self.watches.par_iter().all(|it| is_portable(root, it))).then_some(())?;
        // Use relative paths where possible, since the kernel looks up each folder of a path.
        let is_here = std::env::current_dir().is_ok_and(|here| here == root);
        let base = if is_here { Utf8Path::new(".") } else { root };
        let is_stale = |at: &usize| !self.watches[*at].holds(base);
        Some((0..self.watches.len()).into_par_iter().filter(is_stale).collect())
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
        ..Watch::new(root, path, Role::Input)
    });
    read.chain([Watch { digest: config, ..Watch::new(root, FILE_NAME, Role::Input) }]).collect()
}

pub(super) fn config_digest(root: &Utf8Path) -> Option<u64> {
    Role::Input.digest(&root.join(FILE_NAME))
}

/// Whether a watch of a workspace in another folder means the same in this one. A path outside may
/// have been reached from the root, and a fetched repository may have links into the old one.
fn is_portable(root: &Utf8Path, watch: &Watch) -> bool {
    let leads_outside = || {
        let real = |path: &Utf8Path| path.canonicalize_utf8().ok();
        real(&watch.absolute_path(root))
            .zip(real(root))
            .is_some_and(|(it, root)| !it.starts_with(root))
    };
    Utf8Path::new(&*watch.path).is_relative() && !(holds(&watch.path) && leads_outside())
}

/// Tells one build of unbazel from another, even under the same version number, and is the same for
/// every copy of one build. The start of a program has the identifier that its linker gave it, and
/// the size of each section. Reading all of it would take longer than a warm check does.
fn program() -> Option<String> {
    let (file, mut start) = (std::fs::File::open(std::env::current_exe().ok()?).ok()?, Vec::new());
    let length = file.metadata().ok()?.len();
    file.take(1 << 16).read_to_end(&mut start).ok()?;
    Some(format!("{} {length} {}", env!("CARGO_PKG_VERSION"), blake3::hash(&start)))
}
