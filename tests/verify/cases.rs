//! The conformance cases have no difference from Bazel.

use std::fs;

use serde::Deserialize;

use super::bench::Bench;
use crate::support::txtar::{Txtar, seeds};
use crate::support::{files_below, repository};

/// Those that run unless `UNBAZEL_VERIFY_CASES` names others, since each takes seconds.
const SAMPLE: &str = "cc/link,cc/header_paths,repos/use_repo_rule,rules/run_args,\
    rules/transition_incoming,order_in,repos/external_paths.txtar,rules/wraps_programs.txtar,\
    rules/cc_common_in_aspect.txtar,trust/per_file_copt_order,trust/toolchain_features";

/// This is converted for the C++ standard of a later Bazel, so its CMake build differs from Bazel 7's.
const ANALYSIS_ONLY: [&str; 1] = ["trust/per_file_copt_order.txtar"];

#[derive(Deserialize)]
struct Case {
    modes: Option<Vec<String>>,
    #[serde(default)]
    run: Vec<Configuration>,
}

#[derive(Deserialize)]
struct Configuration {
    #[serde(default)]
    flags: Vec<String>,
}

#[test]
#[ignore = "needs Bazel"]
fn conformance_cases_agree_with_bazel() {
    let wanted = std::env::var("UNBAZEL_VERIFY_CASES").unwrap_or_else(|_| SAMPLE.to_owned());
    let folder = repository().join("fixtures/conformance");
    let bench = Bench::take();
    // A Bazel that downloads nothing finds the cases' archives here.
    let distdir = [format!("--distdir={}", bench.archives())];
    let (mut tried, mut failed) = (0, Vec::new());
    for path in files_below(&folder).iter().filter(|path| path.extension() == Some("txtar")) {
        let txtar = Txtar::parse(&fs::read_to_string(folder.join(path)).unwrap());
        let case: Case = toml_edit::de::from_str(&txtar.header).unwrap();
        let is_bazels = case.modes.is_none_or(|modes| modes.iter().any(|mode| mode == "bazel"));
        let is_wanted = wanted.split(',').any(|part| path.as_str().contains(part));
        let is_named = wanted.split(',').any(|part| path == part);
        if !(is_bazels || is_named)
            || !is_wanted
            || case.run.is_empty()
            || txtar.needs_seeds() && seeds().is_none()
        {
            continue;
        }
        bench.lay(&txtar);
        // Naming the flags lets the converted build take their values.
        let mut bazelrc = fs::read_to_string(bench.root.join(".bazelrc")).unwrap_or_default();
        for (index, run) in case.run.iter().enumerate().filter(|(_, run)| !run.flags.is_empty()) {
            let flags = shlex::try_join(run.flags.iter().map(String::as_str)).unwrap();
            bazelrc += &format!("build:run{index} {flags}\n");
        }
        fs::write(bench.root.join(".bazelrc"), bazelrc).unwrap();
        bench.convert();
        for Configuration { flags } in &case.run {
            let is_analysed = ANALYSIS_ONLY.iter().any(|name| path == name);
            let options: &[&str] = if is_analysed { &["--analysis-only"] } else { &[] };
            let run = bench.verify_with(options, &[flags.as_slice(), &distdir].concat());
            eprintln!("== {path} {flags:?}: {run}");
            tried += 1;
            if run.code != Some(0) {
                failed.push(format!("{path} {flags:?}"));
            }
        }
    }
    assert!(tried > 0 && failed.is_empty(), "of {tried} configurations, these differ: {failed:#?}");
}
