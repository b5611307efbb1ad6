//! Makes the `starlark` crate behave as Bazel's Starlark.
//!
//! The two differ in syntax, in the methods of strings, lists and dicts, and in their builtins.
//! The crate cannot rebuild a syntax tree, so `scan` finds the places that differ and `splice`
//! rewrites their text to call the helpers in `operators` and `methods`. Builtins are replaced.
//!
//! `literal` is a quicker way to read the BUILD files in which nothing differs.

mod builtins;
mod comments;
mod equality;
mod errors;
mod json;
pub(crate) mod literal;
mod methods;
mod operators;
mod parse;
mod proto;
mod provider;
mod repr;
mod scan;
mod splice;
mod structs;
#[cfg(test)]
mod tests;
mod text;
mod unknown;

use starlark::environment::{GlobalsBuilder, LibraryExtension};
use starlark::eval::Evaluator;

pub(crate) use comments::Comments;
pub(crate) use equality::equals;
pub use errors::did_you_mean;
pub(crate) use errors::{LIMIT, diagnose, frames};
pub(crate) use operators::is_operator;
pub(crate) use parse::{FileKind, Parsed, parse, parse_replacing};
pub(crate) use provider::Provider;
pub(crate) use repr::{repr, to_str};
pub(crate) use splice::span;
pub(crate) use structs::Struct;
pub(crate) use text::{from_bytes, from_starlark, to_bytes, to_starlark};
pub(crate) use unknown::{Exposure, Unknown, all_known};

/// The stack that a thread needs to parse and run whatever `parse` and `configure` let through.
pub const STACK_SIZE: usize = 256 << 20;

const MAX_CALL_DEPTH: usize = 1000;
/// A tick is one call, or one round of a loop.
const MAX_TICKS: u64 = 100_000_000;
const MAX_HEAP_BYTES: usize = 2 << 30;

/// The names that every kind of file has.
pub(crate) fn globals() -> GlobalsBuilder {
    GlobalsBuilder::extended_by(&[LibraryExtension::SetType])
        .with(builtins::register)
        .with(operators::register)
        .with(equality::register)
        .with(methods::register)
        .with_namespace("json", json::register)
        .with_namespace("proto", proto::register)
}

/// The names of the language that only .bzl files have.
pub(crate) fn bzl_globals(builder: &mut GlobalsBuilder) {
    builder.set("struct", Provider::builtin(structs::TYPE));
    provider::register(builder);
}

/// Turns runaway programs into errors.
pub(crate) fn configure(eval: &mut Evaluator) {
    // Each fails only if that limit is already set, and then the earlier one stands.
    let _ = eval.set_max_callstack_size(MAX_CALL_DEPTH);
    let _ = eval.set_max_tick_count(MAX_TICKS);
    let _ = eval.set_max_heap_size(MAX_HEAP_BYTES);
}
