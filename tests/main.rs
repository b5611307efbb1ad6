//! End-to-end tests: each runs the real binary in a temporary workspace. One module an area.

mod cargo;
mod cmake;
mod commands;
mod configuration;
mod docs;
mod fixtures;
mod inputs;
mod ir;
mod options;
mod parity;
mod query;
mod registry;
mod repos;
mod review;
mod rule_sets;
mod runaway;
mod stand_ins;
mod structure;
mod support;
mod sync;
mod teams;
mod translate;
mod verify;
