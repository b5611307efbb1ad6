//! End-to-end tests: each runs the real binary in a temporary workspace. One module an area.

mod cargo;
mod commands;
mod configuration;
mod fixtures;
mod query;
mod repos;
mod review;
mod support;
mod sync;
mod translate;
