//! The warm cache: what the last run read, and what it left on disk.
//!
//! While all of that is unchanged the output is up to date, and nothing has to be loaded. No
//! generated text is ever taken from here, so a warm run cannot write other bytes than a cold one.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use unbazel_bazel::Listing;
use unbazel_sync::{digest, write_atomically};

use crate::config::FILE_NAME;
use crate::pipeline::{Analysis, Translation};

const FILE: &str = "last-run.json";
const VERSION: u32 = 1;

/// Digests by path: from the root where it lies below it. `None` is a lookup that found nothing.
type Digests = BTreeMap<String, Option<String>>;

#[derive(Serialize, Deserialize)]
pub struct LastRun {
    version: u32,
    files: Digests,
    folders: Digests,
    /// `None` if the run can serve only to tell what has changed since.
    settled: Option<Settled>,
}

/// What a run needs besides its inputs to be skipped.
#[derive(Serialize, Deserialize)]
pub struct Settled {
    program: String,
    root: String,
    /// Of `unbazel.toml`, from before it was read.
    config: Option<String>,
    outputs: Digests,
    /// As they were printed.
    warnings: String,
}

impl Settled {
    pub fn new(
        root: &Utf8Path,
        config: Option<String>,
        translations: &[Translation],
        warnings: String,
    ) -> Option<Self> {
        let written =
            translations.iter().flat_map(|it| it.files.keys().map(|path| it.folder.join(&**path)));
        let paths = written.chain(unbazel_sync::RECORDS.map(|path| root.join(path)));
        let outputs = paths.map(|path| (key(root, &path), output_digest(&path))).collect();
        Some(Self { program: program()?, root: root.to_string(), config, outputs, warnings })
    }
}

impl LastRun {
    /// `None` if there is none, or it is damaged or in another format.
    pub fn read(root: &Utf8Path) -> Option<Self> {
        let text = fs::read_to_string(unbazel_sync::cache_folder(root).join(FILE)).ok()?;
        let (checksum, json) = text.split_once('\n')?;
        let run: Self = serde_json::from_str(json).ok()?;
        (digest(json.as_bytes()) == checksum && run.version == VERSION).then_some(run)
    }

    /// If another run would change nothing, the warnings that it would print.
    pub fn still_holds(&self, root: &Utf8Path) -> Option<&str> {
        let settled = self.settled.as_ref()?;
        let same = |digests: &Digests, now: fn(&Utf8Path) -> Option<String>| {
            digests.iter().all(|(path, then)| now(&root.join(path)) == *then)
        };
        let holds = Some(&settled.program) == program().as_ref()
            && settled.root == root.as_str()
            && settled.config == config_digest(root)
            && same(&self.folders, |path| unbazel_bazel::list(path).as_ref().map(listing_digest))
            && same(&self.files, file_digest)
            && same(&settled.outputs, output_digest);
        holds.then_some(&settled.warnings)
    }

    /// The files that `analysis` read, and that are new or different since this run.
    pub fn changed_files(&self, analysis: &Analysis) -> BTreeSet<String> {
        let now = Self::of(analysis, None).files.into_iter();
        let changed = now.filter(|(path, digest)| self.files.get(path).unwrap_or(&None) != digest);
        changed.map(|(path, _)| path).collect()
    }

    fn of(analysis: &Analysis, settled: Option<Settled>) -> Self {
        let (root, inputs) = (&analysis.root, analysis.workspace.inputs());
        // The recorder's digest is the long form of ours.
        let short = |hash: &[u8; 32]| hash[..8].iter().map(|byte| format!("{byte:02x}")).collect();
        let files =
            inputs.files.iter().map(|(path, hash)| (key(root, path), hash.as_ref().map(short)));
        let folders = inputs
            .folders
            .iter()
            .map(|(path, it)| (key(root, path), it.as_deref().map(listing_digest)));
        let config = (FILE_NAME.to_owned(), config_digest(root));
        Self {
            version: VERSION,
            files: files.chain([config]).collect(),
            folders: folders.collect(),
            settled,
        }
    }
}

/// Call it once the output is up to date. A cache that cannot be written only costs time.
pub fn record(analysis: &Analysis, settled: Option<Settled>) {
    let Ok(json) = serde_json::to_string(&LastRun::of(analysis, settled)) else { return };
    let text = format!("{}\n{json}", digest(json.as_bytes()));
    let _ = unbazel_sync::make_cache_folder(&analysis.root)
        .and_then(|folder| write_atomically(&folder.join(FILE), text.as_bytes()));
}

/// The files that `analysis` read, as the cache names them.
pub fn files_read(analysis: &Analysis) -> BTreeSet<String> {
    LastRun::of(analysis, None).files.into_keys().collect()
}

pub fn config_digest(root: &Utf8Path) -> Option<String> {
    file_digest(&root.join(FILE_NAME))
}

fn key(root: &Utf8Path, path: &Utf8Path) -> String {
    path.strip_prefix(root).unwrap_or(path).as_str().replace(std::path::MAIN_SEPARATOR, "/")
}

fn file_digest(path: &Utf8Path) -> Option<String> {
    fs::read(path).ok().map(|bytes| digest(&bytes))
}

fn output_digest(path: &Utf8Path) -> Option<String> {
    Some(format!("{} {:?}", file_digest(path)?, path.symlink_metadata().ok()?.permissions()))
}

fn listing_digest(listing: &Listing) -> String {
    digest(format!("{listing:?}").as_bytes())
}

/// Tells one build of unbazel from another, even under the same version number.
fn program() -> Option<String> {
    let path = Utf8PathBuf::try_from(std::env::current_exe().ok()?).ok()?;
    let metadata = path.metadata().ok()?;
    Some(format!(
        "{} {} {:?}",
        env!("CARGO_PKG_VERSION"),
        metadata.len(),
        metadata.modified().ok()?
    ))
}
