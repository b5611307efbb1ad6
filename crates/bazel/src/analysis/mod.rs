//! Analysis: turns loaded rules into targets of the IR, for every configuration at once.

mod analyzer;
mod assume;
mod attributes;
mod baseline;
mod buildable;
mod closure;
mod config;
mod context;
mod custom;
mod exec;
mod expand;
mod filters;
mod node;
pub(crate) mod oracle;
mod project;
mod reach;
mod request;
mod rules;
mod slice;
mod twins;
mod waves;
mod words;

pub(crate) use config::{configuration, parse_bool};
pub(crate) use custom::{FileValue, LinkerInputs, bzl_globals};
pub(crate) use project::analyze;
pub(crate) use reach::reach;
pub(crate) use rules::rust::prelude_functions;
pub(crate) use rules::{NativeRule, is_builtin, native_class, native_classes};
pub use slice::{Borders, Slice};
