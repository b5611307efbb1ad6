//! The text of a command, with the paths in it as typed pieces.
//!
//! Starlark builds command lines out of strings, so the paths are found again afterwards, by
//! comparing each run of path characters with the files that the action declares.

use std::fmt;

use crate::{ExecPath, FastMap, RelPath, Repo, Root};

/// A script, an argument or a file's content. [`Display`](fmt::Display) spells each path as it is
/// in
/// Bazel's execution root. A back end that lays files out differently spells the pieces itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ActionText(pub Vec<Fragment>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Fragment {
    Literal(String),
    Path(PathRole, ExecPath),
}

/// What a path is to the action that names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PathRole {
    /// A file that it reads. The root of the path tells a source from a generated file.
    Input,
    Output,
    /// The program of one of its tools.
    Tool,
    /// Any other path below `bazel-out/*/bin` or in another repository. Mostly that is a folder.
    Folder,
}

impl<T: Into<String>> From<T> for ActionText {
    fn from(text: T) -> Self {
        Self(vec![Fragment::Literal(text.into())])
    }
}

impl fmt::Display for ActionText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|fragment| match fragment {
            Fragment::Literal(text) => f.write_str(text),
            Fragment::Path(_, path) => f.write_str(&path.exec_text()),
        })
    }
}

/// The paths that the texts of one action may name.
#[derive(Default)]
pub(crate) struct KnownPaths<'a> {
    /// The files by their last segment, so that a search need not format every path.
    files: FastMap<&'a str, Vec<(PathRole, &'a ExecPath)>>,
    /// The source root and the generated root of each repository, each with its text.
    roots: Vec<(String, ExecPath)>,
}

impl<'a> KnownPaths<'a> {
    /// Adds a path. If it is added with two roles, the first one counts.
    pub fn add(&mut self, role: PathRole, path: &'a ExecPath) {
        self.files.entry(path.path.file_name()).or_default().push((role, path));
        let root = &path.root;
        for repo in [&path.repo, &Repo::MAIN] {
            let is_known = self.roots.iter().any(|(_, it)| it.root == *root && it.repo == *repo);
            if !is_known && (*root != Root::Source || !repo.is_main()) {
                let folder =
                    ExecPath { root: root.clone(), repo: repo.clone(), path: RelPath::default() };
                self.roots.push((folder.exec_text(), folder));
            }
        }
    }

    /// Turns the paths in the literals of `text` into typed pieces. The spelling stays the same.
    pub fn mark(&self, text: &mut ActionText) {
        for fragment in std::mem::take(&mut text.0) {
            match fragment {
                Fragment::Literal(literal) => self.split(&literal, &mut text.0),
                path => text.0.push(path),
            }
        }
    }

    fn split(&self, text: &str, fragments: &mut Vec<Fragment>) {
        // A whole argument may be a path that has spaces or other odd characters.
        if let Some(file) = self.file(text) {
            return fragments.push(file);
        }
        let is_separator = |c: char| c.is_whitespace() || "\"'`=,:;|&<>(){}[]$\\".contains(c);
        let (mut copied, mut end) = (0, 0);
        for run in text.split_inclusive(is_separator) {
            let (start, word) = (end, run.strip_suffix(is_separator).unwrap_or(run));
            end += run.len();
            if let Some((found, path)) = self.find(word) {
                let before = &text[copied..start + found.start];
                fragments.extend((!before.is_empty()).then(|| Fragment::Literal(before.into())));
                fragments.push(path);
                copied = start + found.end;
            }
        }
        if copied < text.len() || text.is_empty() {
            fragments.push(Fragment::Literal(text[copied..].into()));
        }
    }

