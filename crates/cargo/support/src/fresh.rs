//! Skips work whose inputs have not changed.
//!
//! Cargo runs a whole build script again when anything that it or a dependency read has changed.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::system::{remove, write};

/// Calls `make`, unless `recipe` and `files` are as they were when it last succeeded. `files` lists
/// what it read and wrote, and may know more once it has run.
pub fn refresh(stamp: &Path, recipe: &str, files: impl Fn() -> Vec<PathBuf>, make: impl FnOnce()) {
    if fs::read_to_string(stamp).is_ok_and(|last| last == describe(recipe, &files())) {
        return;
    }
    remove(stamp);
    let started = SystemTime::now();
    make();
    let files = files();
    // An input that was saved meanwhile may have been read before that.
    let edited = |file: &PathBuf| {
        let is_ours = stamp.parent().zip(file.canonicalize().ok());
        !is_ours.is_some_and(|(folder, file)| file.starts_with(folder))
            && modified(file).is_some_and(|time| time > started && time <= SystemTime::now())
    };
    if !files.iter().any(edited) {
        write(stamp, describe(recipe, &files));
    }
}

fn modified(file: &Path) -> Option<SystemTime> {
    file.metadata().and_then(|found| found.modified()).ok()
}

fn describe(recipe: &str, files: &[PathBuf]) -> String {
    let mut description = recipe.to_owned();
    for file in files {
        let _ = write!(description, "\n{file:?} {:?}", modified(file));
    }
    description
}

/// The files after the colon of the first rule of a Makefile, as compilers and Cargo write one.
pub fn prerequisites(depfile: &Path) -> Vec<String> {
    let contents = fs::read_to_string(depfile).unwrap_or_default().replace("\\\n", " ");
    let rule = contents.lines().next().and_then(|line| line.split_once(": "));
    let files = rule.unwrap_or_default().1.replace("\\ ", "\0").replace("\\#", "#");
    files.split_whitespace().map(|file| file.replace('\0', " ").replace("$$", "$")).collect()
}
