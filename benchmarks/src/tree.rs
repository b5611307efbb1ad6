//! A workspace in a temporary folder, which can be put back as it was made.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;
use tempfile::TempDir;

use crate::measure::Cost;

pub type Files = BTreeMap<PathBuf, Vec<u8>>;

pub struct Tree {
    folder: TempDir,
    /// Its files and folders.
    made: BTreeSet<PathBuf>,
}

impl Tree {
    pub fn new(make: impl FnOnce(&Path) -> Result<()>) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        make(folder.path())?;
        let mut made = BTreeSet::new();
        walk(folder.path(), &mut |path, _| Ok(made.insert(path.to_owned())))?;
        Ok(Self { folder, made })
    }

    pub fn root(&self) -> &Path {
        self.folder.path()
    }

    /// Deletes all that was added.
    pub fn clean(&self) -> Result<()> {
        walk(self.root(), &mut |path, is_folder| {
            match (self.made.contains(path), is_folder) {
                (true, _) => return Ok(true),
                (false, true) => fs::remove_dir_all(path)?,
                (false, false) => fs::remove_file(path)?,
            }
            Ok(false)
        })?;
        // So that writing back earlier runs' files is charged to no run.
        // SAFETY: the call takes nothing and cannot fail.
        unsafe { libc::sync() };
        Ok(())
    }

    /// The files that were added, but for the cache.
    pub fn output(&self) -> Result<Files> {
        let mut files = Files::new();
        walk(self.root(), &mut |path, is_folder| {
            if !is_folder && !self.made.contains(path) {
                files.insert(path.to_owned(), fs::read(path)?);
            }
            Ok(!path.ends_with(".unbazel/cache"))
        })?;
        Ok(files)
    }

    /// Only lists every folder, reads the Bazel files and writes `output`, on one thread.
    pub fn read_and_write(&self, output: &Files) -> Result<Cost> {
        self.clean()?;
        let start = Instant::now();
        walk(self.root(), &mut |path, _| {
            if path.extension().is_some_and(|it| it == "bazel" || it == "bzl") {
                fs::read(path)?;
            }
            Ok(true)
        })?;
        for (path, contents) in output {
            fs::write(path, contents).or_else(|_| write(path, contents))?;
        }
        Ok(Cost { wall: start.elapsed().as_secs_f64(), ..Cost::default() })
    }
}

/// Writes a file, and makes its folder.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> std::io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(path, contents)
}

/// `visit` is told whether a path is a folder, and says whether to enter it.
fn walk(folder: &Path, visit: &mut dyn FnMut(&Path, bool) -> Result<bool>) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let (path, is_folder) = (entry.path(), entry.file_type()?.is_dir());
        if visit(&path, is_folder)? && is_folder {
            walk(&path, visit)?;
        }
    }
    Ok(())
}
