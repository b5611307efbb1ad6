//! Planted faults. Bazel is sent to a twin of the workspace that has been changed, so the
//! conversion is up to date with its own files and still wrong.

use serde_json::Value;

use super::bench::{Bench, differences};
use crate::support::txtar::{Txtar, write};
use crate::support::{Fixture, files_below};

const WORKSPACE: &str = include_str!("faults.txtar");

/// What is replaced in the twin, by what, and the label and kind of the difference that must follow.
const FAULTS: [(&str, &str, &str); 19] = [
    ("\"gone\")", "\"new\")", "//:gone target, //:new target"),
    (
        "\"everywhere\"",
        "\"everywhere\", target_compatible_with = [\"@platforms//os:qnx\"]",
        "//:everywhere target",
    ),
    ("[\":gone\", \":a\"]", "[\":a\"]", "//:edges edges"),
    ("\"sources\", srcs = [\"a.c\"]", "\"sources\", srcs = [\"b.c\"]", "//:sources sources"),
    ("hdrs = [\"b.h\"]", "hdrs = [\"a.h\", \"b.h\"]", "//:headers sources"),
    ("N=1", "N=2", "//:macros macros"),
    ("\"-O1\", \"-O2\"", "\"-O2\", \"-O1\"", "//:options options"),
    ("toolchain\",", "toolchain\", copts = [\"-Wall\"],", "//:like_the_toolchain options"),
    ("[\"x\", \"y\"]", "[\"y\", \"x\"]", "//:includes includes"),
    ("prefix = \"p\"", "prefix = \"q\"", "//:prefix includes"),
    ("alwayslink = False", "alwayslink = True", "//:whole link-options"),
    ("[\":a\", \":b\"]", "[\":b\", \":a\"]", "//:pair edges, //:link_order link-order"),
    ("\"-lx\"", "\"-lx\", \"-ly\"", "//:link_options link-options"),
    ("[\"one\"]", "[\"two\"]", "//:arguments test"),
    ("\"K\": \"1\"", "\"K\": \"2\"", "//:environment test"),
    ("shard_count = 2", "shard_count = 3", "//:shards test"),
    ("data = [\"a.h\"]", "data = [\"b.h\"]", "//:runfiles runfiles"),
    ("\"files\", srcs = [\"a.h\", ", "\"files\", srcs = [", "//:files files"),
    ("cat $<", "tac $<", "//:command command"),
];

#[test]
#[ignore = "needs Bazel"]
fn each_planted_fault_is_found_and_nothing_else() {
    let bench = Bench::take();
    let fixture = Fixture::new(WORKSPACE);
    fixture.unbazel(&["convert", "--to", "cmake"]).success();
    let wrapper = fixture.scratch().join("bazel");
    let verify = |twin: &str, extra: &str| {
        bench.lay(&Txtar::parse(twin));
        let (root, bazel) = (&bench.root, &bench.bazel);
        let extra = format!("[ \"$1\" = version ] || set -- \"$@\" {extra}");
        write(&wrapper, &format!("#!/bin/sh\n{extra}\ncd '{root}' && exec '{bazel}' \"$@\"\n"));
        let arguments = ["verify", "--json", "--analysis-only", "--bazel", wrapper.as_str()];
        let run = bench.unbazel(fixture.root(), &arguments);
        serde_json::from_str::<Value>(&run.exits(1).stdout).unwrap()
    };

    let twin = FAULTS.iter().fold(WORKSPACE.to_owned(), |text, (old, new, _)| {
        assert_eq!(text.matches(old).count(), 1, "{old}");
        text.replace(old, new)
    });
    fixture.edit("vendor/CMakeLists.txt", "\n\n", "\nadd_compile_options(-O3)\n\n");
    let report = verify(&twin, "");
    let planted = FAULTS.iter().flat_map(|(.., found)| found.split(", ")).chain(["//vendor drift"]);
    assert_eq!(differences(&report), planted.map(String::from).collect(), "{report:#}");

    // An option that only Bazel gets, as from a user's own rc file, is not taken for the toolchain's.
    let report = verify(WORKSPACE, "--copt=-DPERSONAL --linkopt=-lpersonal");
    let found = differences(&report);
    assert!(
        found.contains("//:a macros") && found.contains("//:mapped link-options"),
        "{found:#?}"
    );
}

#[test]
#[ignore = "needs Bazel"]
fn a_right_conversion_passes_and_the_workspace_stays_as_it_was() {
    let bench = Bench::take();
    bench.lay(&Txtar::parse(WORKSPACE));
    bench.convert();
    let before = files_below(&bench.root);
    let run = bench.verify(&["-c", "opt", "--copt=-DGIVEN"]).success().says("no difference");
    run.says("mapped: //vendor:zlib").says("blocked: //vendor:lacking");
    assert_eq!(files_below(&bench.root), before);
}

#[test]
#[ignore = "needs Bazel"]
fn a_package_that_does_not_load_hides_no_other() {
    let bench = Bench::take();
    bench.lay(&Txtar::parse(&format!("{WORKSPACE}-- broken/BUILD --\nfail('on purpose')\n")));
    bench.unbazel(&bench.root, &["convert", "--to", "cmake", "--keep-going"]).success();
    bench.verify(&["-c", "dbg"]).success().says("unsupported: //broken:all").says("4 tests");
}
