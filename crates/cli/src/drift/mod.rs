//! Drift between the Bazel files and the output: noticing it quickly, explaining it, printing it.

pub mod cache;
mod causes;
mod formats;

pub use causes::{Drift, explain};
pub use formats::Format;
