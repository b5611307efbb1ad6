//! The text format of test workspaces: a header, then files, each after a `-- path --` line.
//!
//! `fixtures/conformance/README.md` describes the markers for links, seeds and archives.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use camino::{Utf8Path, Utf8PathBuf};
use flate2::{Compression, write::GzEncoder};
use sha2::{Digest, Sha256};

pub struct Txtar {
    pub header: String,
    entries: Vec<(Marker, String)>,
}

enum Marker {
    File(String),
    Link { path: String, target: String },
    Seed { path: String, seed: String },
    Member { archive: String, path: String },
}

impl Marker {
    fn parse(text: &str) -> Self {
        if let Some((archive, path)) = text.strip_prefix('@').and_then(|t| t.split_once('/')) {
            Self::Member { archive: archive.into(), path: path.into() }
        } else if let Some((path, target)) = text.split_once(" -> ") {
            Self::Link { path: path.into(), target: target.into() }
        } else if let Some((path, seed)) = text.split_once(" <= seeds/") {
            Self::Seed { path: path.into(), seed: seed.into() }
        } else {
            Self::File(text.into())
        }
    }
}

impl Txtar {
    pub fn parse(text: &str) -> Self {
        let mut txtar = Self { header: String::new(), entries: Vec::new() };
        for line in text.split_inclusive('\n') {
            match line.strip_prefix("-- ").and_then(|rest| rest.strip_suffix(" --\n")) {
                Some(marker) => txtar.entries.push((Marker::parse(marker), String::new())),
                None => match txtar.entries.last_mut() {
                    Some((_, contents)) => contents.push_str(line),
                    None => txtar.header.push_str(line),
                },
            }
        }
        txtar
    }

    pub fn needs_seeds(&self) -> bool {
        self.entries.iter().any(|(marker, _)| matches!(marker, Marker::Seed { .. }))
    }

    /// Lays the files out in `workspace`, and the archives in `archives`.
    pub fn unpack(&self, workspace: &Utf8Path, archives: &Utf8Path) {
        let placeholders = self.pack_archives(archives);
        let fill = |text: String| placeholders.iter().fold(text, |t, (k, v)| t.replace(k, v));
        for (marker, text) in &self.entries {
            match marker {
                Marker::File(path) => write(&workspace.join(path), &fill(text.clone())),
                Marker::Seed { path, seed } => {
                    let seed = seeds().expect("the seed files are absent").join(seed);
                    write(&workspace.join(path), &fs::read_to_string(seed).unwrap());
                }
                Marker::Link { path, target } => {
                    let link = workspace.join(path);
                    create_parent(&link);
                    symlink(target, link).unwrap();
                }
                Marker::Member { .. } => {}
            }
        }
    }

    /// Writes each archive, and returns the placeholders that stand for its address and digest.
    fn pack_archives(&self, folder: &Utf8Path) -> Vec<(String, String)> {
        let mut archives = BTreeMap::new();
        for (marker, text) in &self.entries {
            let Marker::Member { archive, path } = marker else { continue };
            let builder = archives.entry(archive).or_insert_with(|| {
                tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()))
            });
            let mut header = tar::Header::new_gnu();
            header.set_size(text.len() as u64);
            header.set_mode(mode(text));
            header.set_mtime(0);
            header.set_uid(0);
            header.set_gid(0);
            builder.append_data(&mut header, path, text.as_bytes()).unwrap();
        }
        let mut placeholders = Vec::new();
        for (name, builder) in archives {
            let bytes = builder.into_inner().unwrap().finish().unwrap();
            let digest = Sha256::digest(&bytes).iter().map(|byte| format!("{byte:02x}")).collect();
            let file = folder.join(format!("{name}.tar.gz"));
            create_parent(&file);
            fs::write(&file, bytes).unwrap();
            placeholders.push((format!("<<url {name}>>"), format!("file://{file}")));
            placeholders.push((format!("<<sha256 {name}>>"), digest));
        }
        placeholders
    }
}

/// The folder of the five seed files, which are other people's work and live outside the project.
/// Naming it in `UNBAZEL_SEEDS` makes it required: no test is then ignored for want of it.
pub fn seeds() -> Option<Utf8PathBuf> {
    let named = std::env::var("UNBAZEL_SEEDS").ok().map(|folder| super::repository().join(folder));
    named.or_else(|| Some(super::repository().join("../shared/seeds")).filter(|f| f.is_dir()))
}

/// Writes a file and the folders above it. A file that starts with `#!` is executable.
pub fn write(path: &Utf8Path, text: &str) {
    create_parent(path);
    fs::write(path, text).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(mode(text))).unwrap();
}

fn mode(text: &str) -> u32 {
    if text.starts_with("#!") { 0o755 } else { 0o644 }
}

fn create_parent(path: &Utf8Path) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
}
