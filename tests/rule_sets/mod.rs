//! The rule sets that preludes translate, each with its real tool.

mod bazel_lib;
mod custom;
mod foreign;
mod graphs;
mod jdk;
mod newer;
mod perl;
mod proto;
mod python;
mod toolchain;

use crate::support::{Fixture, names};

/// Converts a workspace, which must have no gaps.
#[track_caller]
fn converted(txtar: &str, back_end: &str) -> Fixture {
    let fixture = Fixture::new(txtar);
    fixture.unbazel(&["convert", "--to", back_end, "--offline", "--strict"]).success();
    fixture
}

#[track_caller]
fn passes_under_cmake(txtar: &str, tests: &[&str]) -> Fixture {
    let mut fixture = converted(txtar, "cmake");
    fixture.leave_bazel();
    let tree = fixture.cmake(&[]);
    assert_eq!(tree.passing_tests(), names(tests.iter().copied()));
    tree.build(&[]).success().says("no work to do");
    fixture
}

#[track_caller]
fn passes_under_cargo(txtar: &str, tests: &[&str]) -> Fixture {
    let mut fixture = converted(txtar, "cargo");
    fixture.leave_bazel();
    let run = fixture.cargo(&["test", "--workspace", "--tests"]).success();
    let passed = run.stdout.lines().filter(|line| line.ends_with(" ... ok")).count();
    assert_eq!(passed, tests.len(), "{run}");
    fixture
}

/// The lines of a generated requirements file.
fn requirements(fixture: &Fixture, folder: &str) -> Vec<String> {
    let text = fixture.read(&format!("{folder}/requirements.txt"));
    let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.map(str::to_owned).collect()
}
