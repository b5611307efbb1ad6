//! The folder of snapshots, and the changes that the workspace proposes to it.

use std::fs;
use std::io::{self, ErrorKind};

use camino::{Utf8Path, Utf8PathBuf};
use unbazel_bazel::refuse_links;
use unbazel_ir::{Diagnostic, PackageId, RelPath};
use unbazel_sync::{unified_diff, write_atomically};

use super::snapshot::{self, Snapshot};
use crate::back_end::BackEnd;
use crate::config::SNAPSHOT_FOLDER;
use crate::excerpts;
use crate::exit::io_error;
use crate::pipeline::{Analysis, Translation};

const OF_PACKAGE: &str = "package.snap";
const SHARED: &str = "shared.snap";

/// `cargo insta` looks for snapshots only inside a Cargo package.
const INSTA_PACKAGE: &str = "\
# Lets `cargo insta review` run in this folder. There is nothing to build.
[package]
name = \"unbazel-snapshots\"
edition = \"2021\"

[lib]
path = \"none.rs\"

[workspace]
";

/// A snapshot that is new, different, or no longer has a package.
pub struct Proposal {
    pub back_end: BackEnd,
    /// The name of the package, or "shared files".
    pub name: String,
    /// The path of the snapshot from the workspace root.
    pub path: String,
    /// The body on record.
    pub old: Option<String>,
    pub new: Option<Snapshot>,
    pub build_file: Option<String>,
    /// Whether its back end has no snapshots yet, so that there is nothing to compare with.
    pub is_first: bool,
}

impl Proposal {
    pub fn title(&self) -> String {
        let state = match (&self.old, &self.new) {
            (None, _) => "is new",
            (_, None) => "is gone",
            _ => "changed",
        };
        format!("{} ({}) {state}", self.name, self.back_end.name())
    }

    pub fn diff(&self) -> String {
        let new = self.new.as_ref().map(|it| it.body.as_bytes());
        unified_diff(&self.path, self.old.as_deref().map(str::as_bytes), new)
    }
}

pub struct Store<'a> {
    root: &'a Utf8Path,
    pub proposals: Vec<Proposal>,
    pub(super) translations: Vec<Translation>,
    /// Pending files of changes that have since been undone.
    outdated: Vec<String>,
}

impl<'a> Store<'a> {
    /// Compares the snapshots on record with the translation as it is now. It reads only.
    pub fn compare(analysis: &'a Analysis, asked: &[BackEnd]) -> Result<Self, Diagnostic> {
        let (proposals, translations, outdated) = Default::default();
        let mut store = Self { root: &analysis.root, proposals, translations, outdated };
        for translation in excerpts::translations(analysis, asked) {
            let back_end = translation.back_end;
            let folder = format!("{SNAPSHOT_FOLDER}/{}", back_end.name());
            let stored =
                store.find(&folder).map_err(|e| io_error(format_args!("read {folder}"), &e))?;
            let (pending, mut stored): (Vec<_>, Vec<_>) =
                stored.into_iter().partition(|it| it.ends_with(".new"));
            let is_first = stored.is_empty();

            let propose = |name, path, old, new, build_file| Proposal {
                back_end,
                name,
                path,
                old,
                new,
                build_file,
                is_first,
            };
            let mut proposals = Vec::new();
            for (package, new) in snapshot::take(&translation) {
                let path = format!("{folder}/{}", file_of(package.as_ref()));
                let known = stored.binary_search(&path).ok().map(|index| stored.remove(index));
                let old = known.map(|path| store.read(&path)).transpose()?;
                if old.as_ref() != Some(&new.body) {
                    let name =
                        package.as_ref().map_or_else(|| name_of(SHARED), ToString::to_string);
                    // A package that does not load is a gap, and its snapshot names no source.
                    let loaded = package
                        .filter(|it| it.repo.is_main())
                        .and_then(|it| analysis.workspace.package(&it).ok());
                    let build_file = loaded.map(|it| it.id.path.child(it.build_file).to_string());
                    proposals.push(propose(name, path, old, Some(new), build_file));
                }
            }
            for path in stored {
                let (name, old) = (name_of(&path[folder.len() + 1..]), Some(store.read(&path)?));
                proposals.push(propose(name, path, old, None, None));
            }
            let proposed = proposals.iter().filter(|it| it.new.is_some()).map(pending_of);
            let proposed: Vec<String> = proposed.collect();
            store.outdated.extend(pending.into_iter().filter(|path| !proposed.contains(path)));
            store.proposals.extend(proposals);
            store.translations.push(translation);
        }
        Ok(store)
    }

