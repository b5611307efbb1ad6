//! Checkouts, through the `git` program.
//!
//! The workspace chooses the remote, and the remote chooses the files. So git is kept from running
//! anything on their behalf: hooks, filters, file system monitors and remote helpers.

use std::fs;
use std::io::{self, Write};
use std::process::{Command, Stdio};

use camino::{Utf8Path, Utf8PathBuf};

use crate::{Digest, Error, Folder, is_fault, local_path, without_secrets};

/// If unbazel runs in a git hook, these variables would point git at the user's repository.
const LOCAL_VARIABLES: [&str; 12] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// After git has failed, a disk that has no room for this many bytes is taken to be the cause.
const SPARE_ROOM: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Revision {
    Commit(String),
    Tag(String),
    Branch(String),
    /// The remote's default branch.
    Head,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Submodules {
    None,
    Direct,
    Recursive,
}

#[derive(Clone, Debug)]
pub struct Checkout {
    pub remote: String,
    pub revision: Revision,
    pub submodules: Submodules,
    /// The patterns of a sparse checkout, one a line. With none, every file is checked out.
    pub sparse: String,
    /// Only what lies below this folder is kept.
    pub strip_prefix: String,
    /// Only a remote on this machine is used.
    pub offline: bool,
}

/// An empty repository whose `origin` is the remote of a checkout.
struct Repository<'a> {
    checkout: &'a Checkout,
    folder: &'a Utf8Path,
    /// The arguments for git's `-c`, each as `name=value`.
    settings: Vec<String>,
}

impl Checkout {
    /// Puts the files of the revision in `into`, without `.git`. Returns the commit's full name.
    pub fn run(&self, into: &Folder) -> Result<String, Error> {
        let root = into.root();
        let scratch = tempfile::tempdir_in(root).map_err(Error::io("write in", root))?;
        let name = scratch.path().file_name().unwrap_or_default().to_string_lossy();
        let clone = into.subfolder(&name)?;
        let commit = Repository::new(self, clone.root())?.check_out()?;

        clone.delete(".git")?;
        let kept = clone.resolve(&self.strip_prefix)?;
        let entries = kept.read_dir_utf8().map_err(|_| {
            self.invalid(format!("the prefix '{}' is not in {}", self.strip_prefix, self.remote))
        })?;
        for entry in entries {
            let entry = entry.map_err(Error::io("read", &kept))?;
            if entry.file_name() != ".git" {
                into.delete(entry.file_name())?;
                let absolute = root.join(entry.file_name());
                fs::rename(entry.path(), &absolute).map_err(Error::io("write", &absolute))?;
            }
        }
        Ok(commit)
    }

    /// What the revision means today, as text that changes whenever a branch or a tag moves. The
    /// answer is kept in `cache`, and is repeated while the remote is out of reach.
    pub fn state(&self, cache: &Utf8Path) -> Result<String, Error> {
        if let Revision::Commit(commit) = &self.revision {
            return Ok(commit.clone());
        }
        let (cache, reference) = (Folder::create(cache)?, self.reference());
        let key = Digest::of(format!("{}\n{reference}", self.remote).as_bytes());
        let name = format!("git-{}", key.hex());
        let root = cache.root();
        let scratch = tempfile::tempdir_in(root).map_err(Error::io("write in", root))?;
        let folder = root.join(&*scratch.path().file_name().unwrap_or_default().to_string_lossy());
        let ask = || {
            Repository::new(self, &folder)?.git_or_unreachable(&["ls-remote", "origin", &reference])
        };
        match ask() {
            Ok(state) => cache.write(&name, state.as_bytes(), false).map(|_| state),
            Err(error @ Error::Unreachable { .. }) => {
                let kept = cache.resolve(&name).ok().filter(|file| file.is_file());
                kept.and_then(|file| fs::read_to_string(file).ok()).ok_or(error)
            }
            Err(error) => Err(error),
        }
    }

    /// The folder that the remote is, if it lies on this machine.
    pub fn local_remote(&self) -> Option<Utf8PathBuf> {
        let plain = Utf8Path::new(&self.remote);
        local_path(&self.remote).or_else(|| plain.is_absolute().then(|| plain.to_owned()))
    }

    fn reference(&self) -> String {
        match &self.revision {
            Revision::Commit(commit) => commit.clone(),
            Revision::Tag(tag) => format!("refs/tags/{tag}"),
            Revision::Branch(name) => format!("refs/heads/{name}"),
            Revision::Head => "HEAD".to_owned(),
        }
    }

    fn invalid(&self, message: String) -> Error {
        Error::Invalid(without_secrets(&message))
    }
}

