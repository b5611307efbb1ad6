//! The workspace status, in genrules, Starlark rules and linkstamps.

use super::{built, configure, converted, read, run};

const WORKSPACE: &str = r#"
-- MODULE.bazel --
module(name = "acme")
-- .bazelrc --
build --workspace_status_command=tools/status.sh
-- tools/status.sh --
#!/bin/sh
echo "STABLE_COMMIT $(cat commit)"
echo "BUILD_SCM_REVISION $(cat revision)"
echo 'BUILD_USER a;b ["'
echo NO_VALUE
-- commit --
c1
-- revision --
r1
-- rules.bzl --
def _impl(ctx):
    out = ctx.actions.declare_file(ctx.label.name + ".txt")
    ctx.actions.run_shell(
        inputs = [ctx.info_file, ctx.version_file],
        outputs = [out],
        command = "grep -h -e COMMIT -e REVISION %s %s > %s" % (ctx.info_file.path, ctx.version_file.path, out.path),
    )
    return [DefaultInfo(files = depset([out]))]

status = rule(_impl)
-- BUILD --
load(":rules.bzl", "status")

status(name = "custom")

genrule(
    name = "both",
    outs = ["both.txt"],
    cmd = "(cut -d' ' -f1 bazel-out/stable-status.txt; echo; cut -d' ' -f1 bazel-out/volatile-status.txt) > $@",
    stamp = 1,
)

cc_library(name = "version", hdrs = ["version.h"], linkstamp = "version.cc")
cc_library(name = "word", srcs = ["word.cc"], deps = [":version"])
cc_binary(name = "by_flag", srcs = ["main.cc"], deps = [":word"])
cc_binary(name = "always", srcs = ["main.cc"], deps = [":word"], stamp = 1)
cc_test(name = "never", srcs = ["main.cc"], deps = [":word"])
-- version.h --
const char* version();
-- version.cc --
#include "version.h"
static_assert(BUILD_TIMESTAMP >= 0, "a number");
const char* version() { return G3_TARGET_NAME " " BUILD_SCM_REVISION " " BUILD_EMBED_LABEL " " BUILD_USER; }
-- word.cc --
const char* word() { return "one"; }
-- main.cc --
#include <stdio.h>
#include "version.h"
const char* word();
int main() { printf("%s %s", word(), version()); }
"#;

#[test]
fn only_the_stable_status_makes_commands_run_again() {
    for generator in ["Ninja", "Unix Makefiles"] {
        let fixture = converted(WORKSPACE);
        let tree = fixture.cmake(&["-G", generator]);
        let build = || tree.build(&["--target", "acme.custom", "acme.both"]).success();
        build();
        assert_eq!(
            read(&tree, "both.txt"),
            "BUILD_EMBED_LABEL\nBUILD_HOST\nBUILD_USER\nSTABLE_COMMIT\n\n\
             BUILD_SCM_REVISION\nBUILD_TIMESTAMP\nFORMATTED_DATE\n"
        );
        fixture.write("revision", "r2");
        build();
        assert_eq!(read(&tree, "custom.txt"), "STABLE_COMMIT c1\nBUILD_SCM_REVISION r1\n");
        fixture.write("commit", "c2");
        build();
        assert_eq!(read(&tree, "custom.txt"), "STABLE_COMMIT c2\nBUILD_SCM_REVISION r2\n");
        fixture.write("tools/status.sh", "#!/bin/sh\nexit 3\n");
        assert_ne!(tree.build(&[]).says("status command failed (3)").code, Some(0));
    }
}

#[test]
fn each_program_compiles_the_linkstamps_below_it() {
    let fixture = converted(WORKSPACE);
    let tree = configure(&fixture, &["--embed_label=v1"], &[]);
    let says = |program| run(built(&tree, program), &[]).success().stdout;
    tree.build(&[]).success();
    assert_eq!(says("by_flag"), "one //:by_flag 0 redacted redacted");
    assert_eq!(says("always"), "one //:always r1 v1 a;b [\"");

    fixture.write("revision", "r2");
    tree.build(&[]).success();
    assert_eq!(says("always"), "one //:always r1 v1 a;b [\"");
    fixture.edit("word.cc", "one", "two");
    let stamp = fixture.flags("cmake", &["--stamp"]);
    run("cmake", &[tree.folder.as_str(), &stamp[0]]).success();
    tree.build(&[]).success();
    assert_eq!(says("always"), "two //:always r2 v1 a;b [\"");
    assert_eq!(says("by_flag"), "two //:by_flag r2 v1 a;b [\"");
    assert_eq!(says("never"), "two //:never 0 redacted redacted");
}

#[test]
fn a_linkstamp_follows_the_option_both_ways_without_the_runner_of_commands() {
    let fixture = converted(
        r#"
-- MODULE.bazel --
module(name = "acme")
-- lib/BUILD --
cc_library(name = "version", linkstamp = "version.cc", visibility = ["//app:__pkg__"])
-- lib/version.cc --
const char* version() { return BUILD_EMBED_LABEL; }
-- app/BUILD --
cc_binary(name = "show", srcs = ["show.cc"], deps = ["//lib:version"])
-- app/show.cc --
#include <stdio.h>
const char* version();
int main() { fputs(version(), stdout); }
"#,
    );
    assert!(!fixture.tree().contains_key("unbazel-cmake/support/actions.cmake"));
    let label = r#"@text@ ${a} $<b> #cmakedefine c; ["\"#;
    let stamp = fixture.flags("cmake", &["--stamp", &format!("--embed_label={label}")]);
    for generator in ["Ninja", "Unix Makefiles"] {
        let tree = fixture.cmake(&["-G", generator, &stamp[0], &stamp[1]]);
        for (value, expected) in [("ON", label), ("OFF", "redacted"), ("ON", label)] {
            run("cmake", &[tree.folder.as_str(), &format!("-DACME_STAMP={value}")]).success();
            tree.build(&[]).success();
            assert_eq!(run(built(&tree, "app/show"), &[]).success().stdout, expected);
        }
    }
}

#[test]
fn the_status_is_a_gap_under_cargo() {
    let fixture = converted(WORKSPACE);
    fixture
        .unbazel(&["convert", "--to", "cargo", "--strict"])
        .exits(3)
        .says("only the CMake back end");
}
