//! What the user asks of a conversion: `.bazelrc`, target patterns, and the `[map]` of
//! `unbazel.toml`. Nothing here knows Starlark.

mod bazelrc;
mod identity;
mod mapping;
mod options;
mod pattern;

pub use crate::bazelrc::{BazelOption, Bazelrc, Class, Flag, FlagName, parse_bool};
pub use crate::identity::{Group, IdentityChoices, NameRule};
pub use crate::mapping::{
    Library, MappedTo, Mappings, Replacement, RepositoryChoice, RuleMapping, external_target,
    has_system_options, installed_version, is_well_known, links, owners_of, well_known,
};
pub use crate::options::{Options, Progress, Reachability};
pub use crate::pattern::{Pattern, Scope};
