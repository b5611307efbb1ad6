//! Builds with several configurations, another C++ standard, or no right to make symbolic links.

use std::process::Command;

use super::{converted, run};
use crate::support::{Fixture, Run};

const MULTI: [&str; 2] = ["-G", "Ninja Multi-Config"];

/// A tool that knows its mode, a header that it makes, and tests of both kinds of runfiles.
const WORKSPACE: &str = r##"
-- MODULE.bazel --
module(name = "acme")
-- defs.bzl --
def _made(ctx):
    ctx.actions.run(outputs = [ctx.outputs.out], executable = ctx.executable.tool, arguments = [ctx.outputs.out.path])

made = rule(_made, attrs = {"out": attr.output(), "tool": attr.label(executable = True, cfg = "exec")})
-- BUILD --
load(":defs.bzl", "made")

config_setting(name = "dbg", values = {"compilation_mode": "dbg"})
cc_binary(name = "tool", srcs = ["tool.c"])
made(name = "header", out = "made.h", tool = ":tool")
cc_library(
    name = "lib",
    hdrs = ["made.h", "plain.h"],
    data = ["data.txt"],
    defines = select({":dbg": ["MODE=1"], "//conditions:default": ["MODE=0"]}),
    include_prefix = "lib",
)
cc_test(name = "shared_data", srcs = ["test.c"], deps = [":lib"])
cc_test(name = "own_data", srcs = ["own.c"], data = ["data.txt"])
cc_test(name = "by_hand", srcs = ["own.c"], data = ["data.txt"], tags = ["manual"])
-- plain.h --
-- data.txt --
a
-- tool.c --
#include <stdio.h>
int main(int argc, char** argv) { return fputs("#define MADE 1\n", fopen(argv[argc - 1], "w")) < 0; }
-- own.c --
#include <stdio.h>
int main(void) { return fgetc(fopen("data.txt", "r")) != 'a'; }
-- test.c --
#include <stdio.h>
#include "lib/made.h"
#include "lib/plain.h"
int main(void) { printf("mode %d\n", MODE); return !MADE || fgetc(fopen("data.txt", "r")) != 'a'; }
"##;

#[test]
fn one_build_has_several_configurations() {
    let fixture = converted(WORKSPACE);
    let tree = fixture.cmake(&MULTI);
    let configurations = [("Debug", "mode 1"), ("Release", "mode 0")];
    for (name, _) in configurations {
        tree.build(&["--config", name]).success();
    }
    for (name, mode) in configurations {
        tree.ctest(&["-C", name, "-V"]).success().says(mode).says("//:by_hand (Skipped)");
        tree.build(&["--config", name]).success().says("no work to do");
        assert!(tree.folder.join(name).join("bazel-bin/tool").exists());
    }
    tree.build(&["--config", "Debug", "--target", "acme.by_hand"]).success();
    tree.ctest(&["-C", "Debug", "-R", "by_hand"]).success().says("Passed");
}

#[test]
fn a_mode_that_changes_the_graph_needs_one_configuration() {
    let fixture = converted(
        "-- MODULE.bazel --\nmodule(name = 'acme')\n-- a.c --\n-- b.c --\n-- BUILD --\n\
         config_setting(name = 'dbg', values = {'compilation_mode': 'dbg'})\n\
         cc_library(name = 'lib', srcs = select({':dbg': ['a.c'], '//conditions:default': ['b.c']}))\n",
    );
    fixture.try_cmake(".", &MULTI).1.exits(1).says("//:lib has a select() on //:dbg");
    let tree = fixture.cmake(&[&MULTI[..], &["-DCMAKE_CONFIGURATION_TYPES=Debug"]].concat());
    tree.build(&[]).success().says("a.c");
}

#[test]
fn several_configurations_are_refused_only_where_the_mode_changes_the_graph() {
    let fixture = converted(
        r#"
-- MODULE.bazel --
module(name = "acme")
-- a.c --
-- b.c --
-- BUILD --
config_setting(name = "dbg", values = {"compilation_mode": "dbg"})
config_setting(name = "traced_dbg", define_values = {"trace": "1"}, values = {"compilation_mode": "dbg"})
config_setting(name = "tuned_opt", define_values = {"tune": "1"}, values = {"compilation_mode": "opt"})
config_setting(name = "extra", define_values = {"extra": "1"})
config_setting(name = "strict_opt", define_values = {"strict": "1"}, values = {"compilation_mode": "opt"})

cc_library(
    name = "lib",
    srcs = select({":traced_dbg": ["a.c"], "//conditions:default": []}) + select({":tuned_opt": ["b.c"], "//conditions:default": []}),
)
cc_library(
    name = "optional",
    srcs = select({":dbg": ["a.c"], "//conditions:default": ["b.c"]}),
    target_compatible_with = select({":extra": [], "//conditions:default": ["@platforms//:incompatible"]}),
)
cc_library(
    name = "lax",
    srcs = ["a.c"],
    target_compatible_with = select({":strict_opt": ["@platforms//:incompatible"], "//conditions:default": []}),
)
cc_library(name = "user", srcs = ["b.c"], deps = [":lax"])
"#,
    );
    fixture.cmake(&MULTI).build(&["--config", "Release"]).success();
    for (option, message) in [
        ("-DACME_DEFINE_TRACE=1", "//:lib has a select() on //:traced_dbg"),
        ("-DACME_DEFINE_TUNE=1", "//:lib has a select() on //:tuned_opt"),
        ("-DACME_DEFINE_EXTRA=1", "//:optional has a select() on //:dbg"),
        ("-DACME_DEFINE_STRICT=1", "has a select() on //:strict_opt"),
    ] {
        fixture.try_cmake(".", &[&MULTI[..], &[option]].concat()).1.exits(1).says(message);
    }
}

