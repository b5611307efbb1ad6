//! Where a command runs, and how the paths on its command line are resolved and shown.

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use unbazel_ir::{Code, Diagnostic, RelPath};
use unbazel_sync::relative_path;

use crate::exit::io_error;

const BOUNDARY_FILES: [&str; 4] = ["MODULE.bazel", "REPO.bazel", "WORKSPACE.bazel", "WORKSPACE"];

/// The workspace root and the folder that a command runs in. Both are absolute and free of links.
pub struct Paths {
    root: Utf8PathBuf,
    folder: Utf8PathBuf,
}

impl Paths {
    pub fn find(folder: &Utf8Path) -> Result<Self, Diagnostic> {
        let folder = existing_folder(folder)?;
        let Some(root) = workspace_around(&folder).map(Utf8Path::to_owned) else {
            let message = format!("no MODULE.bazel or WORKSPACE file is in or above {folder}");
            return Err(Diagnostic::error(Code::NoWorkspace, message).with_help(
                "name the workspace with -C DIR, or try one file with `unbazel translate`"
                    .to_owned(),
            ));
        };
        unbazel_bazel::refuse_links(&root, &unbazel_sync::cache_folder(&root))?;
        Ok(Self { root, folder })
    }

    pub fn root(&self) -> &Utf8Path {
        &self.root
    }

    /// The command's folder, which relative labels and patterns start from.
    pub fn package(&self) -> RelPath {
        RelPath::default().child(&relative_path(&self.root, &self.folder))
    }

    /// The absolute form of a path on the command line, which need not exist.
    pub fn resolve(&self, path: &Utf8Path) -> Utf8PathBuf {
        match path.strip_prefix("%workspace%") {
            Ok(rest) => resolve(&self.root, rest),
            Err(_) => resolve(&self.folder, path),
        }
    }

    /// Like [`resolve`](Self::resolve), for a path that will be written. By naming a path the user
    /// allows writing there, but not through a link in the checkout that leaves the workspace.
    pub fn destination(&self, path: &Utf8Path) -> Result<Utf8PathBuf, Diagnostic> {
        let resolved = self.resolve(path);
        let is_own_link = |part: &&Utf8Path| {
            let (Some(above), Some(name)) = (part.parent(), part.file_name()) else { return false };
            let above = self.resolve(above);
            above.starts_with(&self.root) && above.join(name).is_symlink()
        };
        match path.ancestors().find(is_own_link).filter(|_| !resolved.starts_with(&self.root)) {
            Some(link) => {
                let message = format!(
                    "cannot write in {link}: it is a symbolic link that leaves the workspace"
                );
                let help = format!("if you mean {}, name that instead", self.show(&resolved));
                Err(Diagnostic::error(Code::NeedsConsent, message).with_help(help))
            }
            None => Ok(resolved),
        }
    }

    /// A path on the command line as it is recorded: from the workspace root.
    pub fn recorded(&self, path: &Utf8Path) -> String {
        relative_path(&self.root, &self.resolve(path))
    }

    /// An absolute path as the user would type it.
    pub fn show(&self, path: &Utf8Path) -> String {
        // With `-C`, the user's shell is not in the command's folder.
        let shell = existing_folder(".".into());
        relative_path(shell.as_deref().unwrap_or(&self.folder), path)
    }
}

pub fn existing_folder(folder: &Utf8Path) -> Result<Utf8PathBuf, Diagnostic> {
    let enter = || folder.read_dir().and_then(|_| folder.canonicalize_utf8());
    enter().map_err(|error| io_error(format_args!("enter the folder {folder}"), &error))
}

/// The root of the nearest workspace that has `folder` in it.
pub fn workspace_around(folder: &Utf8Path) -> Option<&Utf8Path> {
    folder.ancestors().find(|above| BOUNDARY_FILES.iter().any(|name| above.join(name).is_file()))
}

/// Resolves `path` against `base`. Links are followed as far as the path exists, because a relative
/// path that begins with `..` is right only between real folders.
pub fn resolve(base: &Utf8Path, path: &Utf8Path) -> Utf8PathBuf {
    let mut resolved = base.to_owned();
    for component in path.components() {
        match component {
            Utf8Component::CurDir => {}
            Utf8Component::ParentDir => drop(resolved.pop()),
            other => resolved.push(other),
        }
        resolved = resolved.canonicalize_utf8().unwrap_or(resolved);
    }
    resolved
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_recorded_from_the_root() {
        let paths = Paths { root: "/absent/ws".into(), folder: "/absent/ws/a".into() };
        assert_eq!(paths.package().as_str(), "a");
        for (typed, recorded) in
            [("out", "a/out"), ("..", "."), ("/absent/x/", "../x"), ("%workspace%/./b", "b")]
        {
            assert_eq!(paths.recorded(typed.into()), recorded);
        }
    }
}
