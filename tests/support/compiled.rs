//! Compiles the support crate's dependencies once for many workspaces.
//!
//! They are most of a small workspace's build. Cargo checks what it is given, so at worst it compiles
//! them again.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::sync::Mutex;
use std::time::SystemTime;

use camino::Utf8PathBuf;

use super::{Fixture, Run, files_below};

const CRATES: [&str; 3] = ["cc", "find-msvc-tools", "shlex"];

type Files = Vec<(Utf8PathBuf, Vec<u8>, SystemTime)>;

/// The files of the first build with each set of profiles, by the text of those.
static COMPILED: Mutex<BTreeMap<String, Files>> = Mutex::new(BTreeMap::new());

/// Whether a file or folder is named as Cargo names those of one of the crates.
fn is_of_crates(name: &str) -> bool {
    let name = name.trim_start_matches("lib").replace('_', "-");
    name.rsplit_once('-').is_some_and(|(name, _)| CRATES.contains(&name))
}

impl Fixture {
    /// Like [`Fixture::cargo`], but starts from what another workspace has compiled.
    #[track_caller]
    pub fn cargo_with_head_start(&self, arguments: &[&str]) -> Run {
        let manifest = fs::read_to_string(self.path("Cargo.toml")).unwrap_or_default();
        let profiles = manifest.split_once("[profile").unwrap_or_default().1;
        let debug = self.scratch().join("target/debug");
        if let Some(files) = COMPILED.lock().unwrap().get(profiles).filter(|_| !debug.exists()) {
            for (path, bytes, modified) in files {
                let path = debug.join(path);
                fs::create_dir_all(path.parent().unwrap()).unwrap();
                fs::write(&path, bytes).unwrap();
                File::options().write(true).open(path).unwrap().set_modified(*modified).unwrap();
            }
        }
        let run = self.cargo(arguments);
        let lock = fs::read_to_string(self.path("Cargo.lock")).unwrap_or_default();
        // A package of the workspace may have the name of one of the crates.
        let is_one = |name: &&str| lock.matches(&format!("name = \"{name}\"")).count() == 1;
        if CRATES.iter().all(is_one) && debug.join("deps").exists() {
            let read = |folder: &str| {
                let below = files_below(&debug.join(folder)).into_iter();
                let wanted = below.filter(|path| path.iter().next().is_some_and(is_of_crates));
                Vec::from_iter(wanted.map(|path| {
                    let whole = debug.join(folder).join(&path);
                    let modified = whole.metadata().unwrap().modified().unwrap();
                    (Utf8PathBuf::from(folder).join(path), fs::read(whole).unwrap(), modified)
                }))
            };
            let mut compiled = COMPILED.lock().unwrap();
            compiled
                .entry(profiles.to_owned())
                .or_insert_with(|| [".fingerprint", "deps"].map(read).concat());
        }
        run
    }
}
