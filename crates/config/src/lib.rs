//! The configuration of a build: which settings there are, what Bazel's flags set them to, and the
//! platforms and toolchains that the workspace registers. It reads loaded rules, and analyses none.

mod cc_toolchains;
pub mod flags;
mod matcher;
mod named;
mod platforms;
mod reader;
pub mod review;
mod settings;
mod toolchains;
mod uses;
pub mod variables;

pub use crate::cc_toolchains::{CcToolchains, Feature, FlagSet, ToolchainConfig, ToolchainFlag};
pub use crate::flags::{
    Definition, REPEATED_OPTIONS, Syntax, actual, affects_compiler, gives_options, minor_version,
    variant_of,
};
pub use crate::matcher::{Entries, Matcher};
pub use crate::named::command_line;
pub use crate::platforms::{constraint, defaults, platform};
pub use crate::reader::{Reader, is_large};
pub use crate::settings::{Settings, has_compiler, tested_in};
pub use crate::toolchains::{Registered, toolchain_rules};
pub use crate::uses::configuration;
