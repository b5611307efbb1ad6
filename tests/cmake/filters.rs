//! `--build_tag_filters` keeps targets out of a plain build, in the configurations that have it.

use super::{built, configure, converted};
use crate::support::names;

const TAGGED: &str = r#"
-- MODULE.bazel --
module(name = "acme")
-- .bazelrc --
build:quick --build_tag_filters=-slow
test:quick --test_tag_filters=-flaky
-- app/BUILD --
genrule(name = "table", outs = ["table.txt"], cmd = "echo > $@", tags = ["slow"])
genrule(name = "report", outs = ["report.txt"], cmd = "echo > $@", tags = ["slow"])
filegroup(name = "samples", srcs = ["sample.txt"], data = ["table.txt"], tags = ["slow"])
filegroup(name = "unused", srcs = ["sample.txt"], tags = ["slow"])
cc_library(name = "library", srcs = ["library.c"], tags = ["slow"])
cc_binary(name = "program", srcs = ["main.c"], tags = ["slow"], deps = [":library"])
cc_test(name = "run", srcs = ["main.c"], data = [":samples"], tags = ["slow"])
cc_test(name = "not_run", srcs = ["main.c"], tags = ["flaky", "slow"])
-- app/sample.txt --
-- app/library.c --
int number;
-- app/main.c --
int main(void) { return 0; }
"#;

#[test]
fn a_filter_leaves_out_what_no_test_that_runs_needs() {
    for (flags, has_all) in [(&[][..], true), (&["--config=quick"][..], false)] {
        let fixture = converted(TAGGED);
        let tree = configure(&fixture, flags, &[]);
        let tests =
            if has_all { names(["//app:not_run", "//app:run"]) } else { names(["//app:run"]) };
        assert_eq!(tree.passing_tests(), tests);
        let exists = |name: &str| std::fs::exists(built(&tree, &format!("app/{name}"))).unwrap();
        assert!(exists("table.txt"));
        for name in ["not_run", "program", "report.txt"] {
            assert_eq!(exists(name), has_all, "{name} with {flags:?}");
        }
    }
}
