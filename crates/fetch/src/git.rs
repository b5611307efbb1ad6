//! Checkouts, through the `git` program.

use std::fs;
use std::process::{Command, Stdio};

use camino::Utf8Path;

use crate::{Error, Folder};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Revision {
    Commit(String),
    Tag(String),
    Branch(String),
}

#[derive(Clone, Debug)]
pub struct Checkout {
    pub remote: String,
    pub revision: Revision,
    pub submodules: bool,
    /// Only what lies below this folder is kept.
    pub strip_prefix: String,
    /// Only a remote on this machine is used.
    pub offline: bool,
}

impl Checkout {
    /// Puts the files of the revision in `into`, without `.git`. Returns the commit's full name.
    pub fn run(&self, into: &Folder) -> Result<String, Error> {
        let root = into.root();
        let scratch = tempfile::tempdir_in(root).map_err(Error::io("write in", root))?;
        let name = scratch.path().file_name().unwrap_or_default().to_string_lossy();
        let clone = into.subfolder(&name)?;
        let commit = self.check_out(clone.root())?;

        let kept = clone.resolve(&self.strip_prefix)?;
        let entries = kept.read_dir_utf8().map_err(|_| {
            Error::Invalid(format!("the prefix '{}' is not in {}", self.strip_prefix, self.remote))
        })?;
        for entry in entries {
            let entry = entry.map_err(Error::io("read", &kept))?;
            if entry.file_name() != ".git" {
                into.delete(entry.file_name())?;
                let place = root.join(entry.file_name());
                fs::rename(entry.path(), &place).map_err(Error::io("write", &place))?;
            }
        }
        Ok(commit)
    }

    fn check_out(&self, folder: &Utf8Path) -> Result<String, Error> {
        let git = |arguments: &[&str]| self.git(folder, arguments);
        let unreachable =
            |reason| Error::Unreachable { attempts: vec![format!("{}: {reason}", self.remote)] };
        let (wanted, after_full_fetch) = match &self.revision {
            Revision::Commit(commit) => (commit.clone(), commit.clone()),
            Revision::Tag(tag) => (format!("refs/tags/{tag}"), format!("refs/tags/{tag}")),
            Revision::Branch(name) => (format!("refs/heads/{name}"), format!("origin/{name}")),
        };
        git(&["init", "--quiet", "--template="]).map_err(unreachable)?;
        git(&["remote", "add", "--", "origin", &self.remote]).map_err(unreachable)?;
        // Not every server gives out a single commit, and none takes an abbreviated one.
        let name = match git(&["fetch", "--quiet", "--depth=1", "--", "origin", &wanted]) {
            Ok(_) => "FETCH_HEAD",
            Err(_) => {
                git(&["fetch", "--quiet", "--tags", "origin"]).map_err(unreachable)?;
                &after_full_fetch
            }
        };
        let commit =
            git(&["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")])
                .map_err(|_| {
                    Error::Invalid(format!("{} has no revision '{wanted}'", self.remote))
                })?;
        git(&["checkout", "--quiet", "--detach", &commit]).map_err(Error::Invalid)?;
        if self.submodules {
            git(&["submodule", "update", "--quiet", "--init", "--recursive"])
                .map_err(unreachable)?;
        }
        Ok(commit)
    }

    /// Returns what git printed, or the first line of its complaint.
    fn git(&self, folder: &Utf8Path, arguments: &[&str]) -> Result<String, String> {
        let mut command = Command::new("git");
        // Run from a hook, we inherit variables that would send git to the user's repository.
        for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY"] {
            command.env_remove(name);
        }
        let output = command
            .args(["-c", "core.autocrlf=false"])
            .args(arguments)
            .current_dir(folder)
            .env(
                "GIT_ALLOW_PROTOCOL",
                if self.offline { "file" } else { "file:git:http:https:ssh" },
            )
            .env("GIT_TERMINAL_PROMPT", "0")
            .stdin(Stdio::null())
            .output()
            .map_err(|error| format!("cannot run git: {error}"))?;
        let text = if output.status.success() { &output.stdout } else { &output.stderr };
        let line = String::from_utf8_lossy(text).lines().next().unwrap_or_default().to_owned();
        if output.status.success() { Ok(line) } else { Err(line) }
    }
}
