//! The warm cache: what the last run read, and what it left on disk.
//!
//! While all of that is unchanged the output is up to date, and nothing has to be loaded. No
//! generated text is ever taken from here, so a warm run cannot write other bytes than a cold one.

use std::collections::{BTreeSet, HashMap};

use camino::Utf8Path;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use unbazel_bazel::Inputs;

use super::watch::{Role, Watch, short};
use crate::config::FILE_NAME;
use crate::pipeline::Analysis;

const FILE: &str = "last-run";

/// The cache file's contents, once its checksum has been found right.
pub struct Stored(Vec<u8>);

#[derive(Serialize, Deserialize)]
pub struct LastRun<'a> {
    /// The build of unbazel that wrote it. No other reads it, so the format has no version.
    program: String,
    root: String,
    #[serde(borrow)]
    watches: Vec<Watch<'a>>,
    /// As they were printed. `None` if the run can serve only to tell what has changed since.
    warnings: Option<String>,
}

impl Stored {
    /// `None` if there is none, or it is damaged.
    pub fn read(root: &Utf8Path) -> Option<Self> {
        let mut bytes = unbazel_bazel::read(&unbazel_sync::cache_folder(root).join(FILE)).ok()?;
        let checksum = bytes.split_off(bytes.len().checked_sub(blake3::OUT_LEN)?);
        (blake3::hash(&bytes) == *checksum).then_some(Self(bytes))
    }

    pub fn last_run(&self) -> Option<LastRun<'_>> {
        let (writer, _): (String, _) = postcard::take_from_bytes(&self.0).ok()?;
        (writer == program()?).then(|| postcard::from_bytes(&self.0).ok())?
    }
}

impl<'a> LastRun<'a> {
    pub(super) fn write(
        root: &Utf8Path,
        watches: Vec<Watch<'a>>,
        warnings: Option<String>,
    ) -> Option<()> {
        let run = Self { program: program()?, root: root.to_string(), watches, warnings };
        let mut bytes = postcard::to_stdvec(&run).ok()?;
        bytes.extend(blake3::hash(&bytes).as_bytes());
        unbazel_sync::write_atomically(&unbazel_sync::cache_folder(root).join(FILE), &bytes).ok()
    }

    /// If another run would change nothing, the warnings that it would print.
    pub fn still_holds(&self, root: &Utf8Path) -> Option<&str> {
        let warnings = self.warnings.as_deref().filter(|_| self.root == root.as_str())?;
        self.watches.par_iter().all(|watch| watch.holds(root)).then_some(warnings)
    }

    /// The files that `analysis` read, and that are new or different since this run.
    pub fn changed_files(&self, analysis: &Analysis) -> BTreeSet<String> {
        let inputs = self.watches.iter().filter(|watch| watch.role == Role::Input);
        let then: HashMap<&str, _> = inputs.map(|watch| (&*watch.path, watch.digest)).collect();
        let now =
            files(&analysis.root, &analysis.workspace.inputs(), config_digest(&analysis.root));
        let changed =
            now.into_iter().filter(|it| *then.get(&*it.path).unwrap_or(&None) != it.digest);
        changed.map(|watch| watch.path.into_owned()).collect()
    }
}

/// The files that `analysis` read, as the cache names them.
pub fn files_read(analysis: &Analysis) -> BTreeSet<String> {
    let files = files(&analysis.root, &analysis.workspace.inputs(), None);
    files.into_iter().map(|watch| watch.path.into_owned()).collect()
}

pub(super) fn files(root: &Utf8Path, inputs: &Inputs, config: Option<u64>) -> Vec<Watch<'static>> {
    let read = inputs.files.iter().map(|(path, hash)| (path.as_path(), hash.as_ref().map(short)));
    let all = read.chain([(FILE_NAME.into(), config)]);
    all.map(|(path, digest)| Watch { digest, ..Watch::new(root, path, Role::Input) }).collect()
}

pub(super) fn config_digest(root: &Utf8Path) -> Option<u64> {
    Role::Input.digest(&root.join(FILE_NAME))
}

/// Tells one build of unbazel from another, even under the same version number.
fn program() -> Option<String> {
    let metadata = std::env::current_exe().ok()?.metadata().ok()?;
    Some(format!(
        "{} {} {:?}",
        env!("CARGO_PKG_VERSION"),
        metadata.len(),
        metadata.modified().ok()?
    ))
}
