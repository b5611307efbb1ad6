//! Bazel's query language, over the targets as the BUILD files declare them.

mod attributes;
mod eval;
mod graph;
mod syntax;

pub use eval::{Targets, evaluate};
pub use graph::{Graph, Node};
pub use syntax::parse;
