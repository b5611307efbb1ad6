//! What users of a generated CMake project rely on: packages, presets, stamping, CUDA, cross builds.

mod builders;
mod citizens;
mod cross;
mod cuda;
mod data;
mod features;
mod filters;
mod generators;
mod installed_options;
mod installing;
mod nesting;
mod parts;
mod platforms;
mod prefixes;
mod presets;
mod rebuilds;
mod stamping;
mod support_size;
mod text;

use std::process::Command;

use crate::support::{BuildTree, Fixture, Run};

/// A workspace that converts without a gap.
#[track_caller]
fn converted(txtar: &str) -> Fixture {
    let fixture = Fixture::new(txtar);
    fixture.unbazel(&["convert", "--to", "cmake", "--offline", "--strict"]).success();
    fixture
}

/// Configures what these flags mean to Bazel, with more arguments of CMake's own.
#[track_caller]
fn configure(fixture: &Fixture, flags: &[&str], more: &[&str]) -> BuildTree {
    let arguments = fixture.flags("cmake", flags);
    fixture.cmake(
        &arguments.iter().map(String::as_str).chain(more.iter().copied()).collect::<Vec<_>>(),
    )
}

#[track_caller]
fn run(program: impl AsRef<std::ffi::OsStr>, arguments: &[&str]) -> Run {
    Run::of(Command::new(program).args(arguments))
}

/// The path of a program or a generated file.
fn built(tree: &BuildTree, path: &str) -> String {
    tree.folder.join("bazel-bin").join(path).into_string()
}

#[track_caller]
fn read(tree: &BuildTree, path: &str) -> String {
    std::fs::read_to_string(built(tree, path)).unwrap()
}
