//! The folders that a run may change.
//!
//! A checkout brings its own configuration, manifest, journal and links, so none of those can allow
//! a change outside the workspace. Only the user can, or the folder itself: an output that lies
//! outside names its workspace in a note, and no checkout can put that note there.

use std::io::{self, ErrorKind};

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use unbazel_ir::{Code, Diagnostic, OutputFile, Ownership, RelPath};

use crate::crates::Crate;
use crate::disk::{self, failure, read_below};

/// The note in an output folder that lies outside its workspace.
pub const OWNER_NOTE: &str = ".unbazel-workspace";
const NOTE_HEADING: &str = "# unbazel writes this folder for the workspace at this path.\n";

/// A file in one of these can make version control run a program.
const VERSION_CONTROL: [&str; 4] = [".git", ".hg", ".jj", ".svn"];

/// What the user has allowed, on the command line or in the environment.
#[derive(Clone, Debug, Default)]
pub enum Outside {
    #[default]
    Nothing,
    /// One folder, as an absolute path with no link in it.
    Folder(Utf8PathBuf),
    Anything,
}

/// The note for an output folder, given the relative path from there to the workspace.
pub fn owner_note(workspace: &str) -> (RelPath, OutputFile) {
    let file = OutputFile::new(format!("{NOTE_HEADING}{workspace}\n"), Ownership::Verbatim);
    (RelPath::default().child(OWNER_NOTE), file)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    /// The folder is in the workspace, or its note names the workspace.
    Own,
    /// The folder lies outside the workspace, and the user has allowed it.
    Allowed,
    Refused,
}

/// Whether a run may change the output `folder`, which is from the workspace root.
pub(crate) fn access(
    workspace: &Utf8Path,
    folder: &str,
    outside: &Outside,
) -> Result<Access, Diagnostic> {
    let unreadable = |error| failure("read", folder, &error);
    let root = real(workspace).map_err(unreadable)?;
    let resolved = real(&root.join(folder)).map_err(unreadable)?;
    refuse_version_control(&disk::relative_path(&root, &resolved))?;
    if resolved.starts_with(&root) {
        return Ok(Access::Own);
    }
    if let Some(note) = read_below(&resolved, OWNER_NOTE).map_err(unreadable)? {
        let named = String::from_utf8_lossy(&note).lines().last().unwrap_or_default().to_owned();
        let owner = real(&resolved.join(&named)).map_err(unreadable)?;
        if owner == root {
            return Ok(Access::Own);
        }
        // A workspace that was renamed may have its output back, if the user says so.
        if owner.try_exists().map_err(unreadable)? {
            let message = format!(
                "cannot write in {folder}: it holds the output of another workspace, {}",
                disk::relative_path(&root, &owner)
            );
            let help = "convert into another folder with `--out DIR`".to_owned();
            return Err(Diagnostic::error(Code::ForeignFile, message).with_help(help));
        }
    } else if builds_workspace(&resolved, &root).map_err(unreadable)? {
        return Ok(Access::Own);
    }
    Ok(match outside {
        Outside::Anything => Access::Allowed,
        Outside::Folder(named) if *named == resolved => Access::Allowed,
        _ => Access::Refused,
    })
}

/// Like [`access`], for a folder that the run has to change.
pub(crate) fn require_access(
    workspace: &Utf8Path,
    folder: &str,
    outside: &Outside,
) -> Result<Access, Diagnostic> {
    let access = access(workspace, folder, outside)?;
    if access == Access::Refused {
        let message = format!(
            "cannot write in {folder}: it lies outside the workspace, and was not made for it"
        );
        let help = "if you want the output there, add --allow=outside-output".to_owned();
        return Err(Diagnostic::error(Code::NeedsConsent, message).with_help(help));
    }
    Ok(access)
}

pub(crate) fn refuse_version_control(path: &str) -> Result<(), Diagnostic> {
    // Some file systems ignore case, and Windows ignores dots and spaces at the end of a name.
    let is_one = |name: &&str| {
        let name = name.trim_end_matches(['.', ' ']);
        VERSION_CONTROL.iter().any(|it| it.eq_ignore_ascii_case(name))
    };
    match path.split(['/', '\\']).find(is_one) {
        Some(name) => {
            let message = format!("cannot write {path}: {name} belongs to version control");
            Err(Diagnostic::error(Code::ForeignFile, message))
        }
        None => Ok(()),
    }
}

/// Whether an interrupted run may have staged `path`, given the output folders that are open to it.
pub(crate) fn may_have_staged(workspace: &Utf8Path, path: &str, open: &[Utf8PathBuf]) -> bool {
    let is_open = || -> io::Result<bool> {
        let (root, resolved) = (real(workspace)?, real(&workspace.join(path))?);
        let staged = disk::staged(&workspace.join(path));
        let above = real(staged.parent().unwrap_or(&staged))?;
        let mut is_open = above.starts_with(&root);
        for folder in open {
            // A new output folder is staged as a whole, beside the first of its parents that is missing.
            let folder = real(folder)?;
            is_open |= above.starts_with(&folder)
                || folder.starts_with(&resolved)
                    && resolved.parent() == Some(&above)
                    && !resolved.exists();
        }
        Ok(is_open && refuse_version_control(&disk::relative_path(&root, &above)).is_ok())
    };
    is_open().unwrap_or(false)
}

/// Where an absolute path leads, through all its links. Its end need not exist.
fn real(path: &Utf8Path) -> io::Result<Utf8PathBuf> {
    let mut real = Utf8PathBuf::new();
    for component in path.components() {
        disk::push(&mut real, component);
        if matches!(component, Utf8Component::Prefix(_)) {
            continue;
        }
        match real.canonicalize_utf8() {
            Ok(resolved) => real = resolved,
            Err(error) if error.kind() == ErrorKind::NotFound && real.is_symlink() => {
                return Err(io::Error::other("a symbolic link on the way leads nowhere"));
            }
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(real)
}

/// Whether `folder` has generated files that take their sources from `workspace`. The first release
/// wrote no note, so this is how its output is known until the next run adds one.
fn builds_workspace(folder: &Utf8Path, workspace: &Utf8Path) -> io::Result<bool> {
    let generated = |path: &str| -> io::Result<String> {
        // The file of an ejected package has no marks.
        let found = read_below(folder, path)?;
        Ok(String::from_utf8_lossy(&found.unwrap_or_default()).into_owned())
    };
    let words = |text: String| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let back = disk::relative_path(folder, workspace);
    let cmake = words(generated("CMakeLists.txt")?);
    if [back.clone(), format!("\"{back}\"")]
        .iter()
        .any(|it| cmake.contains(&format!(" WORKSPACE {it} NAME ")))
        || generated("unbazel-crates/project/lib.rs")?.contains(&format!(" sources: {back:?},"))
    {
        return Ok(true);
    }
    // A workspace of plain Rust crates has no project crate, but each names its own source.
    let crates = match folder.join("unbazel-crates/targets").read_dir_utf8() {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(false);
        }
        other => other?,
    };
    for entry in crates {
        let path = format!("unbazel-crates/targets/{}/Cargo.toml", entry?.file_name());
        let Some(found) = Crate::of(&path, &generated(&path)?) else { continue };
        if let (Some(package), Some(source)) = (found.package().strip_prefix("//"), &found.source)
            && real(&folder.join(source))?.starts_with(workspace.join(package))
        {
            return Ok(true);
        }
    }
    Ok(false)
}
