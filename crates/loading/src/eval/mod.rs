//! Runs BUILD and .bzl files, and gives them the functions and types of Bazel's loading phase.

mod build_file;
mod builder;
mod bzl;
mod coerce;
mod constants;
mod globals;
mod guessed;
mod libraries;
mod literal;
mod native;
mod repo_file;
mod session;
mod sharing;
mod statements;
mod unknown_call;
mod values;

pub use self::build_file::BuildFile;
pub use self::builder::Keywords;
pub use self::coerce::Coercer;
pub use self::globals::prepare;
pub use self::native::plain;
pub use self::session::{Phase, RepositoryDeclarations, Session};
pub use self::statements::{Statements, split};
pub use self::unknown_call::{unknown, unknown_api};
pub use self::values::{
    LabelValue, RUNNING_CTX, Signature, attrs_of, common_globals, data_to_value, keywords, to_value,
};
