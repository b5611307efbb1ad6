//! A folder of links to the workspace, in which Cargo can write its lock file.

use std::{fs, io};

use camino::{Utf8Path, Utf8PathBuf};

use super::{Build, System};

/// The folder of the Cargo workspace inside a CMake build.
const RUST_IN_CMAKE: &str = "unbazel-rust";

/// Mirrors the folder that holds both the workspace and the build, so that relative paths between
/// them still hold. Returns the build's folder in the mirror.
pub(super) fn make(root: &Utf8Path, build: &Build, mirror: &Utf8Path) -> io::Result<Utf8PathBuf> {
    let top = root.ancestors().find(|it| build.folder.starts_with(it)).unwrap_or(root);
    let manifests = match build.system {
        System::Cargo => build.folder.to_owned(),
        System::Cmake => build.folder.join(RUST_IN_CMAKE),
    };
    let mirrored = |path: &Utf8Path| mirror.join(path.strip_prefix(top).unwrap_or(path));
    for folder in manifests.ancestors().filter(|it| it.starts_with(top) && it.is_dir()) {
        fs::create_dir_all(mirrored(folder))?;
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let copy = mirrored(folder).into_std_path_buf().join(entry.file_name());
            if entry.file_name() == "Cargo.lock" {
                fs::copy(entry.path(), copy)?;
            } else if !copy.exists() {
                #[cfg(unix)]
                std::os::unix::fs::symlink(entry.path(), copy)?;
            }
        }
    }
    Ok(mirrored(build.folder))
}