    /// Collects the snapshots and pending snapshots below `folder`, sorted.
    fn find(&self, folder: &str) -> io::Result<Vec<String>> {
        let (mut folders, mut found) = (vec![folder.to_owned()], Vec::new());
        while let Some(folder) = folders.pop() {
            let entries = match self.root.join(&folder).read_dir_utf8() {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                other => other?,
            };
            for entry in entries {
                let entry = entry?;
                let path = format!("{folder}/{}", entry.file_name());
                if entry.file_type()?.is_dir() {
                    folders.push(path);
                } else if matches!(entry.file_name().trim_end_matches(".new"), OF_PACKAGE | SHARED)
                {
                    found.push(path);
                }
            }
        }
        found.sort();
        Ok(found)
    }

    fn read(&self, path: &str) -> Result<String, Diagnostic> {
        let bytes = unbazel_bazel::read(&self.root.join(path))
            .map_err(|e| io_error(format_args!("read {path}"), &e))?;
        let body = snapshot::body_of(path, &bytes)?;
        Ok(if path.ends_with(SHARED) { snapshot::without_support(body) } else { body })
    }

    pub fn accept(&self, proposal: &Proposal) -> Result<(), Diagnostic> {
        self.put(&proposal.path, proposal)?;
        self.reject(proposal)
    }

    pub fn reject(&self, proposal: &Proposal) -> Result<(), Diagnostic> {
        self.remove(&pending_of(proposal))
    }

    /// Leaves the new snapshot beside the old, where insta's tools find it.
    pub fn propose(&self, proposal: &Proposal) -> Result<(), Diagnostic> {
        self.put(&pending_of(proposal), proposal)
    }

    pub fn drop_outdated(&self) -> Result<(), Diagnostic> {
        self.outdated.iter().try_for_each(|path| self.remove(path))
    }

    /// The absolute path of a file to write. It is an error if a link among its folders leads out.
    fn writable_path(&self, path: &str) -> Result<Utf8PathBuf, Diagnostic> {
        let absolute = self.root.join(path);
        refuse_links(self.root, absolute.parent().unwrap_or(self.root)).map(|()| absolute)
    }

    fn put(&self, path: &str, proposal: &Proposal) -> Result<(), Diagnostic> {
        let Some(new) = &proposal.new else { return self.remove(path) };
        let write = |path: &str, text: &str| {
            write_atomically(&self.writable_path(path)?, text.as_bytes())
                .map_err(|error| io_error(format_args!("write {path}"), &error))
        };
        let manifest = format!("{SNAPSHOT_FOLDER}/Cargo.toml");
        let is_missing = |path: &str| match self.root.join(path).symlink_metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(true),
            found => found.map(|_| false).map_err(|e| io_error(format_args!("read {path}"), &e)),
        };
        if is_missing(&manifest)? {
            let ignored = format!("{SNAPSHOT_FOLDER}/.gitignore");
            if is_missing(&ignored)? {
                write(&ignored, "/Cargo.lock\n")?;
            }
            write(&manifest, INSTA_PACKAGE)?;
        }
        write(path, &new.text(&proposal.name, proposal.build_file.as_deref()))
    }

    fn remove(&self, path: &str) -> Result<(), Diagnostic> {
        match fs::remove_file(self.writable_path(path)?) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                Err(io_error(format_args!("remove {path}"), &error))
            }
            _ => {
                // Removing a folder fails unless it is empty.
                let mut folders = Utf8PathBuf::from(path);
                while folders.pop()
                    && folders != SNAPSHOT_FOLDER
                    && fs::remove_dir(self.root.join(&folders)).is_ok()
                {}
                Ok(())
            }
        }
    }
}

fn pending_of(proposal: &Proposal) -> String {
    format!("{}.new", proposal.path)
}

/// Where a snapshot lies in its back end's folder.
fn file_of(package: Option<&PackageId>) -> RelPath {
    match package {
        None => RelPath::default().child(SHARED),
        Some(package) => RelPath::default().child(&package.to_string()).child(OF_PACKAGE),
    }
}

/// The reverse of [`file_of`].
fn name_of(file: &str) -> String {
    let Some(folder) = file.strip_suffix(OF_PACKAGE) else { return "shared files".to_owned() };
    let (repo, path) =
        folder.split_once('/').filter(|_| folder.starts_with('@')).unwrap_or(("", folder));
    format!("{repo}//{}", path.trim_end_matches('/'))
}
