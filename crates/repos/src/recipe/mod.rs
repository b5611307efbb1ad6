//! What a repository rule does to its folder: done now, and kept as steps for the generated build.

mod download;
mod machine;
mod patch;
mod portability;
mod reach;

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, bail};
use camino::{Utf8Path, Utf8PathBuf};
use parking_lot::Mutex;
use unbazel_dialect::{Problem, from_bytes, to_bytes};
use unbazel_fetch::is_executable;
use unbazel_ir::{Code, Diagnostic, ExecPath, RelPath, Repo, RepositorySource, Step, Subject};
use unbazel_loading::{Loader, Tree, disk};
use unbazel_options::RepositoryChoice;

use self::reach::Downloads;
use crate::external;
use crate::fetched::Fetched;
use crate::journal::{Journal, mark_fault};
use crate::paths::{absolute, is_bazel_file};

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
    /// The folder that the repository is, apart from files for Bazel that the rule adds.
    local: Option<Fetched>,
    /// Set once an archive has been left out, as the user asked.
    lacks_archive: bool,
    /// Set if the generated build could not check an archive that was left out.
    lacks_checksum: bool,
    /// The files for Bazel alone that have been written or changed, with no step to do so.
    left_out: BTreeSet<RelPath>,
    downloads: Downloads,
    /// The paths of this machine that the rule has turned into strings.
    spelled: BTreeSet<String>,
    /// The text of the root's MODULE.bazel. A path that stands there is the workspace's own choice.
    root_module: String,
    /// The files that it has copied from elsewhere on this machine, with no checksum.
    machine_files: BTreeSet<Utf8PathBuf>,
    /// The real paths of the folders that are repositories by some rule.
    local_folders: Arc<Mutex<Vec<Utf8PathBuf>>>,
    /// Files and folders of other repositories whose state the result rests on.
    pub consulted: BTreeSet<Utf8PathBuf>,
    /// Whether it has asked where a link outside its own folder leads. No cache can watch that.
    pub has_resolved_link: bool,
    pub reads_environment: bool,
}