/// A function that runs a program which cannot make symbolic links.
#[cfg(target_os = "linux")]
pub(super) fn without_links(fixture: &Fixture) -> impl Fn(&str, &[&str]) -> Run {
    let refusal = "#include <errno.h>\nint symlink() { errno = EPERM; return -1; }\nint symlinkat() { return symlink(); }\n";
    fixture.write("../refuse.c", refusal);
    let [source, library] = ["refuse.c", "refuse.so"].map(|it| fixture.scratch().join(it));
    run("cc", &["-shared", "-fPIC", source.as_str(), "-o", library.as_str()]).success();
    move |program, arguments| {
        Run::of(Command::new(program).args(arguments).env("LD_PRELOAD", &library))
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_project_without_shell_commands_needs_no_symbolic_link() {
    let fixture = converted(WORKSPACE);
    let (refused, build) = (without_links(&fixture), fixture.scratch().join("build"));
    refused("cmake", &["-GNinja", "-S", fixture.root().as_str(), "-B", build.as_str()]).success();
    for (data, code, outcome) in
        [("a", 0, "100% tests passed"), ("b", 8, "2 tests failed out of 2")]
    {
        fixture.write("data.txt", data);
        refused("cmake", &["--build", build.as_str()]).success();
        refused("ctest", &["--test-dir", build.as_str()]).exits(code).says(outcome);
    }
}

#[test]
fn the_standard_is_a_minimum_that_the_builder_can_raise() {
    let fixture = converted(
        "-- MODULE.bazel --\nmodule(name = 'acme')\n-- .bazelrc --\nbuild --cxxopt=-std=c++17\n-- BUILD --\n\
         cc_library(name = 'lib', hdrs = ['lib.h'])\n\
         cc_binary(name = 'usual', srcs = ['main.cc'])\n\
         cc_binary(name = 'old', srcs = ['main.cc'], copts = ['-std=c++14'], deps = [':lib'])\n\
         cc_binary(name = 'same', srcs = ['main.cc'], copts = ['-std=c++17'])\n\
         -- lib.h --\n-- main.cc --\nint main() { return __cplusplus / 100 % 100; }\n",
    );
    for (chosen, years) in [("", [17, 14, 17]), ("11", [17, 14, 17]), ("20", [20, 14, 20])] {
        let tree = fixture.cmake(&[&format!("-DCMAKE_CXX_STANDARD={chosen}")]);
        tree.build(&[]).success();
        for (name, year) in ["usual", "old", "same"].into_iter().zip(years) {
            run(super::built(&tree, name), &[]).exits(year);
        }
    }
}

#[test]
fn the_standard_of_the_toolchain_is_a_minimum_too() {
    let fixture = converted(
        "-- MODULE.bazel --\nmodule(name = 'acme')\n\
         -- .bazelrc --\nbuild --repo_env=BAZEL_CXXOPTS=-std=c++14\n\
         -- BUILD --\ncc_binary(name = 'year', srcs = ['main.cc'])\n\
         -- main.cc --\nint main() { return __cplusplus / 100 % 100; }\n",
    );
    for (chosen, year) in [("", 14), ("11", 14), ("20", 20)] {
        let tree = fixture.cmake(&[&format!("-DCMAKE_CXX_STANDARD={chosen}")]);
        tree.build(&[]).success();
        run(super::built(&tree, "year"), &[]).exits(year);
    }
}

#[test]
fn a_library_of_assembly_alone_can_be_shared() {
    let fixture = converted(
        "-- MODULE.bazel --\nmodule(name = 'acme')\n-- BUILD --\ncc_library(name = 'table', srcs = ['table.S'])\n\
         cc_test(name = 't', srcs = ['t.c'], deps = [':table'])\n-- t.c --\nextern int zero; int main(void) { return zero; }\n\
         -- table.S --\n.data\n.globl zero\n.type zero,%object\n.size zero,4\nzero: .long 0\n",
    );
    assert_eq!(fixture.cmake(&["-DBUILD_SHARED_LIBS=ON"]).passing_tests().len(), 1);
}

#[test]
fn options_of_sources_come_last_and_only_in_their_own_target() {
    let fixture = Fixture::new(
        r#"
-- MODULE.bazel --
module(name = "acme")
-- .bazelrc --
build --per_file_copt=//:group@-DMANY --per_file_copt=own.cc@-std=c++17
-- BUILD --
filegroup(name = "group", srcs = ["%d.cc" % n for n in range(5)])
cc_library(name = "many", srcs = [":group"])
cc_library(name = "same", srcs = ["0.cc"], local_defines = ["SAME"])
cc_library(name = "newer", srcs = ["own.cc", "newer.cc"], copts = ["-std=c++20"])
-- own.cc --
static_assert(__cplusplus == 201703L);
-- newer.cc --
static_assert(__cplusplus > 201703L);
"#,
    );
    let text = "#if defined(MANY) == defined(SAME)\n#error\n#endif\n";
    (0..5).for_each(|n| fixture.write(&format!("{n}.cc"), text));
    fixture.unbazel(&["convert", "--to", "cmake", "--strict"]).success();
    fixture.cmake(&[]).build(&[]).success();
}
