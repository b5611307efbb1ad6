//! What a rule may do only if the user lets it probe the machine.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::process::{self, Stdio};
use std::time::{Duration, Instant, SystemTime};
use std::{env, thread};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use unbazel_dialect::Problem;
use unbazel_fetch::is_executable;
use unbazel_ir::{Gap, RelPath, Step};
use unbazel_options::RepositoryChoice;

use super::{Recipe, names_in};
use crate::Environment;
use crate::journal::mark_fault;
use crate::paths::{absolute, is_bazel_file};

/// The most that one operation may add to the generated build as literal files.
const MAX_CAPTURED_BYTES: u64 = 16 << 20;
/// What Bazel reports for a command that it could not start, or had to stop.
const NOT_RUN: i32 = 256;

pub(crate) struct Command {
    pub arguments: Vec<String>,
    pub environment: Environment,
    pub folder: Utf8PathBuf,
    pub timeout: Duration,
}

pub(crate) struct Exit {
    pub code: i32,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

#[derive(PartialEq)]
enum Entry {
    File { size: u64, modified: Option<SystemTime>, executable: bool },
    Link(Utf8PathBuf),
}

impl Recipe {
    /// Fails with a gap unless the user has opted in: the result would differ between machines.
    pub fn probe(&self, how: &str) -> Result<()> {
        if self.choice == Some(RepositoryChoice::Probe) {
            return Ok(());
        }
        Err(Problem::Gap(Gap::probing(self.repo.clone(), how)).raise())
    }

    pub fn which(&self, program: &str, environment: &Environment) -> Result<Option<Utf8PathBuf>> {
        self.probe(&format!("looks for the program {program}"))?;
        let path = search_path(environment);
        let folders = env::split_paths(&path).filter_map(|it| Utf8PathBuf::try_from(it).ok());
        let runs = |file: &Utf8PathBuf| {
            file.is_absolute() && file.metadata().is_ok_and(|it| it.is_file() && is_executable(&it))
        };
        Ok(folders.map(|folder| folder.join(program)).find(runs))
    }

    pub fn execute(&mut self, command: &Command) -> Result<Exit> {
        let program = command.arguments.first().context("there is no command to execute")?;
        self.probe(&format!("runs {}", Utf8Path::new(program).file_name().unwrap_or("a program")))?;
        self.capture(|recipe| {
            if let Ok(folder) = recipe.own(&command.folder) {
                recipe.journal.folder.subfolder(&folder)?;
            }
            match command.run() {
                Ok(exit) => Ok(exit),
                Err(error) if error.kind() == io::ErrorKind::StorageFull => Err(error.into()),
                Err(error) => {
                    Ok(Exit { code: NOT_RUN, stdout: Vec::new(), stderr: error.to_string().into() })
                }
            }
        })
    }

    pub fn rename(&mut self, from: &Utf8Path, to: &Utf8Path) -> Result<()> {
        let (from, to) = (self.own(from)?, self.own(to)?);
        self.capture(|recipe| Ok(recipe.journal.folder.rename(&from, &to)?))
    }

    /// Does something that no step describes, and keeps the files that it changed as steps.
    pub(crate) fn capture<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.journal.turn_off()?;
        let entries = |recipe: &Self| recipe.entries().map_err(|error| mark_fault(error.into()));
        let before = entries(self)?;
        let result = work(self).map_err(mark_fault)?;
        let after = entries(self)?;
        let gone = before.keys().filter(|path| !after.contains_key(*path) && !is_bazel_file(path));
        self.steps.extend(gone.map(|path| Step::Delete { path: path.clone() }));
        let mut total = 0;
        let changed = after.into_iter().filter(|(path, entry)| before.get(path) != Some(entry));
        for (path, entry) in changed {
            let file = self.root().join(path.as_str());
            let folder = file.parent().unwrap_or(&file);
            match entry {
                Entry::Link(target) => self.keep_link(&absolute(folder, target.as_str()), path)?,
                Entry::File { size, .. } if total + size > MAX_CAPTURED_BYTES => {
                    let reason = "its rule makes more files than the generated build can hold";
                    return Err(self.gap(reason));
                }
                Entry::File { size, .. } => {
                    total += size;
                    self.keep_copy(&file, path)?;
                }
            }
        }
        Ok(result)
    }

    fn entries(&self) -> io::Result<BTreeMap<RelPath, Entry>> {
        let (mut entries, mut pending) = (BTreeMap::new(), vec![RelPath::default()]);
        while let Some(path) = pending.pop() {
            let file = self.root().join(path.as_str());
            let found = file.symlink_metadata()?;
            if found.is_dir() {
                pending.extend(names_in(&file)?.iter().map(|name| path.child(name)));
            } else if found.is_symlink() {
                entries.insert(path, Entry::Link(file.read_link_utf8()?));
            } else if found.is_file() {
                let (size, modified) = (found.len(), found.modified().ok());
                let executable = is_executable(&found);
                entries.insert(path, Entry::File { size, modified, executable });
            }
        }
        Ok(entries)
    }
}

/// The `PATH` to find programs on. It is the only variable that a rule inherits from unbazel.
fn search_path(environment: &Environment) -> std::ffi::OsString {
    environment.get("PATH").map(Into::into).or_else(|| env::var_os("PATH")).unwrap_or_default()
}

impl Command {
    fn run(&self) -> io::Result<Exit> {
        // The output goes to files, since a full pipe would block the command while we wait for it.
        let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        let program = &self.arguments[0];
        let program =
            if program.contains('/') { self.folder.join(program) } else { program.into() };
        let mut child = process::Command::new(program)
            .args(&self.arguments[1..])
            .current_dir(&self.folder)
            .env_clear()
            .envs(&self.environment)
            .env("PATH", search_path(&self.environment))
            .stdin(Stdio::null())
            .stdout(stdout.try_clone()?)
            .stderr(stderr.try_clone()?)
            .spawn()?;
        let start = Instant::now();
        let status = loop {
            match child.try_wait()? {
                Some(status) => break status,
                None if start.elapsed() > self.timeout => child.kill()?,
                None => {}
            }
            thread::sleep(Duration::from_millis(5));
        };
        let read = |mut file: File| {
            let mut bytes = Vec::new();
            file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map(|_| bytes)
        };
        let code = status.code().unwrap_or(NOT_RUN);
        Ok(Exit { code, stdout: read(stdout)?, stderr: read(stderr)? })
    }
}
