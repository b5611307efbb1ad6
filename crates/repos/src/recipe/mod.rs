//! Performs a repository rule's operations, and records them as steps for the generated build.

mod download;
mod machine;
mod patch;
mod portability;
mod reach;

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use parking_lot::Mutex;
use unbazel_dialect::{Problem, from_bytes, to_bytes};
use unbazel_fetch::is_executable;
use unbazel_ir::{Code, Diagnostic, ExecPath, RelPath, Repo, RepositorySource, Step};
use unbazel_loading::{Tree, disk};
use unbazel_options::RepositoryChoice;

use unbazel_loading::Loader;

use self::reach::Downloads;
use crate::fetched::Fetched;
use crate::journal::{Journal, mark_fault};
use crate::paths::{self, absolute, is_bazel_file};
use crate::{external, repository_gap};

pub(crate) use self::download::Unpacking;
pub(crate) use self::machine::Command;
pub(crate) use self::reach::OUT_OF_REACH;

pub(crate) struct Recipe {
    repo: Repo,
    choice: Option<RepositoryChoice>,
    pub journal: Journal,
    steps: Vec<Step>,
    /// The roots of the other repositories that the rule has named.
    roots: Vec<(Utf8PathBuf, Repo)>,
    /// Set if the repository is a local folder, to which the rule may only add files for Bazel.
    local: Option<Fetched>,
    /// Set once a download has been skipped, in a trial or because the user chose `overlay`.
    lacks_archive: bool,
    /// Set if an archive was skipped and has no SHA-256 digest for the generated build to check.
    lacks_checksum: bool,
    /// The Bazel-only files that the rule has written or changed. No step records them.
    left_out: BTreeSet<RelPath>,
    downloads: Downloads,
    /// The paths of this machine that the rule has turned into strings.
    printed_paths: BTreeSet<String>,
    /// The text of the root's MODULE.bazel. An absolute path written there is not reported.
    root_module: String,
    /// The files that the rule has copied from elsewhere on this machine, with no checksum.
    machine_files: BTreeSet<Utf8PathBuf>,
    /// The real paths of the folders that `local_repository` and its like have named.
    local_folders: Arc<Mutex<Vec<Utf8PathBuf>>>,
    /// Files and folders of other repositories whose state the result rests on.
    pub consulted: BTreeSet<Utf8PathBuf>,
    /// Whether the rule has resolved a link outside its own folder, or has had to copy in place of
    /// making one. No cache can watch that.
    pub has_resolved_link: bool,
    pub reads_environment: bool,
}

/// Where a path leads.
enum Location {
    Own(RelPath),
    Other(ExecPath),
    /// Outside every repository.
    Machine,
}

impl Recipe {
    pub fn new(
        loader: &Loader,
        repo: &Repo,
        choice: Option<RepositoryChoice>,
        journal: Journal,
    ) -> Self {
        let module = loader.files.read(&loader.options.root.join("MODULE.bazel"));
        let mut recipe = Self {
            repo: repo.clone(),
            choice,
            journal,
            steps: Vec::new(),
            roots: Vec::new(),
            local: None,
            lacks_archive: false,
            lacks_checksum: false,
            left_out: BTreeSet::new(),
            downloads: Downloads::new(loader, repo),
            printed_paths: BTreeSet::new(),
            root_module: String::from_utf8_lossy(&module.unwrap_or_default()).into_owned(),
            machine_files: BTreeSet::new(),
            local_folders: external(loader).local_folders.clone(),
            consulted: BTreeSet::new(),
            has_resolved_link: false,
            reads_environment: false,
        };
        recipe.add_root(&loader.options.root, &Repo::MAIN);
        recipe
    }

    pub fn root(&self) -> &Utf8Path {
        self.journal.folder.root()
    }

    pub fn add_root(&mut self, root: &Utf8Path, repo: &Repo) {
        if self.roots.iter().all(|(_, known)| known != repo) {
            let spellings = [Some(root.to_owned()), root.canonicalize_utf8().ok()];
            self.roots.extend(spellings.into_iter().flatten().map(|root| (root, repo.clone())));
        }
    }

    pub fn gap(&self, reason: impl Into<String>) -> anyhow::Error {
        repository_gap(&self.repo, reason).raise()
    }

