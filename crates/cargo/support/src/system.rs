//! Files, processes and Cargo's variables, with messages that say what failed.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::{env, fs, io};

pub trait OrFail<T> {
    fn or_fail(self, verb: &str, path: &Path) -> T;
}

impl<T, E: Display> OrFail<T> for Result<T, E> {
    #[track_caller]
    fn or_fail(self, verb: &str, path: &Path) -> T {
        match self {
            Ok(value) => value,
            Err(error) => panic!("cannot {verb} {}: {error}", path.display()),
        }
    }
}

/// A variable that Cargo sets for every build script.
pub fn cargo_variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|error| panic!("{name}: {error}"))
}

/// A variable that the user may set. The script runs again when it changes.
pub fn user_variable(name: &str) -> Option<String> {
    println!("cargo::rerun-if-env-changed={name}");
    env::var(name).ok()
}

pub fn text(path: &Path) -> String {
    path.to_str().ok_or("it is not UTF-8").or_fail("use the path", path).to_owned()
}

pub fn create_folder(folder: &Path) {
    fs::create_dir_all(folder).or_fail("create", folder);
}

pub fn create_parent(path: &Path) {
    path.parent().into_iter().for_each(create_folder);
}

/// Removes a file, a link or a folder, if it is there.
pub fn remove(path: &Path) {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path).or_fail("remove", path),
        Ok(_) => fs::remove_file(path).or_fail("remove", path),
        Err(_) => {}
    }
}

pub fn empty_folder(folder: &Path) {
    remove(folder);
    create_folder(folder);
}

pub fn read(path: &Path) -> Vec<u8> {
    fs::read(path).or_fail("read", path)
}

pub fn read_text(path: &Path) -> String {
    fs::read_to_string(path).or_fail("read", path)
}

/// Replaces the file, and never writes through a link.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) {
    remove(path);
    create_parent(path);
    fs::write(path, contents).or_fail("write", path);
}

/// Writes the file unless it has these contents, so that what depends on it is not made again.
pub fn update(path: &Path, contents: impl AsRef<[u8]>) {
    if fs::read(path).ok().as_deref() != Some(contents.as_ref()) {
        write(path, contents);
    }
}

/// Makes `link` lead to `original`, unless something has that path already.
pub fn symlink(original: &Path, link: &Path) {
    if link.symlink_metadata().is_ok() {
        return;
    }
    create_parent(link);
    #[cfg(unix)]
    let made = std::os::unix::fs::symlink(original, link);
    #[cfg(windows)]
    let made = match original.is_dir() {
        true => std::os::windows::fs::symlink_dir(original, link),
        false => std::os::windows::fs::symlink_file(original, link),
    };
    made.or_fail("create the link", link);
}

pub fn make_executable(path: &Path) {
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).or_fail("change", path);
    }
    #[cfg(not(unix))]
    let _ = path;
}

/// What a folder holds, sorted.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let found = fs::read_dir(folder).or_fail("list", folder).map(|entry| Ok(entry?.path()));
    let mut paths = found.collect::<io::Result<Vec<_>>>().or_fail("list", folder);
    paths.sort();
    paths
}

/// A file under its name, or each file of a folder under the folder's name and its own path.
pub fn files_below(name: &str, path: &Path) -> Vec<(String, PathBuf)> {
    if !path.is_dir() {
        return vec![(name.to_owned(), path.to_owned())];
    }
    let below = |entry: &PathBuf| files_below(&format!("{name}/{}", file_name(entry)), entry);
    entries(path).iter().flat_map(below).collect()
}

pub fn file_name(path: impl AsRef<Path>) -> String {
    path.as_ref().file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The words of a command. Its `Debug` form may hold the whole environment, which changes from run to
/// run and can have secrets in it.
pub fn spelling(command: &Command) -> String {
    format!("{:?}", Vec::from_iter([command.get_program()].into_iter().chain(command.get_args())))
}

/// Runs a command that must succeed. Its output is kept from Cargo, which reads a script's own.
pub fn execute(command: &mut Command, purpose: &str) -> Output {
    let program = PathBuf::from(command.get_program());
    let output = match command.stdin(Stdio::null()).output() {
        Ok(output) => output,
        Err(error) => panic!("{purpose} failed: cannot run {}: {error}", program.display()),
    };
    let (stdout, stderr) =
        (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(
        output.status.success(),
        "{purpose} failed ({})\n{stdout}{stderr}\n{}",
        output.status,
        spelling(command)
    );
    output
}
