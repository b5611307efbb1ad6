//! Bazel's `glob()`, for a repository whose files were unknown when it was converted.

use std::path::Path;

use crate::system::{entries, file_name};

#[derive(Clone, Copy, Default)]
pub struct Glob<'a> {
    /// The package's folder in the execution root. The other paths begin there.
    pub package: &'a str,
    pub include: &'a [&'a str],
    pub exclude: &'a [&'a str],
    /// Folders that are packages although they have no BUILD file.
    pub subpackages: &'a [&'a str],
}

impl Glob<'_> {
    /// The matching files of the package at `folder`, by their paths in the execution root.
    pub(crate) fn expand(&self, folder: &Path) -> Vec<String> {
        let mut found = Vec::new();
        self.walk(folder, &[], &mut found);
        found
    }

    fn walk(&self, folder: &Path, above: &[&str], found: &mut Vec<String>) {
        for entry in entries(folder) {
            let name = file_name(&entry);
            let path = [above, &[name.as_str()]].concat();
            let any = |patterns: &[&str]| {
                patterns.iter().any(|pattern| matches(&Vec::from_iter(pattern.split('/')), &path))
            };
            if entry.is_dir() {
                let is_package = self.subpackages.contains(&path.join("/").as_str())
                    || ["BUILD", "BUILD.bazel"].iter().any(|build| entry.join(build).is_file());
                if !is_package {
                    self.walk(&entry, &path, found);
                }
            } else if any(self.include) && !any(self.exclude) {
                found.push(format!("{}/{}", self.package, path.join("/")));
            }
        }
    }
}

fn matches(pattern: &[&str], path: &[&str]) -> bool {
    match (pattern, path) {
        ([], _) => path.is_empty(),
        (["**", rest @ ..], _) => (0..=path.len()).any(|skip| matches(rest, &path[skip..])),
        // Only a bare `*`, or a pattern with the dot written out, matches a hidden file.
        ([segment, rest @ ..], [name, below @ ..]) => {
            (*segment == "*" || !name.starts_with('.') || segment.starts_with('.'))
                && matches_name(segment, name)
                && matches(rest, below)
        }
        _ => false,
    }
}

fn matches_name(pattern: &str, name: &str) -> bool {
    let Some((head, tail)) = pattern.split_once('*') else { return pattern == name };
    name.strip_prefix(head).is_some_and(|rest| {
        (0..=rest.len()).filter_map(|skip| rest.get(skip..)).any(|end| matches_name(tail, end))
    })
}
