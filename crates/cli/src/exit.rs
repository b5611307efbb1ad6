//! How a command ends.

use unbazel_ir::{Code, Diagnostic};

/// Scripts depend on these numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    /// Drift, or another difference that the command looks for.
    Difference = 1,
    /// Nothing was changed.
    Error = 2,
    /// There are gaps, and `--strict` was given.
    Gaps = 3,
}

/// The errors that stopped a command.
#[derive(Debug)]
pub struct Failure(pub Vec<Diagnostic>);

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

impl From<Vec<Diagnostic>> for Failure {
    fn from(diagnostics: Vec<Diagnostic>) -> Self {
        Self(diagnostics)
    }
}

/// An error of the operating system, met while trying to `action`.
pub fn io_error(action: impl std::fmt::Display, error: &std::io::Error) -> Diagnostic {
    Diagnostic::error(Code::Io, format!("cannot {action}: {error}"))
}
