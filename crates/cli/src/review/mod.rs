//! Snapshots of each package's translation, and the review of changes to them.

mod batches;
mod screen;
mod snapshot;
mod store;

pub use batches::{Batch, gather};
pub use screen::{Answer, Verdict, ask};
pub use store::Store;
