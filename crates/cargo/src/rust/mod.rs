//! The files of Rust targets, which become ordinary packages.

mod package;
mod script;

pub use package::{emit, registry_source};
pub use script::{artifact, publisher};
