//! The few things that we do to files.

use std::fs;
use std::io::{self, ErrorKind, Write};

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use unbazel_ir::{Diagnostic, RelPath};

pub(crate) fn failure(action: &str, path: &str, error: &io::Error) -> Diagnostic {
    Diagnostic::error("io", format!("cannot {action} {path}: {error}"))
}

/// What lies where a file of ours would.
pub(crate) enum Found {
    Nothing,
    File {
        contents: Vec<u8>,
        executable: bool,
    },
    /// Something that we neither replace nor write through, as the clause says.
    Obstacle(String),
}

/// Looks at `path` without following any link below `folder`: it could lead out of the output.
pub(crate) fn inspect(folder: &Utf8Path, path: &RelPath) -> io::Result<Found> {
    let mut reached = RelPath::default();
    for segment in path.segments() {
        reached = reached.child(segment);
        let whole = folder.join(reached.as_str());
        let metadata = match whole.symlink_metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => break,
            other => other?,
        };
        let is_last = reached == *path;
        let obstacle = match metadata.file_type() {
            kind if kind.is_symlink() => "is a symbolic link",
            kind if kind.is_file() && is_last => {
                let executable = is_executable(&metadata.permissions());
                return Ok(Found::File { contents: fs::read(whole)?, executable });
            }
            kind if kind.is_dir() && !is_last => continue,
            _ if is_last => "is not a plain file",
            _ => "is not a folder",
        };
        return Ok(Found::Obstacle(format!("{reached} {obstacle}")));
    }
    Ok(Found::Nothing)
}

pub(crate) fn read(path: &Utf8Path) -> io::Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}

pub(crate) fn remove(path: &Utf8Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        other => other,
    }
}

/// Where the next version of `path` waits. The name is fixed, so that a later run can clear it away.
pub(crate) fn staged(path: &Utf8Path) -> Utf8PathBuf {
    path.with_file_name(format!(".{}.unbazel-new", path.file_name().unwrap_or_default()))
}

/// Writes the next version of `path` beside it, with the permissions of the present one.
pub(crate) fn stage(path: &Utf8Path, contents: &[u8], executable: bool) -> io::Result<fs::File> {
    let staged = staged(path);
    remove(&staged)?;
    let mut file = fs::File::create_new(&staged)?;
    file.write_all(contents)?;
    let mut permissions = path.metadata().or_else(|_| file.metadata())?.permissions();
    set_executable(&mut permissions, executable);
    // Some file systems have no permissions to set.
    let _ = file.set_permissions(permissions);
    Ok(file)
}

/// Replaces a file in one step, making its folder if need be. The caller holds the
/// [`Lock`](crate::Lock).
pub fn write_atomically(path: &Utf8Path, contents: &[u8]) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let result =
        stage(path, contents, false).map(drop).and_then(|()| fs::rename(staged(path), path));
    if result.is_err() {
        let _ = remove(&staged(path));
    }
    result
}

/// The folder for what can be thrown away.
pub fn cache_folder(workspace: &Utf8Path) -> Utf8PathBuf {
    workspace.join(crate::STATE_FOLDER).join("cache")
}

/// Makes the [`cache_folder`], which ignores itself in git.
pub fn make_cache_folder(workspace: &Utf8Path) -> io::Result<Utf8PathBuf> {
    let folder = cache_folder(workspace);
    if !folder.join(".gitignore").exists() {
        write_atomically(&folder.join(".gitignore"), b"*\n")?;
    }
    Ok(folder)
}

/// The way from one absolute folder to another, with slashes; empty if they are the same.
pub(crate) fn way(from: &Utf8Path, to: &Utf8Path) -> String {
    let plain = |path: &Utf8Path| {
        path.components().fold(RelPath::default(), |so_far, component| match component {
            Utf8Component::ParentDir => so_far.parent().unwrap_or_default(),
            other => so_far.child(other.as_str()),
        })
    };
    let way = plain(to).relative_to(&plain(from));
    if way == "." { String::new() } else { way }
}

#[cfg(unix)]
fn is_executable(permissions: &fs::Permissions) -> bool {
    std::os::unix::fs::PermissionsExt::mode(permissions) & 0o100 != 0
}

#[cfg(unix)]
fn set_executable(permissions: &mut fs::Permissions, executable: bool) {
    use std::os::unix::fs::PermissionsExt;
    let plain = permissions.mode() & !0o111;
    // Whoever may read it may run it.
    permissions.set_mode(if executable { plain | (plain & 0o444) >> 2 } else { plain });
}

#[cfg(not(unix))]
fn is_executable(_: &fs::Permissions) -> bool {
    true
}

#[cfg(not(unix))]
fn set_executable(_: &mut fs::Permissions, _: bool) {}
