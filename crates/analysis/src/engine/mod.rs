//! The walk over the target graph, and the context that every rule implementation works with.

mod analyzer;
mod assume;
mod attributes;
mod buildable;
mod constants;
mod context;
mod exec;
mod expand;
mod forks;
mod lists;
mod memo;
pub(crate) mod narrowing;
mod node;
pub(crate) mod programs;
pub(crate) mod reach;
mod select;
mod words;

pub(crate) use self::analyzer::{Analyze, Analyzer, Edge, as_rule, inspects};
pub(crate) use self::context::Context;
pub(crate) use self::expand::{Expander, Location, Mode, explicit, spaced};
pub(crate) use self::lists::ListExt;
pub(crate) use self::memo::Providers;
pub(crate) use self::node::{Analysis, Analyzed, Dep, Failure, Python, Role, actuals, files_of};
pub(crate) use self::select::suitability;