impl<'a> Repository<'a> {
    fn new(checkout: &'a Checkout, folder: &'a Utf8Path) -> Result<Self, Error> {
        if let Some(remote) = checkout.local_remote()
            && let Some(error) = remote.read_dir().err().filter(is_fault)
        {
            return Err(Error::io("read", &remote)(error));
        }
        let settings = [
            "core.autocrlf=false".to_owned(),
            "core.fsmonitor=false".to_owned(),
            // This disables hooks: the folder is absent, and no checkout can put a file below
            // `.git`.
            format!("core.hooksPath={}", folder.join(".git").join("no-hooks")),
        ];
        let mut this = Self { checkout, folder, settings: settings.into() };
        this.git_or_unreachable(&["init", "--quiet", "--template="])?;
        this.git_or_unreachable(&["remote", "add", "--", "origin", &checkout.remote])?;
        // A `.gitattributes` file can name any filter that the user has configured.
        let names = this.git_or_unreachable(&["config", "--list", "--name-only"])?;
        for name in names.lines().filter(|name| name.starts_with("filter.")) {
            let value = if name.ends_with(".required") { "false" } else { "" };
            this.settings.push(format!("{name}={value}"));
        }
        Ok(this)
    }

    fn check_out(&self) -> Result<String, Error> {
        let Checkout { remote, revision, submodules, sparse, .. } = self.checkout;
        let wanted = self.checkout.reference();
        let after_full_fetch = match revision {
            Revision::Branch(name) => format!("origin/{name}"),
            Revision::Head => "FETCH_HEAD".to_owned(),
            _ => wanted.clone(),
        };
        // Not every server gives out a single commit, and none takes an abbreviated one.
        let name = match self.git(&["fetch", "--quiet", "--depth=1", "--", "origin", &wanted])? {
            Ok(_) => "FETCH_HEAD",
            Err(_) => {
                let only = (*revision == Revision::Head).then_some("HEAD");
                self.git_or_unreachable(
                    &[&["fetch", "--quiet", "--tags", "origin"], only.as_slice()].concat(),
                )?;
                &after_full_fetch
            }
        };
        let commit = format!("{name}^{{commit}}");
        let commit = self.git(&["rev-parse", "--verify", "--end-of-options", &commit])?;
        let commit = commit
            .map_err(|_| self.checkout.invalid(format!("{remote} has no revision '{wanted}'")))?;
        if !sparse.is_empty() {
            let patterns = ".git/info/sparse-checkout";
            Folder::create(self.folder)?.write(patterns, sparse.as_bytes(), false)?;
            self.git_or_unreachable(&["config", "core.sparseCheckout", "true"])?;
            self.git_or_unreachable(&["config", "core.sparseCheckoutCone", "false"])?;
        }
        self.git(&["checkout", "--quiet", "--detach", &commit])?.map_err(Error::Invalid)?;
        if *submodules != Submodules::None {
            let update = ["submodule", "update", "--quiet", "--init", "--checkout"];
            let deep = (*submodules == Submodules::Recursive).then_some("--recursive");
            self.git_or_unreachable(&[&update, deep.as_slice()].concat())?;
        }
        Ok(commit)
    }

    /// Runs a command whose failure means that the remote is out of reach.
    fn git_or_unreachable(&self, arguments: &[&str]) -> Result<String, Error> {
        self.git(arguments)?.map_err(|reason| {
            Error::unreachable(vec![format!("{}: {reason}", self.checkout.remote)], false)
        })
    }

    /// Returns what git printed, or the first line of its complaint. A full disk is an error.
    fn git(&self, arguments: &[&str]) -> Result<Result<String, String>, Error> {
        let mut command = Command::new("git");
        for name in LOCAL_VARIABLES {
            command.env_remove(name);
        }
        let protocols = if self.checkout.offline { "file" } else { "file:git:http:https:ssh" };
        let output = command
            .args(self.settings.iter().flat_map(|setting| ["-c", setting]))
            .args(arguments)
            .current_dir(self.folder)
            .env("GIT_ALLOW_PROTOCOL", protocols)
            // A local remote that is a partial clone would fetch as its own settings say.
            .env("GIT_NO_LAZY_FETCH", "1")
            .env("GIT_TERMINAL_PROMPT", "0")
            .stdin(Stdio::null())
            .output();
        let output = match output {
            Ok(output) => output,
            Err(error) => return Ok(Err(format!("cannot run git: {error}"))),
        };
        if output.status.success() {
            return Ok(Ok(String::from_utf8_lossy(&output.stdout).trim_end().to_owned()));
        }
        check_room(self.folder).map_err(Error::io("write in", self.folder))?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        Ok(Err(without_secrets(complaint.lines().next().unwrap_or_default())))
    }
}

/// Git's exit code does not tell a full disk from a server that is down, so we try the disk.
fn check_room(folder: &Utf8Path) -> io::Result<()> {
    tempfile::tempfile_in(folder)?.write_all(&vec![1; SPARE_ROOM])
}
