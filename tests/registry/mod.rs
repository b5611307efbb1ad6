//! Modules from a registry, their lock, and well-known libraries.

mod installed;
mod programs;
