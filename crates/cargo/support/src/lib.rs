//! The mechanics that a build converted from Bazel needs and Cargo lacks.
//!
//! Each Bazel target is a package whose build script describes it to a [`Target`]. The script
//! builds it below `OUT_DIR`, and leaves a record there for the scripts of its dependents.
//!
//! Files are named as in Bazel's execution root: `pkg/x` and `external/REPO/pkg/x` for sources, and
//! the same below `bazel-out/VARIANT/bin` for generated files. Targets are named by their labels.
//! Any failure is a panic, which is how build scripts and tests report one.

mod action;
mod bundle;
mod compile;
mod crate_root;
mod environment;
mod fresh;
mod glob;
mod jobs;
mod link;
mod msvc;
mod nested;
mod record;
mod repository;
mod run;
mod runfiles;
mod rust;
mod sandbox;
mod setting;
mod system;
mod target;
mod toolchain;

pub use action::{Action, Command};
pub use bundle::Bundle;
pub use compile::{Cc, Include, Prebuilt};
pub use glob::Glob;
pub use link::SystemLibrary;
pub use nested::Artifact;
pub use repository::Repository;
pub use run::{Test, run_program, run_test};
pub use runfiles::{Python, Runfiles};
pub use rust::{Crate, Script};
pub use setting::{Setting, compiler, cpu, os};
pub use target::{Baseline, Project, Target};
pub use toolchain::DefaultOptions;

/// One branch of a `select()`: the items if the condition holds, and none otherwise.
pub fn when<T>(condition: bool, items: &[T]) -> &[T] {
    if condition { items } else { &[] }
}

/// Lists and branches, one after another.
pub fn join<T: Clone>(lists: &[&[T]]) -> Vec<T> {
    lists.concat()
}
