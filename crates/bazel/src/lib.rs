//! Loads and analyses Bazel workspaces for unbazel.
//!
//! [`Workspace`] is the entry point. It joins the layers: `options`, `loading`, `repos`, `config`
//! and `analysis`. This crate also exports what the command line needs of them.

mod callables;
mod inspect;
mod preview;
mod revision;
mod workspace;

pub use crate::callables::{Callable, callables};
pub use crate::inspect::{LoadGraph, native_rules};
pub use crate::preview::{Previewed, preview};
pub use crate::workspace::{Workspace, threads};
pub use unbazel_analysis::Revised;
pub use unbazel_dialect::{Problem, STACK_SIZE, activity};
pub use unbazel_fetch::without_secrets;
pub use unbazel_ir::did_you_mean;
pub use unbazel_ledger::{Ledger, Touches};
pub use unbazel_loading::lacking_rule_set;
pub use unbazel_loading::{
    Call, Changes, Configurable, Data, EntryKind, FileInput, FolderInput, Inputs, Listing, Package,
    Part, Purpose, Rule, Survey, digest, is_failure, list, read, survey,
};
pub use unbazel_options::{
    Group, IdentityChoices, Library, MappedTo, Mappings, NameRule, Options, Pattern, Progress,
    Reachability, Replacement, RepositoryChoice, RuleMapping, Scope, has_system_options, links,
};
pub use unbazel_repos::{CENTRAL_REGISTRY, LOCK_FILE, lacking_source, refuse_links};

#[cfg(test)]
mod tests;
