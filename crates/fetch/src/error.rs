//! What can go wrong.

use std::io;

use camino::{Utf8Path, Utf8PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// No address gave an answer. Unlike the others, this is no fault of the workspace.
    #[error("{}", attempts.join("; "))]
    Unreachable {
        attempts: Vec<String>,
        /// Whether every address answered that it has no such file, as it would to Bazel.
        is_missing: bool,
    },
    #[error(
        "{url} is longer than the limit of {limit} bytes for a download; put it in a --distdir"
    )]
    TooLong { url: String, limit: u64 },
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
    pub(crate) fn unreachable(attempts: Vec<String>, is_missing: bool) -> Self {
        let attempts = attempts.iter().map(|attempt| crate::without_secrets(attempt)).collect();
        Self::Unreachable { attempts, is_missing }
    }

    /// Whether the cause lies with this machine, and not with the workspace or a server.
    pub fn is_fault(&self) -> bool {
        match self {
            Self::Io { source, .. } => is_fault(source),
            Self::Archive { source, .. } => source.is_fault(),
            _ => false,
        }
    }

    /// For `map_err`: names the action and the path that failed.
    pub(crate) fn io(action: &'static str, path: &Utf8Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { action, path: path.to_owned(), source }
    }
}

/// Whether the system has failed to read or write, as with a missing permission or a full disk.
/// The other errors only say what is or is not at a path, and would be the same on any machine.
pub fn is_fault(error: &io::Error) -> bool {
    use io::ErrorKind::*;
    #[cfg(unix)]
    if error.raw_os_error() == Some(libc::ELOOP) {
        return false;
    }
    match error.kind() {
        NotFound | NotADirectory | IsADirectory | AlreadyExists | DirectoryNotEmpty
        | InvalidFilename | InvalidInput => false,
        PermissionDenied | StorageFull | OutOfMemory => true,
        // A decompressor reports a damaged archive through the same type, without a code.
        _ => error.raw_os_error().is_some(),
    }
}
