//! The table of options is complete for the Bazel that the tests have.

use std::collections::BTreeMap;
use std::process::Command;

use crate::support::{Fixture, Run, repository};

#[test]
#[ignore = "needs Bazel"]
fn every_option_of_bazel_test_has_a_class() {
    let text = std::fs::read_to_string(repository().join("crates/options/src/bazelrc/options.txt"))
        .unwrap();
    let lines = text.lines().filter(|line| !line.starts_with(['#', '[']));
    let table: BTreeMap<_, _> = lines.filter_map(|line| line.split_once(' ')).collect();

    let bazel = std::env::var("UNBAZEL_BAZEL").expect("UNBAZEL_BAZEL must name a Bazel");
    // Outside a workspace, Bazel leaves no server behind.
    let outside = Fixture::new("");
    let mut command = Command::new(repository().join(bazel));
    let help =
        Run::of(command.args(["help", "completion"]).current_dir(outside.scratch())).success();
    let (_, flags) = help.stdout.split_once("BAZEL_COMMAND_TEST_FLAGS=\"").unwrap();
    let flags: Vec<_> = flags.split('"').next().unwrap().split_whitespace().collect();
    assert!(flags.len() > 500, "{flags:?}");

    let is_classed = |flag: &&str| {
        let (name, value) =
            flag[2..].split_once('=').map_or((&flag[2..], false), |it| (it.0, true));
        let Some(entry) = table.get(name).or_else(|| table.get(name.strip_prefix("no")?)) else {
            return false;
        };
        // A switch may take a value too, but an option that needs one is never listed without.
        value || !entry.starts_with("value")
    };
    assert_eq!(Vec::from_iter(flags.into_iter().filter(|flag| !is_classed(flag))), [""; 0]);
}
