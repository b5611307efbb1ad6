//! Builds and tests a Cargo workspace.

use std::collections::BTreeMap;
use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use unbazel_ir::Diagnostic;

use super::{Job, Observed, Scratch, finish, io_error};

pub(super) fn run(scratch: &Scratch, job: &Job) -> Result<Observed, Diagnostic> {
    scratch.recorder.start(job.plan).map_err(io_error)?;
    let cargo = |command: &[&str], last: &[&str]| {
        let mut cargo = scratch.command("cargo");
        cargo.current_dir(job.source).args(command).args(["--workspace", "--color=never"]);
        for variable in ["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"] {
            cargo.env(variable, scratch.products());
        }
        // Nobody will debug this build or build it again.
        cargo.env("CARGO_INCREMENTAL", "0").env("CARGO_PROFILE_DEV_STRIP", "debuginfo");
        finish(cargo.args(job.arguments).args(last))
    };
    // Checking runs every build script, and gives rustc the options of every crate.
    let tests: &[&str] = if job.has_rust { &["--all-targets"] } else { &[] };
    let failure = cargo(&["check", "--keep-going"], tests)?.failure();
    let mut observed =
        Observed { watched: Some(watched(&scratch.products())), ..Observed::default() };
    // Cargo starts no test unless all of them build.
    if job.starts_tests && failure.is_none() {
        let tested = cargo(&["test", "--no-fail-fast"], &["--", "--show-output"])?;
        observed.results = Some(results(&tested.stdout));
        observed.test_failure = tested.failure();
    }
    Ok(Observed { failure, ..observed })
}

/// A test that is not Rust prints `PASSED NAME` or `FAILED NAME: REASON`.
fn results(output: &str) -> BTreeMap<String, bool> {
    let result = |line: &str| match line.split_once(' ')? {
        ("PASSED", name) => Some((name.to_owned(), true)),
        ("FAILED", rest) => Some((rest.split(": ").next()?.to_owned(), false)),
        _ => None,
    };
    output.lines().filter_map(result).filter(|(name, _)| name.starts_with(['/', '@'])).collect()
}

/// The paths of `rerun-if-changed`, from the files in which Cargo keeps what build scripts printed.
fn watched(target: &Utf8Path) -> Vec<Utf8PathBuf> {
    let entries = walkdir::WalkDir::new(target).max_depth(6).into_iter().flatten();
    let outputs =
        entries.filter(|it| ["output", "stdout"].iter().any(|name| it.file_name() == *name));
    let text: String = outputs.filter_map(|it| fs::read_to_string(it.path()).ok()).collect();
    text.lines().filter_map(|line| Some(line.split_once("rerun-if-changed=")?.1.into())).collect()
}
