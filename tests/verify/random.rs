//! Random workspaces have no difference from Bazel, under each back end.

use super::bench::Bench;
use super::generator::generate;

/// This many workspaces share one run of `verify`, and its flags.
const BATCH: u64 = 10;

/// `variable` holds the number of workspaces, and `UNBAZEL_VERIFY_SEED` the first seed.
fn agree(back_end: &str, options: &[&str], variable: &str, usual: u64) {
    let number = |name, usual| std::env::var(name).map_or(usual, |text| text.parse().unwrap());
    let first = number("UNBAZEL_VERIFY_SEED", 0);
    let end = first + number(variable, usual);
    let bench = Bench::take();
    let mut differing = Vec::new();
    for start in (first..end).step_by(BATCH as usize) {
        let seeds = start..end.min(start + BATCH);
        let (text, flags) = generate(seeds.clone());
        bench.lay_module(&text);
        bench.convert_to(back_end);
        let run = bench.verify_with(options, &flags);
        eprintln!("== seeds {seeds:?} {flags:?}: {run}");
        if run.code != Some(0) || run.stdout.contains("named above") || run.stdout.contains("fail")
        {
            differing.push(seeds);
        }
    }
    assert!(differing.is_empty(), "these seeds have a difference or a gap: {differing:?}");
}

#[test]
#[ignore = "needs Bazel"]
fn cmake_runs_what_bazel_would() {
    agree("cmake", &[], "UNBAZEL_VERIFY_COUNT", 5);
}

#[test]
#[ignore = "needs Bazel"]
fn cargo_runs_what_bazel_would() {
    agree("cargo", &[], "UNBAZEL_VERIFY_COUNT", 1);
}

#[test]
#[ignore = "needs Bazel"]
fn cmake_makes_what_bazel_does() {
    agree("cmake", &["--run"], "UNBAZEL_VERIFY_RUN_COUNT", 2);
}

#[test]
#[ignore = "needs Bazel"]
fn cargo_makes_what_bazel_does() {
    agree("cargo", &["--run"], "UNBAZEL_VERIFY_RUN_COUNT", 1);
}
