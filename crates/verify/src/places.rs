//! Gives the files that a generated build reads and writes the names that they have under Bazel.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::fs;

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use unbazel_ir::{Project, RepositorySource};

use crate::names::{BIN, Names};

/// The system gives up on a chain of links at about this length too.
const MAX_LINKS: usize = 40;

pub struct Places<'a> {
    names: &'a Names,
    scratch: &'a Utf8Path,
    /// The folders of the workspace and of local repositories, innermost first. Each has the start
    /// of the names of its files.
    sources: Vec<(Utf8PathBuf, String)>,
    /// All files of Bazel's actions.
    known: HashSet<&'a str>,
    /// Those that a build makes or downloads, by the last part of their path.
    by_file_name: HashMap<&'a str, Vec<&'a str>>,
    /// The files that the build has made, by their names under Bazel.
    made: HashMap<String, Vec<Utf8PathBuf>>,
    followed: RefCell<HashMap<String, Utf8PathBuf>>,
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

impl<'a> Places<'a> {
    pub fn new(
        names: &'a Names,
        project: &Project,
        [root, scratch]: [&'a Utf8Path; 2],
        known: HashSet<&'a str>,
    ) -> Self {
        let real = |path: Utf8PathBuf| path.canonicalize_utf8().unwrap_or(path);
        let mut sources = vec![(real(root.to_owned()), String::new())];
        for repository in project.repositories.iter().filter(|it| !it.repo.is_main()) {
            if let RepositorySource::Local(path) = &repository.source {
                let start = format!("external/{}/", repository.repo.name());
                sources.push((real(root.join(path)), start));
            }
        }
        sources.sort_by_key(|(folder, _)| Reverse(folder.as_str().len()));
        let mut by_file_name: HashMap<_, Vec<_>> = HashMap::new();
        let is_made = |path: &&str| path.starts_with(BIN) || path.starts_with("external/");
        for path in known.iter().copied().filter(is_made) {
            if !path.contains("/_virtual_includes/") && !path.contains("/_solib_") {
                by_file_name.entry(file_name(path)).or_default().push(path);
            }
        }
        let (made, followed) = (HashMap::new(), RefCell::default());
        Self { names, scratch, sources, known, by_file_name, made, followed }
    }

    /// Finds the files that the build has made below `folder`.
    pub fn survey(&mut self, folder: &Utf8Path) {
        let mut made: HashMap<_, Vec<_>> = HashMap::new();
        for entry in walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten() {
            let Some(path) = Utf8Path::from_path(entry.path()) else { continue };
            // Only a file is known by its name alone, since a build has many folders of its own.
            let name = match entry.file_type().is_dir() {
                true => self.spelled(path).filter(|name| self.is_known(name)),
                false if self.by_file_name.contains_key(file_name(path.as_str())) => {
                    self.product(path)
                }
                false => None,
            };
            name.into_iter().for_each(|name| made.entry(name).or_default().push(path.to_owned()));
        }
        self.made = made;
    }

    pub fn is_known(&self, name: &str) -> bool {
        self.known.contains(name)
    }

    pub fn is_scratch(&self, path: &Utf8Path) -> bool {
        path.starts_with(self.scratch)
    }

    /// Whether a real path is in the workspace, a local repository or the scratch folder.
    pub fn is_inside(&self, path: &Utf8Path) -> bool {
        self.is_scratch(path) || self.source(path).is_some()
    }

    /// The path without `..`, and without links up to where it enters the sources. A link there
    /// is a source like any other.
    pub fn follow(&self, path: &Utf8Path) -> Utf8PathBuf {
        self.follow_within(path, MAX_LINKS)
    }

    fn follow_within(&self, path: &Utf8Path, links: usize) -> Utf8PathBuf {
        if let Some(known) = self.followed.borrow().get(path.as_str()) {
            return known.clone();
        }
        let (Some(parent), Some(last)) = (path.parent(), path.components().next_back()) else {
            return path.to_owned();
        };
        let parent = self.follow_within(parent, links);
        let real = match last {
            Utf8Component::ParentDir => parent.parent().unwrap_or(&parent).to_owned(),
            _ => {
                let path = parent.join(last);
                let may_follow = links > 0 && self.source(&path).is_none();
                match may_follow.then(|| path.read_link_utf8().ok()).flatten() {
                    Some(target) => self.follow_within(&parent.join(target), links - 1),
                    None => path,
                }
            }
        };
        self.followed.borrow_mut().insert(path.to_string(), real.clone());
        real
    }

    /// Bazel's name for a file or folder, or else its real path.
    pub fn name(&self, path: &Utf8Path) -> String {
        let real = self.follow(path);
        let name = self.source(&real).or_else(|| self.product(&real));
        name.unwrap_or_else(|| self.shown(real.as_str()))
    }

    /// A text without the name of the scratch folder, which differs in each run.
    pub fn shown(&self, text: &str) -> String {
        text.replace(self.scratch.as_str(), "SCRATCH")
    }

    /// Bazel's name for a real path among the sources.
    pub fn source(&self, real: &Utf8Path) -> Option<String> {
        let mut names =
            self.sources.iter().filter(|_| !self.is_scratch(real)).filter_map(|(folder, start)| {
                Some(format!("{start}{}", real.strip_prefix(folder).ok()?))
            });
        // A folder of the workspace can be a repository as well.
        let first = names.next()?;
        let name = if self.is_known(&first) { None } else { names.find(|it| self.is_known(it)) };
        Some(crate::arguments::plain_folder(&name.unwrap_or(first)))
    }

    /// The name that a path in the scratch folder has if it spells out Bazel's own folders.
    fn spelled(&self, real: &Utf8Path) -> Option<String> {
        let below =
            format!("/{}/", self.names.text(real.strip_prefix(self.scratch).ok()?.as_str()));
        let at = below.rfind(&format!("/{BIN}/")).or_else(|| below.rfind("/external/"))?;
        Some(below[at..].trim_matches('/').to_owned())
    }

    /// Bazel's name for a path in the scratch folder. A build may put a file anywhere, so failing
    /// all else this is the known file whose path has the most in common with it.
    fn product(&self, real: &Utf8Path) -> Option<String> {
        let spelled = self.spelled(real);
        let is_bins = |name: &String| name.starts_with(BIN) || self.is_known(name);
        if spelled.as_ref().is_some_and(is_bins) || !self.is_scratch(real) {
            return spelled;
        }
        let path = real.as_str();
        let likeness = |name: &&str| {
            let common = name.rsplit('/').zip(path.rsplit('/')).take_while(|(a, b)| a == b).count();
            let mut rest = name.rsplit('/').skip(common);
            (
                common,
                rest.clone().filter(|part| path.contains(part)).count(),
                Reverse(rest.by_ref().count()),
            )
        };
        let candidates = self.by_file_name.get(file_name(path)).into_iter().flatten().copied();
        candidates.max_by_key(|name| (likeness(name), *name)).map(str::to_owned).or(spelled)
    }

    /// Where the generated build has the file that Bazel calls `name`. It may have several copies.
    pub fn locate(&self, name: &str) -> Vec<Utf8PathBuf> {
        let in_sources = |(folder, start): &(Utf8PathBuf, String)| {
            Some(folder.join(name.strip_prefix(start)?)).filter(|path| path.exists())
        };
        let source = self.sources.iter().filter(|_| !name.starts_with(BIN)).find_map(in_sources);
        source.map_or_else(|| self.made.get(name).cloned().unwrap_or_default(), |path| vec![path])
    }

    pub fn read(&self, name: &str) -> Option<Vec<u8>> {
        self.locate(name).iter().find_map(|path| fs::read(path).ok())
    }

    /// An option of a program that runs in `folder`, with Bazel's names for the paths in it. A
    /// path that only Bazel's execution root would resolve is marked.
    pub fn option(&self, folder: &Utf8Path, word: &str) -> String {
        let respell = |piece: &str| {
            let value = piece.trim_end_matches([',', '=']);
            // A path may follow an option of one letter directly, or the `@` of a response file.
            let lead = match value.as_bytes() {
                [b'-', letter, ..] if letter.is_ascii() => 2,
                [b'@', ..] => 1,
                _ => 0,
            };
            let (lead, path) = value.split_at(lead);
            let name = self.names.text(path);
            let name = if path.starts_with('/') && self.is_inside(&self.follow(path.as_ref())) {
                self.name(path.as_ref())
            } else if self.is_known(&name) && !folder.join(path).exists() {
                format!("{name} (not found from the build's folder)")
            } else {
                name
            };
            format!("{lead}{name}{}", &piece[value.len()..])
        };
        word.split_inclusive([',', '=']).map(respell).collect()
    }
}
