//! Analysis: turns loaded rules into targets of the IR, for every configuration at once.
//!
//! [`analyze`] is the entry point. Each module uses only those before it in this list: `engine`
//! walks the graph, `cc` computes C and C++ options, `starlark_rules` runs the rules that a
//! workspace defines, `rules` has the built-in ones, and `project` gathers the results.

mod cc;
mod engine;
mod project;
mod rules;
mod starlark_rules;

pub use crate::project::{Revised, analyze, revise};
pub use crate::rules::{native_classes, prelude_functions};
pub use crate::starlark_rules::bzl_globals;
