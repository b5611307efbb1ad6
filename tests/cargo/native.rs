//! C, C++ and actions under Cargo.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use super::converted;
use crate::support::{Fixture, files_below, names};

const SHAPES: &str = r#"
-- MODULE.bazel --
module(name = "acme")
-- lib/BUILD --
package(default_visibility = ["//visibility:public"])
config_setting(name = "big", define_values = {"size": "big"})
cc_library(
    name = "shapes",
    srcs = ["circle.c", "square.c"],
    hdrs = ["circle.h", "square.h"],
    defines = select({":big": ["SIDE=9"], "//conditions:default": ["SIDE=2"]}),
)
cc_library(name = "apart", srcs = ["apart.c"])
genrule(name = "unit", srcs = ["unit.txt"], outs = ["unit.h"], cmd = "cp $< $@")
cc_library(name = "units", hdrs = ["unit.h"])
-- lib/circle.h --
#define RADIUS 1
int circle(void);
-- lib/circle.c --
#include "lib/circle.h"
int circle(void) { return 3 * RADIUS; }
-- lib/square.h --
int square(void);
-- lib/square.c --
#include "lib/square.h"
int square(void) { return SIDE * SIDE; }
-- lib/apart.c --
int apart(void) { return 0; }
-- lib/unit.txt --
#define UNIT "cm"
-- app/BUILD --
cc_binary(name = "report", srcs = ["report.c"], deps = ["//lib:shapes", "//lib:units"])
cc_test(name = "circle_test", srcs = ["circle_test.c"], deps = ["//lib:shapes"])
cc_test(name = "nightly_test", srcs = ["nightly_test.c"], tags = ["manual"])
-- app/report.c --
#include <stdio.h>
#include "lib/square.h"
#include "lib/unit.h"
int circle(void);
int main(int argc, char** argv) { printf("%s %d %d %s\n", argv[argc - 1], circle(), square(), UNIT); }
-- app/circle_test.c --
#include "lib/circle.h"
int main(void) { return circle() != 3 * RADIUS; }
-- app/nightly_test.c --
#include <stdio.h>
int main(void) { return puts("the tide is out"); }
"#;

const BUILD: [&str; 5] = ["build", "--workspace", "--lib", "--bins", "--tests"];

/// When each of the objects and generated headers was written.
fn products(fixture: &Fixture) -> BTreeMap<String, SystemTime> {
    let folder = fixture.scratch().join("target/debug/build");
    let files = files_below(&folder).into_iter().filter(|file| {
        let is_made =
            |part: &str, end: &str| file.as_str().contains(part) && file.as_str().ends_with(end);
        is_made("/bazel/objects/", ".o") || is_made("/bazel/action-", ".h")
    });
    let time = |file| std::fs::metadata(folder.join(file)).unwrap().modified().unwrap();
    files.map(|file| (file.file_name().unwrap().to_owned(), time(file))).collect()
}

fn rebuilt(fixture: &Fixture, edit: impl FnOnce()) -> BTreeSet<String> {
    let before = products(fixture);
    edit();
    fixture.cargo(&BUILD).success();
    let changed =
        products(fixture).into_iter().filter(|(name, time)| before.get(name) != Some(time));
    changed.map(|(name, _)| name).collect()
}

#[test]
fn a_build_is_quiet_and_redoes_only_what_an_edit_touches() {
    let mut fixture = converted(SHAPES);
    fixture.leave_bazel();
    let first = fixture.cargo(&BUILD).success();
    assert!(!first.stderr.contains("warning"), "{}", first.stderr);
    let second = fixture.cargo(&BUILD).success();
    assert!(!second.stderr.contains("Compiling"), "{}", second.stderr);

    let header = || fixture.edit("lib/circle.h", "RADIUS 1", "RADIUS 2");
    assert_eq!(rebuilt(&fixture, header), names(["circle.c.o", "circle_test.c.o"]));
    let input = || fixture.edit("lib/unit.txt", "cm", "mm");
    assert_eq!(rebuilt(&fixture, input), names(["report.c.o", "unit.h"]));
    let run = fixture.cargo(&["run", "-p", "app-report", "--", "areas"]).success();
    assert_eq!(run.stdout, "areas 6 4 mm\n");
}

