//! Modules from a registry, their lock, and well-known libraries.

mod archives;
mod installed;
mod lock;
mod modules;
mod pins;
mod programs;
mod secrets;
pub mod server;
mod sources;
mod system;
