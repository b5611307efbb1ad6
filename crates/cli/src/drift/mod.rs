//! Drift between the Bazel files and the output: noticing it quickly, explaining it, printing it.

pub mod cache;
mod causes;
mod edits;
mod formats;
mod groups;
pub mod history;
mod recording;
pub mod revision;
mod sentences;
mod watch;

pub use causes::{changed_inputs, explain};
pub use edits::Edit;
pub use formats::{Findings, Format, MAX_ALIKE};
pub use groups::Overview;
pub use recording::Recording;
pub use sentences::{listed, what};