    fn location(&self, path: &Utf8Path) -> Location {
        let below = |root: &Utf8Path| paths::below(root, path);
        if let Some(own) = below(self.root()) {
            return Location::Own(own);
        }
        let others = self.roots.iter().filter_map(|(root, repo)| Some((repo, below(root)?)));
        let others = others.map(|(repo, path)| ExecPath::source(repo.clone(), path));
        others.min_by_key(|other| other.path.len()).map_or(Location::Machine, Location::Other)
    }

    fn own(&self, path: &Utf8Path) -> Result<RelPath> {
        match self.location(path) {
            Location::Own(path) => Ok(path),
            _ => bail!("a rule cannot write outside its repository: {path}"),
        }
    }

    /// Inspects `path` with `answer`, and records that the rule depends on the result.
    fn look<T: serde::Serialize + serde::de::DeserializeOwned>(
        &mut self,
        question: &str,
        path: &Utf8Path,
        answer: impl FnOnce() -> std::io::Result<T>,
    ) -> Result<T> {
        let answer = || {
            answer().map_err(|error| {
                let message = format!("cannot {question} {path}: {error}");
                match disk::is_failure(&error) {
                    true => Diagnostic::error(Code::Io, message).into(),
                    false => anyhow::Error::msg(message),
                }
            })
        };
        match self.location(path) {
            Location::Own(own) => {
                let present = self.journal.perform(("find", &own), |_| Ok(path.exists()))?;
                if self.lacks_archive && !present {
                    let reason = format!("its rule looks at {own}, and the archive is left out");
                    return Err(self.gap(reason));
                }
                return self.journal.perform((question, own), |_| answer());
            }
            Location::Other(_) => _ = self.consulted.insert(path.to_owned()),
            Location::Machine => self.probe("looks at files outside the workspace")?,
        }
        answer()
    }

    pub fn exists(&mut self, path: &Utf8Path) -> Result<bool> {
        self.look("look for", path, || Ok(path.exists()))
    }

    pub fn is_folder(&mut self, path: &Utf8Path) -> Result<bool> {
        self.look("examine", path, || Ok(path.is_dir()))
    }

    pub fn real_path(&mut self, path: &Utf8Path) -> Result<Utf8PathBuf> {
        let root = self.root().to_owned();
        // The answer is a whole path, so it depends on where the cache is.
        self.journal.perform(root, |_| Ok(()))?;
        let real = self.look("resolve", path, || Ok(path.canonicalize_utf8()?.into_string()))?;
        self.has_resolved_link |=
            real != *path && matches!(self.location(path), Location::Other(_));
        Ok(real.into())
    }

    pub fn list(&mut self, folder: &Utf8Path) -> Result<BTreeSet<String>> {
        self.look("list", folder, || names_in(folder))
    }

    pub fn read(&mut self, path: &Utf8Path) -> Result<Vec<u8>> {
        self.check_readable(path)?;
        let text = self.look("read", path, || Ok(from_bytes(&disk::read(path)?).into_owned()))?;
        Ok(to_bytes(&text).into_owned())
    }

    fn is_executable(&mut self, path: &Utf8Path) -> Result<bool> {
        self.look("get the mode of", path, || Ok(is_executable(&path.metadata()?)))
    }

    pub fn write(&mut self, path: &Utf8Path, content: &[u8], executable: bool) -> Result<()> {
        let path = self.own(path)?;
        let operation = ("write", &path, blake3::hash(content), executable);
        self.journal.perform(operation, |folder| Ok(folder.write(&path, content, executable)?))?;
        self.keep_file(path, content.to_vec(), executable)
    }

    /// Whether only Bazel reads the file, in which case it is noted as one that has no step.
    fn leaves_out(&mut self, path: &RelPath) -> bool {
        is_bazel_file(path).then(|| self.left_out.insert(path.clone())).is_some()
    }

    /// Adds the step that writes a file.
    fn keep_file(&mut self, path: RelPath, content: Vec<u8>, executable: bool) -> Result<()> {
        self.check_portable(&path, &content)?;
        if self.leaves_out(&path) {
            return Ok(());
        }
        // Writing through a link would change the file that it leads to.
        let is_link = |step: &Step| matches!(step, Step::Link { path: link, .. } if *link == path);
        if self.steps.iter().any(is_link) {
            self.steps.push(Step::Delete { path: path.clone() });
        }
        self.steps.push(Step::Write { path, content, executable });
        Ok(())
    }

