//! `translate`: one file, with and without its workspace.

use crate::support::{Fixture, Run};

const WORKSPACE: &str = r#"
-- MODULE.bazel --
module(name = "acme")
-- tools/BUILD --
cc_library(name = "runtime", visibility = ["//visibility:public"])
-- tools/macros/defs.bzl --
def service(name, port):
    native.cc_library(name = name, defines = ["PORT=%d" % port], deps = [Label("//tools:runtime")])
-- app/BUILD --
load("//tools:macros/defs.bzl", "service")

service(name = "web", port = 80)

cc_binary(name = "main", srcs = glob(["*.c"]), deps = [":web"])
-- app/main.c --
"#;

/// Also checks that nothing is written.
fn translate(fixture: &Fixture, file: &str, more: &[&str]) -> Run {
    let before = fixture.tree();
    let run = fixture.unbazel(&[&["translate", file, "--to", "cmake"], more].concat());
    assert_eq!(fixture.tree(), before);
    run
}

#[test]
fn in_a_workspace_the_preview_is_what_convert_writes() {
    let fixture = Fixture::new(WORKSPACE);
    let run = translate(&fixture, "app/BUILD", &[]).success();
    let text = run.stdout.strip_prefix("# ==> app/CMakeLists.txt <==\n").expect(&run.stdout);
    fixture.unbazel(&["convert", "--to", "cmake"]).success();
    assert!(fixture.read("app/CMakeLists.txt").contains(text), "{text}");
}

#[test]
fn a_call_sees_the_workspace_of_its_macro() {
    let fixture = Fixture::new(WORKSPACE);
    let call = ["--call", "service(name = 'admin', port = 81)"];
    let run = translate(&fixture, "tools/macros/defs.bzl", &call).success();
    assert!(!run.says("PORT=81").says("acme::tools.runtime").stdout.contains("guesses"));
}

#[test]
fn the_suggested_call_can_be_pasted() {
    let alone = |text: &str| (Fixture::new(&format!("-- defs.bzl --\n{text}\n")), "defs.bzl");
    for ((fixture, file), defined) in [
        ((Fixture::new(WORKSPACE), "tools/macros/defs.bzl"), "service(name, port)"),
        (
            alone(
                "def flags():\n    return []\n\
                 def library(\n    name,\n    srcs,\n    copts = [],\n    **kwargs):\n    \
                 native.cc_library(name = name, srcs = srcs, copts = copts, **kwargs)",
            ),
            "flags(), library(name, srcs)",
        ),
        (
            alone(
                "def _write(ctx):\n    ctx.actions.write(ctx.outputs.out, 'x' * ctx.attr.count)\n\
                 repeat = rule(_write, attrs = {'count': attr.int(mandatory = True), \
                 'other': attr.string(), 'out': attr.output(mandatory = True)})",
            ),
            "repeat(name, count, out)",
        ),
    ] {
        let run = translate(&fixture, file, &[]).exits(2).says(&format!("it defines {defined}"));
        let suggested = run.stderr.lines().find_map(|line| line.split_once("add --call "));
        let call = shlex::split(suggested.unwrap().1).unwrap();
        translate(&fixture, file, &["--call", &call[0]]).success().says("example");
    }
}

#[test]
fn a_faulty_call_is_an_error_that_says_where() {
    let fixture = Fixture::new(WORKSPACE);
    let call = |call: &[&str]| translate(&fixture, "tools/macros/defs.bzl", call).exits(2);
    call(&[]).says("it defines service");
    call(&["--call", "servce(name = 'x')"]).says("did you mean 'service'?");
    call(&["--call", "service(name = 'x', port = 'a')"]).says("defs.bzl:2").says("--call:2");
    translate(&fixture, "app/BUILD", &["--call", "f()"]).exits(2).says("needs a .bzl file");
    translate(&fixture, "absent/BUILD", &[]).exits(2).says("cannot read");
}

#[test]
fn whatever_is_missing_is_guessed_and_said() {
    let build = r#"
-- BUILD --
load("@far//:defs.bzl", "COPTS", "far_cc_test", "far_docs", "if_fast")

far_docs(name = "docs")

far_cc_test(
    name = "t",
    srcs = ["t.cc"],
    copts = COPTS + ["-Wall"] + select({"//config:fast": ["-O3"], "//conditions:default": []}) + COPTS,
    data = [":docs"],
    deps = ["//base", "@zlib", if_fast("//fast")],
    owner = "somebody",
    target_compatible_with = ["//config:gpu"],
)

genrule(name = "table", outs = ["table.h"], tools = ["//tools:gen"], cmd = "$(location //tools:gen) >$@")

java_library(name = "j")
"#;
    let fixture = Fixture::new(build);
    let alone = translate(&fixture, "BUILD", &[]).success().says("-Wall").says("tools/gen >");
    let guesses = |run: &Run| run.stdout.split("\n\n").next().unwrap().to_owned();
    insta::assert_snapshot!(guesses(&alone), @r#"
    # This preview rests on guesses, which `unbazel convert` never makes.
    #   Missing, and taken for cc_test:
    #     far_cc_test, from @far//:defs.bzl
    #   Missing, and taken to be empty or to return nothing:
    #     COPTS, from @far//:defs.bzl
    #     if_fast, from @far//:defs.bzl
    #   Left out, since nothing tells what the macro declares:
    #     far_docs(name = "docs")
    #   Ignored, since the guessed rule has no such attribute:
    #     owner of far_cc_test(name = "t")
    #   Taken for an installed library, by its name:
    #     @zlib//:zlib is ZLIB::ZLIB
    #   Assumed to exist, and translated as a library that adds nothing:
    #     //:docs
    #     //base:base
    #     //tools:gen
    #   Assumed to be a condition, and made an option that is off:
    #     //config:fast
    #     //config:gpu
    #   Assumed to be a source file:
    #     //:t.cc
    "#);
    let alone = alone.says("//:j is unsupported");

    fixture.write("MODULE.bazel", "");
    assert_eq!(guesses(&translate(&fixture, "BUILD", &[]).success()), guesses(&alone));
    fixture.unbazel(&["convert", "--to", "cmake", "--offline"]).exits(2);
}

#[test]
fn an_error_in_a_file_that_is_there_is_not_guessed_away() {
    let fixture = Fixture::new("-- BUILD --\nload(':a.bzl', 'A')\n-- a.bzl --\nA = 1 +\n");
    translate(&fixture, "BUILD", &[]).exits(2).says("a.bzl:1");
}

#[test]
fn an_overlay_leaves_its_globs_to_the_build() {
    let fixture = Fixture::new(WORKSPACE);
    let overlay = "cc_test(name = 't', srcs = glob(['**/*.c'], exclude = ['win/**']))";
    fixture.write("dep.BUILD", overlay);
    let run = translate(&fixture, "dep.BUILD", &[]).success().says("glob **/*.c");
    assert!(!run.stdout.contains("main.c") && !run.stdout.contains("app"), "{run}");
}

#[test]
fn a_glob_that_starlark_reads_sees_the_files_beside_it() {
    let build = "[sh_test(name = src[:-len('.sh')], srcs = [src]) for src in glob(['*.sh'])]\n";
    let fixture = Fixture::new(&format!("-- BUILD --\n{build}"));
    translate(&fixture, "BUILD", &[]).success().says("Taken to match nothing").says("glob *.sh");
    fixture.write("smoke.sh", "");
    assert!(!translate(&fixture, "BUILD", &[]).success().says("//:smoke").stdout.contains("guess"));
}
