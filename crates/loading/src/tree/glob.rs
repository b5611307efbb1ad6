//! Bazel's `glob()` and `subpackages()`, which stop at package boundaries.

use std::collections::BTreeSet;

use anyhow::{bail, ensure};
use unbazel_dialect::Problem;
use unbazel_ir::{FastSet, PackageId, RelPath, Subject};

use super::RepoFiles;
use crate::disk::EntryKind;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Want {
    Files,
    FilesAndFolders,
    Subpackages,
}

pub struct Globber<'a> {
    pub files: &'a RepoFiles,
    pub package: &'a RelPath,
    pub want: Want,
}

impl Globber<'_> {
    /// The sorted matches, relative to the package.
    pub fn glob(
        &self,
        include: &[String],
        exclude: &[String],
        allow_empty: bool,
    ) -> anyhow::Result<Vec<String>> {
        let mut found = BTreeSet::new();
        for pattern in include {
            let mut matches = BTreeSet::new();
            self.walk(self.package, &split(pattern)?, &mut FastSet::default(), &mut matches)?;
            ensure!(
                allow_empty || !matches.is_empty(),
                "glob pattern '{pattern}' matches nothing; set allow_empty = True if that is intended"
            );
            found.append(&mut matches);
        }
        for pattern in exclude {
            // Bazel takes an exclusion without a wildcard for a name, however odd.
            if !pattern.contains('*') {
                found.remove(pattern);
                continue;
            }
            let segments = split(pattern)?;
            found.retain(|path| !matches_path(&segments, &path.split('/').collect::<Vec<_>>()));
        }
        let is_misspelt = |name: &&String| self.files.is_misspelt(&self.package.child(name));
        if let Some(name) = found.iter().find(is_misspelt) {
            let package = PackageId { repo: self.files.repo.clone(), path: self.package.clone() };
            let reason = format!("a glob meets {name}, whose name is not UTF-8");
            return Err(Problem::gap(Subject::Package(package), reason).raise());
        }
        let is_allowed = allow_empty || !found.is_empty();
        ensure!(is_allowed, "the glob is empty; set allow_empty = True if that is intended");
        Ok(found.into_iter().collect())
    }

    fn walk(
        &self,
        folder: &RelPath,
        pattern: &[&str],
        visited: &mut FastSet<(RelPath, usize)>,
        found: &mut BTreeSet<String>,
    ) -> anyhow::Result<()> {
        let Some((&first, after)) = pattern.split_first() else { return Ok(()) };
        let rest = if first == "**" { pattern } else { after };
        if first == "**" {
            // With several `**` a folder is reached along many paths, so visit it only once.
            if !visited.insert((folder.clone(), pattern.len())) {
                return Ok(());
            }
            self.walk(folder, after, visited, found)?;
        }
        // In a large folder, the start of the pattern rules out most names.
        let start = first.split('*').next().unwrap_or_default();
        let may_match = |name: &str, kind| match first {
            "**" => kind != EntryKind::File || after.is_empty(),
            _ => name.starts_with(start) && matches_name(first, name),
        };
        for (path, kind) in self.files.entries_where(folder, may_match) {
            let is_folder = kind != EntryKind::File;
            let is_package = is_folder && self.files.build_file(&path).is_some();
            let wanted = match self.want {
                Want::Files => !is_folder,
                Want::FilesAndFolders => !is_package,
                Want::Subpackages => is_package,
            };
            // `**` also matches no segment at all, but only a folder can be followed by it.
            let is_last = after.is_empty() || (is_folder && after.iter().all(|it| *it == "**"));
            if wanted && is_last {
                found.extend(path.below(self.package).map(str::to_owned));
            }
            if is_folder && !is_package && !rest.is_empty() {
                if self.files.is_misspelt(&path) {
                    // This folder cannot be entered. `glob` reports it unless it is excluded.
                    found.extend(path.below(self.package).map(str::to_owned));
                }
                let is_endless = kind == EntryKind::FolderLink && rest.contains(&"**");
                ensure!(
                    !(is_endless && self.files.is_loop(&path)),
                    "the symbolic link {path} leads back to a folder above it, so ** would never end"
                );
                self.walk(&path, rest, visited, found)?;
            }
        }
        Ok(())
    }
}

