//! The two kinds of failure in loading and analysis: errors in the workspace, and our own gaps.

use std::sync::Arc;

use unbazel_ir::{Diagnostic, Gap, Subject};

#[derive(Clone, Debug, thiserror::Error)]
pub enum Problem {
    /// Bazel would reject this too.
    #[error("{0}")]
    Error(Diagnostic),
    /// Bazel accepts this, and we cannot translate it.
    #[error("{0}")]
    Gap(Arc<Gap>),
}

impl Problem {
    pub fn gap(subject: Subject, reason: impl Into<String>) -> Self {
        Self::Gap(Gap::new(subject, reason))
    }

    /// Turns an error into a gap in `subject`, for a problem that need not stop the conversion.
    pub fn into_gap(self, subject: impl FnOnce() -> Subject) -> Arc<Gap> {
        match self {
            Self::Error(error) => Gap::new(subject(), error.to_string()),
            Self::Gap(gap) => gap,
        }
    }

    /// Makes the error for a native function to return. [`Problem::from_starlark`] recovers it.
    pub fn raise(self) -> anyhow::Error {
        match self {
            Self::Error(error) => error.into(),
            gap => gap.into(),
        }
    }
}

impl From<Diagnostic> for Problem {
    fn from(error: Diagnostic) -> Self {
        Self::Error(error)
    }
}

impl From<Arc<Gap>> for Problem {
    fn from(gap: Arc<Gap>) -> Self {
        Self::Gap(gap)
    }
}
