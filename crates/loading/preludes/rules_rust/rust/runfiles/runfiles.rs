//! Finds the files of a program's `data`, with the interface of rules_rust's crate of this name.
//!
//! A converted build always lays runfiles out as a folder, so no manifest is read.

use std::path::{Path, PathBuf};
use std::{env, fmt, fs, io};

/// Finds a runfile, by the names that the calling crate's repository has for repositories.
#[macro_export]
macro_rules! rlocation {
    ($runfiles:expr, $path:expr) => {
        $runfiles.rlocation_from($path, option_env!("REPOSITORY_NAME").unwrap_or(""))
    };
}

/// Why there are no runfiles.
#[derive(Debug)]
pub enum RunfilesError {
    /// Neither a variable nor the program's path leads to the folder.
    RunfilesDirNotFound,
    /// The program's own path is unknown.
    RunfilesDirIoError(io::Error),
    /// The file `_repo_mapping` cannot be read.
    RepoMappingIoError(io::Error),
}

impl fmt::Display for RunfilesError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl std::error::Error for RunfilesError {}

/// The result of looking for runfiles.
pub type Result<T> = std::result::Result<T, RunfilesError>;

/// The runfiles of the running program.
#[derive(Debug)]
pub struct Runfiles {
    folder: PathBuf,
    /// Each line has a repository, its name for another, and that one's folder.
    mapping: String,
}

impl Runfiles {
    /// Finds the runfiles.
    pub fn create() -> Result<Self> {
        let folder = find_runfiles_dir()?;
        let mapping = match fs::read_to_string(folder.join("_repo_mapping")) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
            read => read.map_err(RunfilesError::RepoMappingIoError)?,
        };
        Ok(Self { folder, mapping })
    }

    /// Where a runfile is, given a path that begins with its repository's folder.
    pub fn rlocation(&self, path: impl AsRef<Path>) -> Option<PathBuf> {
        Some(self.folder.join(path))
    }

    /// Where a runfile is, given a path that begins with `source_repo`'s name for its repository.
    pub fn rlocation_from(&self, path: impl AsRef<Path>, source_repo: &str) -> Option<PathBuf> {
        let mut rest = path.as_ref().iter();
        let key = format!("{},{},", source_repo, rest.next()?.to_str()?);
        match self.mapping.lines().find_map(|line| line.strip_prefix(&key)) {
            Some(repository) => Some(self.folder.join(repository).join(rest.as_path())),
            None => self.rlocation(path),
        }
    }
}

/// The folder that a test's variables name, or else the one beside or around the program.
pub fn find_runfiles_dir() -> Result<PathBuf> {
    let named = ["RUNFILES_DIR", "TEST_SRCDIR"].into_iter().filter_map(env::var_os);
    let started = PathBuf::from(env::args_os().next().unwrap_or_default());
    let started = env::current_dir().map_err(RunfilesError::RunfilesDirIoError)?.join(started);
    let real = env::current_exe().map_err(RunfilesError::RunfilesDirIoError)?;
    let beside = [&started, &real].map(|program| format!("{}.runfiles", program.display()));
    let around = started.ancestors().filter(|it| it.extension() == Some("runfiles".as_ref()));
    let known = named.map(PathBuf::from).chain(beside.map(PathBuf::from));
    let mut candidates = known.chain(around.map(Path::to_owned));
    candidates.find(|folder| folder.is_dir()).ok_or(RunfilesError::RunfilesDirNotFound)
}
