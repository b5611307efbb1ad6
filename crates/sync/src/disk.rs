//! The operations on files and paths that planning and writing share.

use std::fs;
use std::io::{self, ErrorKind, Read, Write};
use std::sync::RwLock;

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use unbazel_ir::{Code, Diagnostic, FastMap, RelPath};

/// The folder in the workspace root that holds the manifest, the journal and the cache.
pub const STATE_FOLDER: &str = ".unbazel";

pub(crate) fn failure(action: &str, path: &str, error: &io::Error) -> Diagnostic {
    Diagnostic::error(Code::Io, format!("cannot {action} {path}: {error}"))
}

/// What lies where a file of ours would.
pub(crate) enum Found {
    Nothing,
    File {
        contents: Vec<u8>,
        executable: bool,
    },
    /// Something that we neither replace nor write through. The text says what it is.
    Obstacle(String),
}

/// Looks at files without following any link below a folder: it could lead out of the output.
pub(crate) struct Inspector<'a> {
    folder: &'a Utf8Path,
    /// For each parent folder looked at so far: true if it is a real folder, false if it is absent.
    folders: RwLock<FastMap<String, bool>>,
}

impl<'a> Inspector<'a> {
    pub fn new(folder: &'a Utf8Path) -> Self {
        Self { folder, folders: RwLock::default() }
    }

    fn note(&self, folder: &str, exists: bool) {
        if let Ok(mut folders) = self.folders.write() {
            folders.insert(folder.to_owned(), exists);
        }
    }

    fn noted(&self, folder: &str) -> Option<bool> {
        self.folders.read().ok()?.get(folder).copied()
    }

    /// Whether it has found the folder that `path` lies in.
    pub fn has_seen_folder_of(&self, path: &RelPath) -> bool {
        path.rsplit_once('/').is_some_and(|(folder, _)| self.noted(folder) == Some(true))
    }

    pub fn inspect(&self, path: &RelPath) -> io::Result<Found> {
        for end in path.match_indices('/').map(|(at, _)| at).chain([path.len()]) {
            let (reached, is_last) = (&path[..end], end == path.len());
            match self.noted(reached) {
                Some(true) if !is_last => continue,
                Some(false) => break,
                _ => {}
            }
            let whole = self.folder.join(reached);
            let metadata = match whole.symlink_metadata() {
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    if !is_last {
                        self.note(reached, false);
                    }
                    break;
                }
                other => other?,
            };
            let obstacle = match metadata.file_type() {
                kind if kind.is_symlink() => "is a symbolic link",
                kind if kind.is_file() && is_last => {
                    let mut contents = Vec::with_capacity(metadata.len() as usize + 1);
                    // Without `take`, `read_to_end` would ask the system for the size again.
                    fs::File::open(whole)?.take(u64::MAX).read_to_end(&mut contents)?;
                    return Ok(Found::File {
                        contents,
                        executable: is_executable(&metadata.permissions()),
                    });
                }
                kind if kind.is_dir() && !is_last => {
                    self.note(reached, true);
                    continue;
                }
                _ if is_last => "is not a plain file",
                _ => "is not a folder",
            };
            return Ok(Found::Obstacle(format!("{reached} {obstacle}")));
        }
        Ok(Found::Nothing)
    }
}

/// The plain file at `path` below `folder`, if one lies there and no link leads to it.
pub(crate) fn read_below(folder: &Utf8Path, path: &str) -> io::Result<Option<Vec<u8>>> {
    Ok(match Inspector::new(folder).inspect(&RelPath::default().child(path))? {
        Found::File { contents, .. } => Some(contents),
        Found::Nothing | Found::Obstacle(_) => None,
    })
}