    /// The path in a word such as `a/b.txt`, `./tool`, `@args.txt` or `-Ibazel-out/default/bin/a`.
    fn find(&self, word: &str) -> Option<(std::ops::Range<usize>, Fragment)> {
        let bare = word.strip_prefix("./").or(word.strip_prefix('@')).unwrap_or(word);
        if let Some(file) = self.file(bare) {
            return Some((word.len() - bare.len()..word.len(), file));
        }
        let located =
            self.roots.iter().filter(|_| word.contains('/')).filter_map(|(text, root)| {
                let start = word.find(text)?;
                let (before, after) = (&word[..start], &word[start + text.len()..]);
                // `a/external/x` is a folder of the main repository that only looks like another's.
                let is_apart =
                    root.root != Root::Source || !before.trim_start_matches("./").contains('/');
                (is_apart && (after.is_empty() || after.starts_with('/')))
                    .then_some((start, text, root))
            });
        let (start, text, root) = located.max_by_key(|(_, text, _)| text.len())?;
        let below = word[start + text.len()..].trim_end_matches('/');
        let (end, path) = match below.strip_prefix('/').and_then(RelPath::new) {
            Some(path) if path.len() + 1 == below.len() => (below.len(), path),
            _ => (0, RelPath::default()),
        };
        let found = start..start + text.len() + end;
        let folder = || Fragment::Path(PathRole::Folder, ExecPath { path, ..root.clone() });
        Some((found.clone(), self.file(&word[found]).unwrap_or_else(folder)))
    }

    fn file(&self, text: &str) -> Option<Fragment> {
        let candidates = self.files.get(text.rsplit('/').next()?)?;
        let (role, path) = candidates.iter().find(|(_, path)| path.exec_text() == text)?;
        Some(Fragment::Path(*role, (*path).clone()))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::Variant;

    fn marked(text: &str) -> ActionText {
        let path = |root, repo, path| ExecPath { root, repo, path: RelPath::new(path).unwrap() };
        let bin = || Root::Bin(Variant::default());
        let files = [
            (PathRole::Output, path(bin(), Repo::MAIN, "a/out.h")),
            (PathRole::Tool, path(bin(), Repo::named("z"), "gen")),
            (PathRole::Input, path(Root::Source, Repo::MAIN, "a/in put.txt")),
            (PathRole::Input, path(Root::Source, Repo::MAIN, "run.sh")),
            (PathRole::Input, path(Root::Source, Repo::named("z"), "z.h")),
        ];
        let (mut known, mut text) = (KnownPaths::default(), ActionText::from(text));
        files.iter().for_each(|(role, path)| known.add(*role, path));
        known.mark(&mut text);
        text
    }

    #[test]
    fn each_path_gets_its_role() {
        for (text, expected) in [
            ("a/in put.txt", "<Input a/in put.txt>"),
            ("./run.sh >bazel-out/default/bin/a/out.h;", "./<Input run.sh> ><Output a/out.h>;"),
            ("$PWD/bazel-out/default/bin/external/z/gen", "$PWD/<Tool gen>"),
            ("-Iexternal/z/inc/ --to=bazel-out/default/bin", "-I<Folder inc>/ --to=<Folder >"),
            ("bazel-out/default/bin/a/../b", "<Folder >/a/../b"),
            ("b/run.sh a/external/z/z.h external/zz", "b/run.sh a/external/z/z.h external/zz"),
        ] {
            let show = |fragment: &Fragment| match fragment {
                Fragment::Literal(text) => text.clone(),
                Fragment::Path(role, path) => format!("<{role:?} {}>", path.path),
            };
            assert_eq!(String::from_iter(marked(text).0.iter().map(show)), expected);
        }
    }

    proptest! {
        #[test]
        fn marking_keeps_the_spelling_and_leaves_no_generated_path_as_text(
            text in r"(bazel-out/default/bin|external/z|a|out\.h|run\.sh|[/ .=@é]){0,12}",
        ) {
            let marked = marked(&text);
            prop_assert_eq!(marked.to_string(), text);
            let is_missed = |it: &Fragment| {
                matches!(it, Fragment::Literal(text) if text.contains(" bazel-out/default/bin "))
            };
            prop_assert!(!marked.0.iter().any(is_missed));
        }
    }
}