    /// Adds the step that writes the file `from`, as it is now, to `path`.
    fn keep_copy(&mut self, from: &Utf8Path, path: RelPath) -> Result<()> {
        if self.leaves_out(&path) {
            return Ok(());
        }
        let (content, executable) = (self.read(from)?, self.is_executable(from)?);
        self.keep_file(path, content, executable)
    }

    pub fn link(&mut self, target: &Utf8Path, link: &Utf8Path) -> Result<()> {
        let path = self.own(link)?;
        let is_own = matches!(self.location(target), Location::Own(_));
        // The contents of a linked folder can change while the rule's operations stay the same.
        if !is_own && target.is_dir() {
            self.journal.turn_off()?;
        }
        let content = if is_own { None } else { disk::read(target).ok() };
        let operation = ("link", target, &path, content.map(|content| blake3::hash(&content)));
        // This comes first, since it refuses what must not be copied.
        self.keep_link(target, path.clone())?;
        self.has_resolved_link |=
            self.journal.perform(operation, |folder| Ok(folder.link_or_copy(&path, target)?))?;
        Ok(())
    }

    fn keep_link(&mut self, target: &Utf8Path, path: RelPath) -> Result<()> {
        let location = self.location(target);
        if let Location::Machine = location {
            self.probe("links to files outside the workspace")?;
        }
        let target = match location {
            _ if self.leaves_out(&path) => return Ok(()),
            _ if is_bazel_file(target.as_str()) => return self.keep_copy(target, path),
            Location::Own(own) => ExecPath::source(self.repo.clone(), own),
            Location::Other(other) => other,
            Location::Machine if target.is_file() => return self.keep_copy(target, path),
            Location::Machine => {
                return Err(self.gap(format!("its rule links {path} to a folder of this machine")));
            }
        };
        self.steps.push(Step::Link { path, target });
        Ok(())
    }

    /// Says whether there was anything to delete.
    pub fn delete(&mut self, path: &Utf8Path) -> Result<bool> {
        let path = self.own(path)?;
        let deleted = self.journal.perform(("delete", &path), |folder| {
            let deleted = folder.delete(&path)?;
            folder.subfolder("")?;
            Ok(deleted)
        })?;
        if path.is_empty() {
            self.steps.clear();
        } else if self.lacks_archive || deleted && !is_bazel_file(&path) {
            // Without the archive even a BUILD file matters, since it stops the build's own globs.
            self.steps.push(Step::Delete { path });
        }
        Ok(deleted)
    }

    /// Makes the repository a view of a folder, given as a path from the workspace's `root`.
    pub fn use_folder(&mut self, root: &Utf8Path, path: &str) -> Result<()> {
        self.journal.turn_off()?;
        let folder = absolute(root, path);
        self.consulted.insert(folder.clone());
        if !folder.is_dir() && Utf8Path::new(path).is_absolute() {
            return Err(self.gap(format!("it is the folder {path}, which this machine lacks")));
        }
        let names = names_in(&folder).with_context(|| format!("cannot read the folder '{path}'"));
        for name in names.map_err(mark_fault)? {
            let linked = self.journal.folder.link_or_copy(&name, &folder.join(&name));
            self.has_resolved_link |= linked.map_err(|error| mark_fault(error.into()))?;
        }
        self.local_folders.lock().extend(folder.canonicalize_utf8());
        self.local = Some(Fetched::local(root, folder));
        Ok(())
    }

    pub fn finish(&self) -> Result<Fetched, Problem> {
        self.check_downloads()?;
        let source = match &self.local {
            Some(_) if !self.steps.is_empty() => {
                return Err(repository_gap(&self.repo, "its rule changes a local folder"));
            }
            Some(local) if self.left_out.is_empty() => return Ok(local.clone()),
            Some(local) => local.source.clone(),
            None if self.lacks_checksum => RepositorySource::Absent,
            None => RepositorySource::Steps(self.steps.clone()),
        };
        let tree = if self.lacks_archive { Tree::Overlay } else { Tree::Folder };
        Ok(Fetched { tree: tree(self.root().to_owned()), source, left_out: self.left_out.clone() })
    }
}

fn names_in(folder: &Utf8Path) -> std::io::Result<BTreeSet<String>> {
    folder.read_dir_utf8()?.map(|entry| Ok(entry?.file_name().to_owned())).collect()
}
