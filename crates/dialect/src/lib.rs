//! Makes the `starlark` crate behave as Bazel's Starlark.
//!
//! The two differ in syntax, in the methods of strings, lists and dicts, and in their builtins.
//! The crate cannot rebuild a syntax tree, so `scan` finds the constructs that differ and `splice`
//! rewrites their text to call the helpers in `operators` and `methods`. Builtins are replaced.
//!
//! `literal` is a faster parser for the BUILD files that use none of those constructs.

pub mod activity;
mod builtins;
mod comments;
mod errors;
mod literal;
pub mod merged;
mod methods;
mod operators;
pub mod oracle;
pub mod parse;
mod problem;
mod scan;
mod splice;
mod text;
mod values;
pub mod worlds;

use starlark::environment::{GlobalsBuilder, LibraryExtension};
use starlark::eval::Evaluator;

pub use crate::activity::Activity;
pub use crate::comments::Comments;
pub use crate::errors::{diagnose, frames};
pub use crate::literal::{Call, Expression, LiteralFile, Load};
pub use crate::operators::is_operator;
pub use crate::oracle::Effort;
pub use crate::parse::{FileKind, Parsed, parse, parse_replacing};
pub use crate::problem::Problem;
pub use crate::splice::span;
pub use crate::text::{from_bytes, from_starlark, to_bytes, to_starlark};
pub use crate::values::{
    Deferred, Depset, Expansion, Exposure, Item, Leaf, Plain, Provider, Struct, Unknown, all_known,
    attempt, bzl_globals, depset_globals, equals, is_misspelling, partial_struct, to_str,
};

#[cfg(test)]
mod tests;

/// The stack that a thread needs to parse and run whatever `parse` and `configure` let through.
/// Each thread reserves this much address space, and that of 32 threads must leave most of 8 GB free.
pub const STACK_SIZE: usize = 64 << 20;

const MAX_CALL_DEPTH: usize = 1000;
/// A tick is one call, or one round of a loop.
const MAX_TICKS: u64 = 100_000_000;
const MAX_HEAP_BYTES: usize = 2 << 30;

/// The names that every kind of file has.
pub fn globals() -> GlobalsBuilder {
    GlobalsBuilder::extended_by(&[LibraryExtension::SetType])
        .with(builtins::register)
        .with(operators::register)
        .with(values::register)
        .with(methods::register)
}

/// Turns runaway programs into errors.
pub fn configure(eval: &mut Evaluator) {
    // A setter fails only if its limit is already set, and then the earlier limit stays in force.
    let _ = eval.set_max_callstack_size(MAX_CALL_DEPTH);
    let _ = eval.set_max_tick_count(MAX_TICKS);
    let _ = eval.set_max_heap_size(MAX_HEAP_BYTES);
}
