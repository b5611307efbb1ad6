//! Emits projects that are built by hand, and runs the result through CMake.

mod actions;
mod host;
mod install;
mod linking;
mod packages;
mod quoting;
mod repositories;
mod scale;
mod settings;
mod support;