fn split(pattern: &str) -> anyhow::Result<Vec<&str>> {
    let segments: Vec<&str> = pattern.split('/').collect();
    for segment in &segments {
        if matches!(*segment, "" | "." | "..") {
            bail!("glob pattern '{pattern}' has an empty, '.' or '..' segment");
        } else if *segment != "**" && segment.contains("**") {
            bail!("in glob pattern '{pattern}', ** must be a whole segment");
        }
    }
    Ok(segments)
}

pub(crate) fn matches_path(pattern: &[&str], path: &[&str]) -> bool {
    let fits = |run: &[&str], names: &[&str]| {
        run.len() == names.len() && run.iter().zip(names).all(|(it, name)| matches_name(it, name))
    };
    // For the segments between two `**`, the earliest match is as good as any.
    let mut runs = pattern.split(|segment| *segment == "**");
    let first = runs.next().unwrap_or_default();
    let Some(last) = runs.next_back() else { return fits(first, path) };
    let Some(end) = path.len().checked_sub(last.len()).filter(|end| *end >= first.len()) else {
        return false;
    };
    let match_end = |from: usize, run: &[&str]| {
        (from + run.len()..=end).find(|to| fits(run, &path[to - run.len()..*to]))
    };
    fits(first, &path[..first.len()])
        && fits(last, &path[end..])
        && runs.try_fold(first.len(), match_end).is_some()
}

fn matches_name(pattern: &str, name: &str) -> bool {
    // A bare `*` matches a hidden file, but `*.txt` does not.
    if pattern != "*" && name.starts_with('.') && !pattern.starts_with('.') {
        return false;
    }
    let Some((head, tail)) = pattern.split_once('*') else { return pattern == name };
    let (middle, end) = tail.rsplit_once('*').unwrap_or(("", tail));
    let between = name.strip_prefix(head).and_then(|rest| rest.strip_suffix(end));
    middle.split('*').fold(between, |rest, piece| Some(rest?.split_once(piece)?.1)).is_some()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn matches(pattern: &str, path: &str) -> bool {
        matches_path(&split(pattern).unwrap(), &path.split('/').collect::<Vec<_>>())
    }

    #[test]
    fn a_star_stays_in_its_segment() {
        assert!(matches("*_test.c", "a_test.c"));
        assert!(!matches("*_test.c", "deep/a_test.c"));
        assert!(matches("a*b*c", "abbc"));
        assert!(!matches("ab*ba", "aba"));
    }

    #[test]
    fn two_stars_match_any_number_of_segments() {
        assert!(matches("**/tests/**", "tests/x.c"));
        assert!(matches("**/tests/**", "a/b/tests/c/x.c"));
        assert!(!matches("**/tests/**", "a/tests.c"));
    }

    #[test]
    fn hidden_files_need_a_bare_star_or_a_dot() {
        assert!(matches("*", ".a.txt") && matches(".*.txt", ".a.txt") && matches("**", ".a/b"));
        assert!(!matches("*.txt", ".a.txt"));
    }

    #[test]
    fn malformed_patterns_are_refused() {
        for pattern in ["", "/a", "a/", "../a", "a**", "./a"] {
            assert!(split(pattern).is_err(), "{pattern}");
        }
    }

    #[test]
    fn many_double_stars_do_not_multiply() {
        assert!(!matches(&("**/a/".repeat(40) + "b"), &("a/".repeat(200) + "c")));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 4000, ..Default::default() })]

        #[test]
        fn matching_agrees_with_the_glob_crate(
            pattern in r"((\*\*|\*|\*?([ab]\*?){1,2})/){0,3}\*?([ab]\*?){1,2}",
            path in "([ab]{1,2}/){0,3}[ab]{1,3}",
        ) {
            let options = glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
            let expected = glob::Pattern::new(&pattern).unwrap().matches_with(&path, options);
            prop_assert_eq!(matches(&pattern, &path), expected);
        }
    }
}
