//! Modules from a registry, their lock, and well-known libraries.

mod archives;
mod installed;
mod lock;
mod modules;
mod programs;
mod server;
mod system;
