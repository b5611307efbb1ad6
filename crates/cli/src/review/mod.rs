//! Snapshots of each package's translation, and the review of changes to them.

mod screen;
mod snapshot;
mod store;

pub use screen::{Answer, Verdict, ask};
pub use store::{Proposal, Store};