/// Where a path leads.
enum Place {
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
            spelled: BTreeSet::new(),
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
        Problem::gap(Subject::Repository(self.repo.clone()), reason).raise()
    }

    fn place(&self, path: &Utf8Path) -> Place {
        let below = |root: &Utf8Path| RelPath::new(path.strip_prefix(root).ok()?.as_str());
        if let Some(own) = below(self.root()) {
            return Place::Own(own);
        }
        let others = self
            .roots
            .iter()
            .filter_map(|(root, repo)| Some(ExecPath::source(repo.clone(), below(root)?)));
        others.min_by_key(|other| other.path.len()).map_or(Place::Machine, Place::Other)
    }

    fn own(&self, path: &Utf8Path) -> anyhow::Result<RelPath> {
        match self.place(path) {
            Place::Own(path) => Ok(path),
            _ => bail!("a rule cannot write outside its repository: {path}"),
        }
    }

    /// Answers a question about `path`, wherever that is.
    fn look<T: serde::Serialize + serde::de::DeserializeOwned>(
        &mut self,
        question: &str,
        path: &Utf8Path,
        answer: impl FnOnce() -> std::io::Result<T>,
    ) -> anyhow::Result<T> {
        let answer = || {
            answer().map_err(|error| {
                let message = format!("cannot {question} {path}: {error}");
                match disk::is_failure(&error) {
                    true => Diagnostic::error(Code::Io, message).into(),
                    false => anyhow::Error::msg(message),
                }
            })
        };
        match self.place(path) {
            Place::Own(own) => {
                let present = self.journal.perform(("find", &own), |_| Ok(path.exists()))?;
                if self.lacks_archive && !present {
                    return Err(
                        self.gap(format!("its rule looks at {own}, and the archive is left out"))
                    );
                }
                return self.journal.perform((question, own), |_| answer());
            }
            Place::Other(_) => _ = self.consulted.insert(path.to_owned()),
            Place::Machine => self.probe("looks at files outside the workspace")?,
        }
        answer()
    }

    pub fn exists(&mut self, path: &Utf8Path) -> anyhow::Result<bool> {
        self.look("look for", path, || Ok(path.exists()))
    }

    pub fn is_folder(&mut self, path: &Utf8Path) -> anyhow::Result<bool> {
        self.look("examine", path, || Ok(path.is_dir()))
    }

    pub fn real_path(&mut self, path: &Utf8Path) -> anyhow::Result<Utf8PathBuf> {
        let root = self.root().to_owned();
        // The answer is a whole path, so it depends on where the cache is.
        self.journal.perform(root, |_| Ok(()))?;
        let real = self.look("resolve", path, || Ok(path.canonicalize_utf8()?.into_string()))?;
        self.has_resolved_link |= real != *path && matches!(self.place(path), Place::Other(_));
        Ok(real.into())
    }

    /// Sorted.
    pub fn list(&mut self, folder: &Utf8Path) -> anyhow::Result<BTreeSet<String>> {
        self.look("list", folder, || names_in(folder))
    }

    pub fn read(&mut self, path: &Utf8Path) -> anyhow::Result<Vec<u8>> {
        self.check_readable(path)?;
        let text = self.look("read", path, || Ok(from_bytes(&disk::read(path)?).into_owned()))?;
        Ok(to_bytes(&text).into_owned())
    }

    fn is_executable(&mut self, path: &Utf8Path) -> anyhow::Result<bool> {
        self.look("get the mode of", path, || Ok(is_executable(&path.metadata()?)))
    }

    pub fn write(
        &mut self,
        path: &Utf8Path,
        content: &[u8],
        executable: bool,
    ) -> anyhow::Result<()> {
        let path = self.own(path)?;
        let operation = ("write", &path, blake3::hash(content), executable);
        self.journal.perform(operation, |folder| Ok(folder.write(&path, content, executable)?))?;
        self.keep_file(path, content.to_vec(), executable)
    }

    fn leaves_out(&mut self, path: &RelPath) -> bool {
        is_bazel_file(path).then(|| self.left_out.insert(path.clone())).is_some()
    }

    /// Adds the step that writes a file.
    fn keep_file(
        &mut self,
        path: RelPath,
        content: Vec<u8>,
        executable: bool,
    ) -> anyhow::Result<()> {
        self.check_portable(&path, &content)?;
        if self.leaves_out(&path) {
            return Ok(());
        }
        // Writing through a link would change the file that it leads to.
        if self
            .steps
            .iter()
            .any(|step| matches!(step, Step::Link { path: link, .. } if *link == path))
        {
            self.steps.push(Step::Delete { path: path.clone() });
        }
        self.steps.push(Step::Write { path, content, executable });
        Ok(())
    }

    /// Adds the step that writes the file `from`, as it is now, to `path`.
    fn keep_copy(&mut self, from: &Utf8Path, path: RelPath) -> anyhow::Result<()> {
        if self.leaves_out(&path) {
            return Ok(());
        }
        let (content, executable) = (self.read(from)?, self.is_executable(from)?);
        self.keep_file(path, content, executable)
    }

    pub fn link(&mut self, target: &Utf8Path, link: &Utf8Path) -> anyhow::Result<()> {
        let path = self.own(link)?;
        let content = match self.place(target) {
            Place::Own(_) => None,
            _ => {
                // What is read through a link can change without the rule's doing.
                if target.is_dir() {
                    self.journal.turn_off()?;
                }
                disk::read(target).ok().map(|content| blake3::hash(&content))
            }
        };
        self.journal
            .perform(("link", target, &path, content), |folder| Ok(folder.link(&path, target)?))?;
        self.keep_link(target, path)
    }

    fn keep_link(&mut self, target: &Utf8Path, path: RelPath) -> anyhow::Result<()> {
        let place = self.place(target);
        if let Place::Machine = place {
            self.probe("links to files outside the workspace")?;
        }
        let target = match place {
            _ if self.leaves_out(&path) => return Ok(()),
            _ if is_bazel_file(target.as_str()) => return self.keep_copy(target, path),
            Place::Own(own) => ExecPath::source(self.repo.clone(), own),
            Place::Other(other) => other,
            Place::Machine if target.is_file() => return self.keep_copy(target, path),
            Place::Machine => {
                return Err(self.gap(format!("its rule links {path} to a folder of this machine")));
            }
        };
        self.steps.push(Step::Link { path, target });
        Ok(())
    }

    /// Says whether there was anything to delete.
    pub fn delete(&mut self, path: &Utf8Path) -> anyhow::Result<bool> {
        let path = self.own(path)?;
        let deleted = self.journal.perform(("delete", &path), |folder| {
            let deleted = folder.delete(&path)?;
            folder.subfolder("")?;
            Ok(deleted)
        })?;
        if path.is_empty() {
            self.steps.clear();
        } else if self.lacks_archive || deleted && !is_bazel_file(&path) {
            // With no archive at hand even a BUILD file counts, as it stops the build's own globs.
            self.steps.push(Step::Delete { path });
        }
        Ok(deleted)
    }

    /// Makes the repository a view of a folder, given as a path from the workspace's `root`.
    pub fn use_folder(&mut self, root: &Utf8Path, path: &str) -> anyhow::Result<()> {
        self.journal.turn_off()?;
        let folder = absolute(root, path);
        self.consulted.insert(folder.clone());
        if !folder.is_dir() && Utf8Path::new(path).is_absolute() {
            return Err(self.gap(format!("it is the folder {path}, which this machine lacks")));
        }
        let names = names_in(&folder).with_context(|| format!("cannot read the folder '{path}'"));
        for name in names.map_err(mark_fault)? {
            let linked = self.journal.folder.link(&name, &folder.join(&name));
            linked.map_err(|error| mark_fault(error.into()))?;
        }
        self.local_folders.lock().extend(folder.canonicalize_utf8());
        self.local = Some(Fetched::local(root, folder));
        Ok(())
    }

    pub fn finish(&self) -> Result<Fetched, Problem> {
        self.check_downloads()?;
        let source = match &self.local {
            Some(_) if !self.steps.is_empty() => {
                let subject = Subject::Repository(self.repo.clone());
                return Err(Problem::gap(subject, "its rule changes a local folder"));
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