pub(crate) fn read(path: &Utf8Path) -> io::Result<Option<Vec<u8>>> {
    let read = |found: fs::Metadata| match found.is_file() || found.is_dir() {
        true => fs::read(path),
        // A pipe or a device might never end.
        false => Err(io::Error::other("it is not a plain file")),
    };
    match path.metadata().and_then(read) {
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

/// The temporary path for the next version of `path`. It is fixed, so that a later run can clean
/// up.
pub(crate) fn staged(path: &Utf8Path) -> Utf8PathBuf {
    path.with_file_name(format!(".{}.unbazel-new", path.file_name().unwrap_or_default()))
}

/// Removes whatever was staged for `path`, as far as it can.
pub(crate) fn discard_staged(path: &Utf8Path) {
    let staged = staged(path);
    let _ = remove(&staged).or_else(|_| fs::remove_dir_all(&staged));
}

/// Writes a file below a staged folder, and makes its parent folders.
pub(crate) fn create(path: &Utf8Path, contents: &[u8], executable: bool) -> io::Result<fs::File> {
    let mut file =
        fs::File::create_new(path).or_else(|error| match (error.kind(), path.parent()) {
            (ErrorKind::NotFound, Some(folder)) => {
                fs::create_dir_all(folder).and_then(|()| fs::File::create_new(path))
            }
            _ => Err(error),
        })?;
    file.write_all(contents)?;
    if executable {
        give_permissions(&file, file.metadata()?.permissions(), true);
    }
    Ok(file)
}

fn give_permissions(file: &fs::File, mut permissions: fs::Permissions, executable: bool) {
    set_executable(&mut permissions, executable);
    // Some file systems have no permissions to set.
    let _ = file.set_permissions(permissions);
}

/// Writes the next version of `path` beside it. If that `replaces` a file, it gets its permissions.
pub(crate) fn stage(
    path: &Utf8Path,
    contents: &[u8],
    executable: bool,
    replaces: bool,
) -> io::Result<fs::File> {
    let staged = staged(path);
    let mut file = fs::File::create_new(&staged).or_else(|error| match error.kind() {
        ErrorKind::AlreadyExists => remove(&staged).and_then(|()| fs::File::create_new(&staged)),
        _ => Err(error),
    })?;
    file.write_all(contents)?;
    if replaces || executable {
        give_permissions(
            &file,
            path.metadata().or_else(|_| file.metadata())?.permissions(),
            executable,
        );
    }
    Ok(file)
}

/// Replaces a file in one step, making its folder if need be. The caller holds the
/// [`Lock`](crate::Lock).
pub fn write_atomically(path: &Utf8Path, contents: &[u8]) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let result =
        stage(path, contents, false, true).map(drop).and_then(|()| fs::rename(staged(path), path));
    if result.is_err() {
        let _ = remove(&staged(path));
    }
    result
}

/// The folder for what can be thrown away.
pub fn cache_folder(workspace: &Utf8Path) -> Utf8PathBuf {
    workspace.join(STATE_FOLDER).join("cache")
}

/// Makes the [`cache_folder`], which ignores itself in git.
pub fn make_cache_folder(workspace: &Utf8Path) -> io::Result<Utf8PathBuf> {
    let folder = cache_folder(workspace);
    if !folder.join(".gitignore").exists() {
        write_atomically(&folder.join(".gitignore"), b"*\n")?;
    }
    Ok(folder)
}

/// The path from the absolute folder `from` to the absolute path `to`, with forward slashes. It is
/// `.` if they are the same. No link is followed.
pub fn relative_path(from: &Utf8Path, to: &Utf8Path) -> String {
    let [from, to] = [from, to].map(|path| {
        let mut normalized = Utf8PathBuf::new();
        path.components().for_each(|component| push(&mut normalized, component));
        normalized
    });
    let relative = pathdiff::diff_utf8_paths(&to, from).unwrap_or(to);
    if relative == "" { ".".to_owned() } else { relative.iter().join("/") }
}

/// Appends a component to an absolute path. `..` removes the last one instead.
pub(crate) fn push(path: &mut Utf8PathBuf, component: Utf8Component) {
    if component == Utf8Component::ParentDir { _ = path.pop() } else { path.push(component) }
}

/// The folder of a path that has slashes; empty if it names none.
pub(crate) fn parent_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// Where the relative `path` leads from `folder`. Unlike a [`RelPath`], either may begin with `..`.
pub(crate) fn join(folder: &str, path: &str) -> String {
    let mut segments = Vec::new();
    for segment in folder.split('/').chain(path.split('/')) {
        match segment {
            "" | "." => {}
            ".." if segments.last().is_some_and(|last| *last != "..") => _ = segments.pop(),
            _ => segments.push(segment),
        }
    }
    segments.join("/")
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
