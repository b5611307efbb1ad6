//! The variables that distributions, package managers and enclosing projects set for every target.

use super::{built, converted, run};
use crate::support::{BuildTree, Fixture, files_below, names};

const WORKSPACE: &str = r#"
-- MODULE.bazel --
module(name = "acme")
-- lib/BUILD --
package(default_visibility = ["//visibility:public"])

cc_library(name = "one", srcs = ["one.c"])
cc_library(name = "packed", srcs = ["packed.c"])
genrule(name = "copy", srcs = [":packed"], outs = ["copied"], cmd = "cat $(SRCS) > $@")
cc_binary(name = "plugin.so", srcs = ["packed.c"], linkshared = True)
cc_binary(name = "tool", srcs = ["test.c"], linkstatic = False, deps = [":one"])
cc_test(name = "test", srcs = ["test.c"], args = ["lib/plugin.so"], data = [":plugin.so"], deps = [":one"])
-- lib/one.c --
int one(void) { return 1; }
-- lib/packed.c --
int packed;
-- lib/test.c --
#include <stdio.h>
int one(void);
int main(int count, char** words) { return one() != 1 || !fopen(words[count - 1], "r"); }
"#;

/// Options that give the configuration `name` a postfix and output folders of its own.
fn overrides(fixture: &Fixture, name: &str) -> Vec<String> {
    let folder = |kind| format!("-DCMAKE_{kind}_OUTPUT_DIRECTORY_{name}={}/out", fixture.scratch());
    let folders = ["ARCHIVE", "LIBRARY", "RUNTIME"].map(folder);
    [format!("-DCMAKE_{name}_POSTFIX=_x")].into_iter().chain(folders).collect()
}

fn configure(fixture: &Fixture, arguments: &[&str], more: &[String]) -> BuildTree {
    let more = more.iter().map(String::as_str);
    fixture.cmake(&Vec::from_iter(arguments.iter().copied().chain(more)))
}

#[test]
fn the_postfix_and_folders_of_a_configuration_are_only_for_libraries() {
    let fixture = converted(WORKSPACE);
    let tree = configure(&fixture, &["-DCMAKE_BUILD_TYPE=Asan"], &overrides(&fixture, "ASAN"));
    assert_eq!(tree.passing_tests(), names(["//lib:test"]));
    run(built(&tree, "lib/tool"), &[]).success();
    let moved = files_below(&fixture.scratch().join("out"));
    assert_eq!(moved, ["libacme.lib.one_x.a", "libacme.lib.one_x.a.so"]);

    let tree = configure(&fixture, &["-G", "Ninja Multi-Config"], &overrides(&fixture, "DEBUG"));
    for configuration in ["Debug", "Release"] {
        tree.build(&["--config", configuration]).success();
        tree.ctest(&["-C", configuration]).success().says("100% tests passed");
    }
}

#[test]
fn tests_find_their_libraries_whatever_is_said_of_run_paths() {
    let fixture = converted(WORKSPACE);
    for name in ["BUILD_WITH_INSTALL_RPATH", "SKIP_BUILD_RPATH", "SKIP_RPATH"] {
        let tree = fixture.cmake(&[&format!("-DCMAKE_{name}=ON")]);
        assert_eq!(tree.passing_tests(), names(["//lib:test"]), "{name}");
        let prefix = fixture.scratch().join(name);
        run("cmake", &["--install", tree.folder.as_str(), "--prefix", prefix.as_str()]).success();
        std::fs::remove_dir_all(&tree.folder).unwrap();
        run(prefix.join("bin/tool"), &[]).success();
    }
}

#[test]
fn the_launcher_works_with_long_commands_and_unity_builds() {
    let fixture = converted(
        r#"
-- MODULE.bazel --
module(name = "acme")
-- rules.bzl --
def _impl(ctx):
    folder = ctx.actions.declare_directory("made.c")
    ctx.actions.run_shell(outputs = [folder], command = "echo 'int made = STEP;' > %s/made.c" % folder.path)
    return [DefaultInfo(files = depset([folder]))]

sources = rule(_impl)
-- app/BUILD --
load("//:rules.bzl", "sources")

sources(name = "sources")
cc_test(
    name = "test",
    srcs = ["test.c", ":sources"],
    additional_compiler_inputs = ["flags.txt"],
    copts = ["@app/flags.txt"],
)
-- app/flags.txt --
-DSTEP=2
-- app/test.c --
extern int made;
int main(void) { return made + STEP != 4; }
"#,
    );
    for name in ["NINJA_FORCE_RESPONSE_FILE", "UNITY_BUILD"] {
        let tree = fixture.cmake(&[&format!("-DCMAKE_{name}=ON")]);
        assert_eq!(tree.passing_tests(), names(["//app:test"]), "{name}");
        tree.build(&[]).success().says("no work to do");
    }
}
