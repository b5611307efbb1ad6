//! Workspaces as people really save and name them.

#[cfg(target_os = "linux")]
mod failures;
mod fuzz;
mod hostile;
mod links;
mod lookalikes;
mod saved;