#[test]
fn features_and_variables_configure_the_build_and_ask_for_manual_targets() {
    let fixture = converted(SHAPES);
    let report = |options: &[&str]| {
        fixture
            .cargo(&[&["run", "-p", "app-report"], options, &["--", "is"]].concat())
            .success()
            .stdout
    };
    let small = r#"--config=env.ACME_DEFINE_SIZE="small""#;
    assert_eq!(report(&["--features=project/define-size-big"]), "is 3 81 cm\n");
    assert_eq!(report(&["--features=project/define-size-big", small]), "is 3 4 cm\n");
    assert_eq!(fixture.flags("cargo", &["--define=size=small", "-c", "opt"]), ["--release", small]);

    let nightly = ["test", "-p", "app-nightly_test"];
    assert!(fixture.cargo(&nightly).success().stdout.contains("1 ignored"));
    let asked =
        fixture.cargo(&[&nightly[..], &[r#"--config=env.ACME_MANUAL="1""#]].concat()).exits(101);
    assert!(asked.stdout.contains("the tide is out"), "{}", asked.stdout);
    assert!(asked.stdout.contains("FAILED //app:nightly_test"), "{}", asked.stdout);
}

#[test]
fn a_build_script_of_ones_own_is_told_where_the_headers_are() {
    let fixture = converted(SHAPES);
    fixture.write(
        "mine/Cargo.toml",
        r#"package = { name = "mine", edition = "2021" }
lib.path = "lib.rs"
dependencies.lib-shapes.path = "../unbazel-crates/targets/lib-shapes"
dependencies.lib-units.path = "../unbazel-crates/targets/lib-units"
"#,
    );
    fixture.write("mine/lib.rs", "");
    fixture.write(
        "mine/build.rs",
        r#"fn main() {
    for (name, header) in [("SHAPES", "lib/circle.h"), ("UNITS", "lib/unit.h")] {
        let folders = std::env::var(format!("DEP_ACME_LIB_{name}_INCLUDE")).unwrap();
        assert!(std::env::split_paths(&folders).any(|folder| folder.join(header).is_file()));
    }
    assert_eq!(std::env::var("DEP_ACME_LIB_SHAPES_DEFINES").unwrap(), "'SIDE=2'");
}"#,
    );
    fixture.edit("Cargo.toml", "members = [", "members = [\"mine\",");
    fixture.cargo(&["build", "-p", "mine"]).success();
}

#[test]
fn a_library_that_only_cmake_can_find_is_a_gap_where_it_is_needed() {
    let fixture = Fixture::new(
        r#"
-- MODULE.bazel --
module(name = "acme")
bazel_dep(name = "qt", version = "1")
-- unbazel.toml --
version = 1
[map]
"@qt//:core" = { cmake = "Qt6", targets = ["Qt6::Core"] }
-- BUILD --
config_setting(name = "gui", define_values = {"gui": "1"})
cc_library(name = "window", srcs = ["a.c"], deps = ["@qt//:core"])
cc_test(name = "either", srcs = ["a.c"], deps = select({":gui": [":window"], "//conditions:default": []}))
-- a.c --
int main(void) { return 0; }
"#,
    );
    fixture
        .unbazel(&["convert", "--to", "cargo", "--offline", "--strict"])
        .exits(3)
        .says("'pkg_config' or 'link'");
    fixture.unbazel(&["convert", "--to", "cargo", "--offline"]).success();
    assert!(!fixture.read("Cargo.toml").contains("window"));
    assert!(fixture.cargo(&["test"]).success().stdout.contains("test either ... ok"));
    let gui = fixture.cargo(&["test", r#"--config=env.ACME_DEFINE_GUI="1""#]).success();
    assert!(gui.stdout.contains("test either ... ignored"), "{}", gui.stdout);
}

#[test]
#[ignore = "needs cargo-nextest"]
fn nextest_runs_each_shard_and_a_flag_sets_the_timeout() {
    let fixture = converted(
        r#"
-- MODULE.bazel --
module(name = "acme")
-- BUILD --
sh_test(name = "split", srcs = ["split.sh"], data = ["note.txt"], shard_count = 2, size = "small")
sh_test(name = "nightly", srcs = ["split.sh"], tags = ["manual"])
-- note.txt --
here
-- split.sh --
#!/bin/sh
echo "$(cat note.txt) $TEST_SHARD_INDEX $TEST_TIMEOUT"
"#,
    );
    let mut arguments = vec!["nextest", "run", "--workspace", "--success-output=final"];
    let run = fixture.cargo(&arguments).success();
    run.says("2 passed, 1 skipped").says("here 0 60").says("here 1 60");

    let flags = fixture.flags("cargo", &["--test_timeout=70,2,3,4"]);
    arguments.extend(flags.iter().map(String::as_str));
    fixture.cargo(&arguments).success().says("here 1 70");
}

#[test]
fn conditions_that_would_share_a_name_keep_their_meanings() {
    let fixture = converted(
        r#"
-- MODULE.bazel --
-- BUILD --
config_setting(name = "a-b", define_values = {"on": "1"})
config_setting(name = "a_b", define_values = {"off": "1"})
[sh_test(
    name = name,
    srcs = ["same.sh"],
    args = [wanted] + select({key: ["yes"], "//conditions:default": ["no"]}),
) for name, key, wanted in [("first", ":a_b", "no"), ("second", ":a-b", "yes")]]
-- .bazelrc --
build --define=on=1
-- same.sh --
#!/bin/sh
test "$1" = "$2"
"#,
    );
    let run = fixture.cargo(&["test", "--workspace"]).success();
    run.says("test first ... ok").says("test second ... ok");
}

#[test]
fn a_name_that_is_not_snake_case_builds_without_a_warning() {
    let fixture = converted(
        "-- MODULE.bazel --\n-- py/BUILD --\ncc_library(name = '_Ext', srcs = ['a.c'])\n-- py/a.c --\nint a;\n",
    );
    let build = fixture.cargo(&["build", "--workspace"]).success();
    assert!(!build.stderr.contains("warning"), "{build}");
}

#[test]
fn of_two_definitions_of_a_macro_the_one_that_bazel_gives_last_counts() {
    let fixture = converted(
        r#"
-- MODULE.bazel --
-- BUILD --
cc_library(name = "c", defines = ["OWN=1", "NEAR=1"])
cc_library(name = "b", defines = ["NEAR=2", "LATER=1"], deps = [":c"])
cc_library(name = "d", defines = ["LATER=2"], deps = [":c"])
cc_library(name = "a", srcs = ["a.c"], defines = ["OWN=2"], deps = [":b", ":d"])
-- a.c --
_Static_assert(OWN == 2 && NEAR == 2 && LATER == 2, "the order of defines");
"#,
    );
    fixture.cargo(&["build", "--workspace"]).success();
}

#[test]
fn an_edit_to_each_declared_input_reaches_the_program() {
    let fixture = converted(
        r#"
-- MODULE.bazel --
-- BUILD --
genrule(name = "page", srcs = glob(["pages/*"]), outs = ["page.h"], cmd = "cat $(SRCS) > $@")
cc_library(
    name = "lib",
    srcs = ["blob.S", "lib.c", "page.h"],
    additional_compiler_inputs = ["blob.txt", "flags.rsp", "inline.txt"],
    additional_linker_inputs = ["link.rsp"],
    copts = ["@$(location flags.rsp)"],
    linkopts = ["@$(location link.rsp)"],
    textual_hdrs = ["macros.h"],
)
cc_binary(name = "show", srcs = ["show.c"], linkopts = ["-no-pie"], deps = [":lib"])
-- pages/front%20page.h --
#define PAGE 1
-- flags.rsp --
-DLEVEL=1
-- link.rsp --
-Wl,--defsym=linked=1
-- blob.txt --
1
-- inline.txt --
1
-- macros.h --
.byte '1'
-- blob.S --
.section .rodata
.globl blob
blob: .include "macros.h"
.incbin "blob.txt"
.section .note.GNU-stack,"",%progbits
-- lib.c --
#include <stdio.h>
#include "page.h"
__asm__(".pushsection .rodata\ninlined: .incbin \"inline.txt\"\n.popsection");
extern const char blob[], inlined[], linked[];
void show(void) { printf("%d%d%ld%c%c%c", PAGE, LEVEL, (long)linked, blob[1], inlined[0], blob[0]); }
-- show.c --
void show(void);
int main(void) { show(); }
"#,
    );
    let shown = || fixture.cargo(&["run", "-p", "show"]).success().stdout;
    assert_eq!(shown(), "111111");
    let inputs =
        ["pages/front%20page.h", "flags.rsp", "link.rsp", "blob.txt", "inline.txt", "macros.h"];
    for (edited, input) in (1..).zip(inputs) {
        fixture.edit(input, "1", "2");
        assert_eq!(shown(), "2".repeat(edited) + &"1".repeat(6 - edited), "after {input}");
    }
}

#[test]
fn the_owner_edits_the_options_of_the_default_toolchain() {
    let fixture = converted(
        r#"
-- MODULE.bazel --
-- BUILD --
cc_binary(name = "show", srcs = ["show.c"])
-- show.c --
#include <stdio.h>
int main(void) { printf(__DATE__); }
"#,
    );
    fixture.edit("unbazel-crates/project/toolchain.rs", r#"DATE__=\"redacted"#, r#"DATE__=\"mine"#);
    fixture.unbazel(&["sync"]).success();
    fixture.unbazel(&["sync", "--check"]).success();
    assert_eq!(fixture.cargo(&["run", "-p", "show"]).success().stdout, "mine");
    fixture.cargo(&["fmt", "--all", "--check"]).success();
    fixture.cargo(&["clippy", "--workspace", "--all-targets", "--", "-Dwarnings"]).success();
}
