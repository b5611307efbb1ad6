//! What can go wrong.

use std::io;

use camino::{Utf8Path, Utf8PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// No address gave an answer. Unlike the others, this is no fault of the workspace.
    #[error("{}", attempts.join("; "))]
    Unreachable { attempts: Vec<String> },
    #[error("the checksum of {url} is {actual}, but {expected} was expected")]
    Mismatch { url: String, expected: String, actual: String },
    #[error("'{path}' leads outside the repository")]
    Escape { path: String },
    #[error("the archive unpacks to more than its limit of {limit} bytes")]
    TooLarge { limit: u64 },
    #[error("cannot unpack {name}: {source}")]
    Archive { name: String, source: Box<Error> },
    #[error("line {line} of the patch: {problem}")]
    Patch { line: usize, problem: String },
    /// A malformed checksum, address, archive or revision.
    #[error("{0}")]
    Invalid(String),
    #[error("cannot {action} {path}: {source}")]
    Io { action: &'static str, path: Utf8PathBuf, source: io::Error },
}

impl Error {
    /// For `map_err`: names the action and the path that failed.
    pub(crate) fn io(action: &'static str, path: &Utf8Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { action, path: path.to_owned(), source }
    }
}
