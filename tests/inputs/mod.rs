//! Workspaces as people really save and name them.

mod fuzz;
mod hostile;
mod links;
mod saved;
