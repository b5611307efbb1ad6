//! The results of analysis, package by package, each with the [`Trace`] of what it depends on.
//!
//! Every run [`gather`]s its project from such [`Part`]s. A whole run makes them all. `sync` reads those
//! of the last run from a [`Ledger`], and a [`Revision`] says which of them to make again.
//!
//! [`Trace`]: unbazel_ir::trace::Trace

mod codec;
mod gather;
mod part;
mod revision;
mod stored;
mod touches;

pub use crate::gather::gather;
pub use crate::part::{Asked, Listed, Node, Part, Source};
pub use crate::revision::{Job, Revision, Round};
pub use crate::stored::{Head, Ledger};
pub use crate::touches::Touches;
