//! What every back end must work out about a project before it writes a file.
//!
//! 1. [`edges`] lists what a target uses, and [`Graph`] connects the targets by those edges.
//! 2. [`Gaps::spread`] takes the [`Limits`] of a back end and passes them up to the dependents. This
//!    gives the condition under which each target can be built.
//! 3. [`where_needed`] passes conditions down to the dependencies. This gives the condition under
//!    which the build needs each target.
//!
//! Nothing here knows the syntax of any output.

pub mod edges;
mod gaps;
mod graph;
mod needs;

pub use edges::{Edge, Part};
pub use gaps::{Gaps, Limits};
pub use graph::{Dependency, Graph, Targets};
pub use needs::{Reasons, where_needed};
