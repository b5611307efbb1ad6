//! Drift between the Bazel files and the output: noticing it quickly, explaining it, printing it.

pub mod cache;
mod causes;
mod formats;
mod history;
mod recording;
pub mod revision;
mod watch;

pub use causes::{Drift, explain};
pub use formats::Format;
pub use recording::Recording;
