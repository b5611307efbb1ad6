//! Paths as repository rules see them.

use std::path::MAIN_SEPARATOR_STR;

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use unbazel_ir::RelPath;

/// `path` as seen from `folder`, without `.` and `..`. Like Bazel, this does not look at the disk.
pub(crate) fn absolute(folder: &Utf8Path, path: &str) -> Utf8PathBuf {
    let mut normal = Utf8PathBuf::new();
    // In a full path of Windows, a slash may not count as a separator.
    for component in folder.join(path.replace('/', MAIN_SEPARATOR_STR)).components() {
        match component {
            Utf8Component::ParentDir => _ = normal.pop(),
            other => normal.push(other),
        }
    }
    normal
}

/// The way down from `folder` to `path`, if it lies there.
pub(crate) fn below(folder: &Utf8Path, path: &Utf8Path) -> Option<RelPath> {
    RelPath::new(&Vec::from_iter(path.strip_prefix(folder).ok()?).join("/"))
}

/// Whether only Bazel reads a file of this name, so that the generated build can do without it.
pub(crate) fn is_bazel_file(name: &str) -> bool {
    let name = name.rsplit('/').next().unwrap_or(name);
    matches!(name, "BUILD" | "WORKSPACE" | "WORKSPACE.bzlmod")
        || [".bazel", ".bzl", ".BUILD"].iter().any(|ending| name.ends_with(ending))
}

/// The relative path from one absolute folder to another, with `/` between its segments.
pub(crate) fn relative_path(from: &Utf8Path, to: &Utf8Path) -> String {
    let path = pathdiff::diff_utf8_paths(to, from).unwrap_or_else(|| to.to_owned());
    if path == "" { ".".to_owned() } else { Vec::from_iter(&path).join("/") }
}
