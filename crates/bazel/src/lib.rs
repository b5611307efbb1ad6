//! Loads and analyses Bazel workspaces for unbazel.
//!
//! [`Workspace`] is the way in: `loading` evaluates its Starlark into packages of rules, and
//! `analysis` turns those into the IR.

pub mod activity;
mod analysis;
mod bazelrc;
mod dialect;
mod disk;
mod files;
mod inspect;
mod loading;
mod mapping;
mod options;
mod pattern;
mod preludes;
mod preview;
mod problem;
mod redaction;
mod repos;
mod values;
mod workspace;

pub use dialect::{STACK_SIZE, did_you_mean};
pub use disk::{EntryKind, Listing, Survey, digest, is_failure, list, read, survey};
pub use files::{FileInput, FolderInput, Inputs, Readers};
pub use inspect::{LoadGraph, native_rules};
pub use loading::{Call, Configurable, Data, Package, Part, Rule};
pub use mapping::{
    Library, MappedTo, Mappings, Replacement, RepositoryChoice, RuleMapping, has_system_options,
    with_system_options,
};
pub use options::{Options, Progress};
pub use pattern::{Pattern, Scope};
pub use preview::{Previewed, preview};
pub use problem::Problem;
pub use repos::{CENTRAL_REGISTRY, LOCK_FILE, refuse_links};
pub use unbazel_fetch::without_secrets;
pub use workspace::{Borders, Slice, Workspace, threads};
