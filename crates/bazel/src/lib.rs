//! Loads and analyses Bazel workspaces for unbazel.

mod preludes;

mod bazelrc;
mod mapping;
mod pattern;

pub use mapping::{Library, MappedTo, Mappings, Replacement, RepositoryChoice, RuleMapping};
pub use pattern::{Pattern, Scope};

mod dialect;
