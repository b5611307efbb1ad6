//! Rules and aspects that walk a whole graph, in which many edges have conditions.

use std::process::Command;

use super::{converted, passes_under_cargo, passes_under_cmake};
use crate::support::{Fixture, names};

/// Forty levels of two libraries. Each needs both of the level below, one of them only under a flag
/// of its own, so that no two paths have the same condition.
const LADDER: &str = r#"
-- MODULE.bazel --
module(name = "ladder")
-- ladder.bzl --
def ladder():
    for level in range(40):
        flag = "f%d" % level
        native.config_setting(name = flag, define_values = {flag: "on"})
        native.genrule(name = "make_" + flag, outs = [flag + ".h"], cmd = "touch $@", tags = ["manual"])
        native.cc_library(name = "extra%d" % level, hdrs = [flag + ".h"], tags = ["manual"])
        extra = select({flag: ["extra%d" % level], "//conditions:default": []})
        for side in ["a", "b"]:
            below = ["a%d" % (level - 1)] + select({flag: ["b%d" % (level - 1)], "//conditions:default": []})
            native.cc_library(name = "%s%d" % (side, level), deps = (below if level else []) + extra)
-- test.sh --
#!/bin/sh
test "$(echo *.h)" = "f3.h f38.h"
"#;

const FLAGS: [&str; 2] = ["-DLADDER_DEFINE_F3=on", "-DLADDER_DEFINE_F38=on"];

#[test]
fn the_headers_of_a_graph_keep_every_configuration() {
    let rules = r#"
-- rules.bzl --
headers = rule(
    lambda ctx: [DefaultInfo(files = ctx.attr.dep[CcInfo].compilation_context.headers)],
    attrs = {"dep": attr.label()},
)
-- BUILD --
load(":ladder.bzl", "ladder")
load(":rules.bzl", "headers")
ladder()
headers(name = "headers", dep = ":a39")
sh_test(name = "test", srcs = ["test.sh"], data = [":headers"])
"#;
    let fixture = converted(&format!("{LADDER}{rules}"), "cmake");
    assert_eq!(fixture.cmake(&FLAGS).passing_tests(), names(["//:test"]));
}

#[test]
fn shared_libraries_and_linkstamps_visit_each_library_once() {
    let rules = r#"
-- BUILD --
load(":ladder.bzl", "ladder")
ladder()
cc_shared_library(name = "shared", deps = [":a39", ":code"])
cc_library(name = "code", srcs = ["code.c"])
cc_library(name = "stamp", linkstamp = "stamp.cc", deps = [":a39"])
cc_test(name = "test", srcs = ["test.c"], deps = [":stamp"], dynamic_deps = [":shared"])
-- code.c --
int code(void) { return 0; }
-- stamp.cc --
extern "C" int stamp() { return BUILD_TIMESTAMP; }
-- test.c --
int code(void), stamp(void);
int main(void) { return code() + stamp(); }
"#;
    passes_under_cmake(&format!("{LADDER}{rules}"), &["//:test"]);
}

#[test]
fn an_aspect_collects_any_values_in_any_order_without_forking_its_dependents() {
    let rules = r#"
-- rules.bzl --
FoundInfo = provider()

def _find_impl(target, ctx):
    below = [dep[FoundInfo] for dep in ctx.rule.attr.deps]
    return [FoundInfo(
        labels = depset([target.label], transitive = [it.labels for it in below], order = "topological"),
        files = depset(ctx.rule.files.hdrs, transitive = [it.files for it in below]),
    )]

find = aspect(_find_impl, attr_aspects = ["deps"])

def _list_impl(ctx):
    found = ctx.attr.dep[FoundInfo]
    if not ctx.outputs.out:
        return [DefaultInfo(files = found.files)]
    ctx.actions.write(ctx.outputs.out, " ".join([label.name for label in found.labels.to_list()]))

listing = rule(_list_impl, attrs = {"dep": attr.label(aspects = [find]), "out": attr.output()})
-- BUILD --
load(":ladder.bzl", "ladder")
load(":rules.bzl", "listing")
ladder()
listing(name = "files", dep = ":a39")
listing(name = "labels", dep = ":a4", out = "labels.txt")
sh_test(name = "test", srcs = ["test.sh"], data = [":files"])
sh_test(name = "order", srcs = ["order.sh"], data = [":labels"])
-- order.sh --
#!/bin/sh
test "$(cat labels.txt)" = "a4 a3 a2 b2 a1 a0 extra3"
"#;
    let fixture = converted(&format!("{LADDER}{rules}"), "cmake");
    assert_eq!(fixture.cmake(&FLAGS).passing_tests(), names(["//:order", "//:test"]));
}

#[test]
fn what_a_large_graph_cannot_build_is_left_out_just_there() {
    let fixture = Fixture::new(
        r#"
-- MODULE.bazel --
module(name = "ladder")
-- ladder.bzl --
def ladder():
    for level in range(60):
        flag = "f%d" % level
        native.config_setting(name = flag, define_values = {flag: "on"})
        for side, other in [("a", "b"), ("b", "a")]:
            native.config_setting(name = "no_%s%d" % (side, level), define_values = {"no": side + str(level)})
            below = select({flag: ["%s%d" % (other, level - 1)], "//conditions:default": []})
            native.cc_library(
                name = "%s%d" % (side, level),
                deps = ["%s%d" % (side, level - 1)] + below if level else [],
                target_compatible_with = select({
                    "no_%s%d" % (side, level): ["@platforms//:incompatible"],
                    "//conditions:default": [],
                }),
            )
-- BUILD --
load(":ladder.bzl", "ladder")
ladder()
cc_test(name = "a", srcs = ["test.c"], deps = [":a59"])
cc_test(name = "other", srcs = ["test.c"])
-- test.c --
int main(void) { return 0; }
"#,
    );
    fixture.unbazel(&["convert", "--to", "cmake", "--strict"]).success();
    let tests = |flags: [&str; 2]| fixture.cmake(&flags).passing_tests();
    let (both, one) = (names(["//:a", "//:other"]), names(["//:other"]));
    assert_eq!(tests(["-DLADDER_DEFINE_NO=b30", "-DLADDER_DEFINE_F30=on"]), both);
    assert_eq!(tests(["-DLADDER_DEFINE_NO=b30", "-DLADDER_DEFINE_F31=on"]), one);
    assert_eq!(tests(["-DLADDER_DEFINE_NO=a2", "-DLADDER_DEFINE_F31=on"]), one);
}

#[test]
fn a_rule_that_tells_too_many_platforms_apart_is_converted_for_one() {
    let fixture = Fixture::new(
        r#"
-- MODULE.bazel --
module(name = "many")
-- rules.bzl --
def _count_impl(ctx):
    numbers = depset(list(range(400000)))
    ctx.actions.write(ctx.outputs.out, "%d %s" % (len(numbers.to_list()), ctx.attr.os + ctx.attr.cpu))

count = rule(_count_impl, attrs = {"out": attr.output(), "os": attr.string(), "cpu": attr.string()})
-- BUILD --
load(":rules.bzl", "count")
count(
    name = "count",
    out = "count.txt",
    os = select({"@platforms//os:linux": "linux", "//conditions:default": "other"}),
    cpu = select({"@platforms//cpu:arm": "-arm", "//conditions:default": ""}),
)
sh_test(name = "test", srcs = ["test.sh"], data = [":count"])
-- test.sh --
#!/bin/sh
test "$(cat count.txt)" = "400000 linux"
"#,
    );
    fixture.unbazel(&["convert", "--to", "cmake", "--strict"]).exits(3).says("only for Linux");
    assert_eq!(fixture.cmake(&[]).passing_tests(), names(["//:test"]));
}

/// The expected text is what Bazel 7.7.1 gives.
#[test]
fn each_library_has_its_own_linker_input() {
    let workspace = r#"
-- MODULE.bazel --
-- rules.bzl --
def _inputs(target):
    return target[CcInfo].linking_context.linker_inputs.to_list()

def _without_impl(ctx):
    dropped = {it: True for it in _inputs(ctx.attr.without)}
    kept = [it for it in _inputs(ctx.attr.dep) if it not in dropped]
    lines = [
        " ".join([it.owner.name] + [(lib.static_library or lib.pic_static_library).basename.split(".")[0] for lib in it.libraries] + it.user_link_flags)
        for it in _inputs(ctx.attr.dep)
    ]
    ctx.actions.write(ctx.outputs.out, '#define INPUTS "%s"' % ", ".join(lines))
    return [CcInfo(linking_context = cc_common.create_linking_context(linker_inputs = depset(kept)))]

without = rule(_without_impl, attrs = {"dep": attr.label(), "without": attr.label(), "out": attr.output()})
-- BUILD --
load(":rules.bzl", "without")
cc_library(name = "a", srcs = ["a.c"], linkopts = ["-lm"], deps = [":b", ":c", ":h"], implementation_deps = [":d"])
cc_library(name = "b", srcs = ["b.c", "e.a"], deps = [":c", ":o", ":i"])
cc_library(name = "c", srcs = ["c.c"], deps = [":z"])
cc_library(name = "d", srcs = ["d.c"], deps = [":z"], alwayslink = True)
cc_library(name = "h", deps = [":z"])
cc_library(name = "z")
cc_import(name = "i", static_library = "e.a")
cc_library(name = "o", linkopts = ["-lc"])
without(name = "rest", dep = ":a", without = ":d", out = "inputs.h")
cc_test(name = "test", srcs = ["test.c", "inputs.h"], deps = [":rest"])
-- e.a --
!<arch>
-- a.c --
int b(void);
int a(void) { return b(); }
-- b.c --
int c(void);
int b(void) { return c(); }
-- c.c --
int c(void) { return 0; }
-- d.c --
#include <stdlib.h>
__attribute__((constructor)) static void fail(void) { exit(1); }
-- test.c --
#include <string.h>
#include "inputs.h"
int a(void);
int main(void) {
  return a() || strcmp(INPUTS, "a liba -lm, b e, b libb, o -lc, i e, c libc, h, d libd, z");
}
"#;
    passes_under_cmake(workspace, &["//:test"]);
}

#[test]
fn data_runfiles_go_only_to_what_has_the_target_as_data() {
    let workspace = r#"
-- MODULE.bazel --
-- rules.bzl --
def _check_impl(ctx):
    ctx.actions.write(ctx.outputs.executable, '#!/bin/sh\ntest "$(echo *.txt)" = own.txt', is_executable = True)
    return [DefaultInfo(
        default_runfiles = ctx.runfiles([ctx.file.own]),
        data_runfiles = ctx.runfiles([ctx.file.data]),
    )]

FILE = attr.label(allow_single_file = True)
check_test = rule(_check_impl, test = True, attrs = {"own": FILE, "data": FILE})
-- BUILD --
load(":rules.bzl", "check_test")
check_test(name = "own", own = "own.txt", data = "data.txt")
alias(name = "alias", actual = ":own", testonly = True)
sh_test(name = "user", srcs = ["user.sh"], data = [":alias"])
-- own.txt --
-- data.txt --
-- user.sh --
#!/bin/sh
test -f data.txt
"#;
    passes_under_cmake(workspace, &["//:own", "//:user"]);
}

#[test]
fn a_library_that_a_rule_compiles_has_an_archive_to_relink_or_export() {
    let workspace = r#"
-- MODULE.bazel --
-- rules.bzl --
def _made_impl(ctx):
    source = ctx.actions.declare_file(ctx.label.name + ".c")
    ctx.actions.write(source, "int %s(void) { return 0; }" % ctx.label.name)
    _, outputs = cc_common.compile(srcs = [source])
    context, _ = cc_common.create_linking_context_from_compilation_outputs(compilation_outputs = outputs)
    return [CcInfo(linking_context = context)]

made = rule(_made_impl)

def _relink_impl(ctx):
    inputs = ctx.attr.dep[CcInfo].linking_context.linker_inputs.to_list()
    libraries = [cc_common.create_library_to_link(static_library = it.static_library) for it in inputs[0].libraries]
    input = cc_common.create_linker_input(owner = ctx.label, libraries = depset(libraries))
    return [CcInfo(linking_context = cc_common.create_linking_context(linker_inputs = depset([input])))]

relink = rule(_relink_impl, attrs = {"dep": attr.label()})
-- BUILD --
load(":rules.bzl", "made", "relink")
made(name = "one")
made(name = "two")
relink(name = "relinked", dep = ":one")
cc_shared_library(name = "shared", deps = [":two"])
cc_test(name = "test", srcs = ["test.c"], deps = [":relinked"], dynamic_deps = [":shared"])
-- test.c --
int one(void), two(void);
int main(void) { return one() + two(); }
"#;
    passes_under_cmake(workspace, &["//:test"]);
    passes_under_cargo(workspace, &["//:test"]);
}

/// Each of these values would have a copy of a library's part for each of the paths to it.
#[test]
fn an_aspect_merges_contexts_runfiles_and_output_groups_along_every_path() {
    let rules = r#"
-- rules.bzl --
MergedInfo = provider()

def _merge_impl(target, ctx):
    below = [dep[MergedInfo] for dep in ctx.rule.attr.deps]
    headers = depset(ctx.rule.files.hdrs, transitive = [dep[OutputGroupInfo].headers for dep in ctx.rule.attr.deps])
    return [OutputGroupInfo(headers = headers), MergedInfo(
        cc = cc_common.merge_cc_infos(cc_infos = [target[CcInfo]] + [it.cc for it in below]),
        runfiles = ctx.runfiles(ctx.rule.files.hdrs).merge_all([it.runfiles for it in below]),
    )]

merge = aspect(_merge_impl, attr_aspects = ["deps"])

def _merged_impl(ctx):
    merged = ctx.attr.dep[MergedInfo]
    return [
        DefaultInfo(files = merged.cc.compilation_context.headers),
        OutputGroupInfo(headers = ctx.attr.dep[OutputGroupInfo].headers, runfiles = merged.runfiles.files),
    ]

merged = rule(_merged_impl, attrs = {"dep": attr.label(aspects = [merge])})
-- BUILD --
load(":rules.bzl", "merged")
cc_library(name = "a0", hdrs = ["f3.h"])
cc_library(name = "b0", hdrs = ["f38.h"])
[cc_library(name = side + str(at + 1), deps = ["a%d" % at, "b%d" % at]) for at in range(40) for side in ["a", "b"]]
merged(name = "merged", dep = ":a40")
[filegroup(name = it, srcs = [":merged"], output_group = it) for it in ["headers", "runfiles"]]
[sh_test(name = it + "_test", srcs = ["test.sh"], data = [it]) for it in ["merged", "headers", "runfiles"]]
-- f3.h --
-- f38.h --
"#;
    passes_under_cmake(
        &format!("{LADDER}{rules}"),
        &["//:headers_test", "//:merged_test", "//:runfiles_test"],
    );
}

#[test]
fn a_long_condition_is_split_and_means_the_same() {
    let fixture = converted(
        r#"
-- MODULE.bazel --
module(name = "long")
-- BUILD --
load("@bazel_skylib//lib:selects.bzl", "selects")
[config_setting(name = "p%d" % at, define_values = {"a%d" % at: "on"}) for at in range(20)]
selects.config_setting_group(name = "any", match_any = ["p%d" % at for at in range(20)])
sh_test(name = "with", srcs = ["test.sh"], target_compatible_with = select({"any": [], "//conditions:default": ["@platforms//:incompatible"]}))
sh_test(name = "always", srcs = ["test.sh"])
-- test.sh --
#!/bin/sh
"#,
        "cmake",
    );
    let conditions = fixture.read("unbazel-cmake/conditions.cmake");
    assert_eq!(conditions.lines().map(|line| line.matches(" OR ").count() + 1).max(), Some(8));
    assert_eq!(fixture.cmake(&[]).passing_tests(), names(["//:always"]));
    for flag in ["-DLONG_DEFINE_A0=on", "-DLONG_DEFINE_A19=on"] {
        assert_eq!(fixture.cmake(&[flag]).passing_tests(), names(["//:always", "//:with"]));
    }
}

/// Eight packages with rules of their own above a shared one, which the aspect and the transition reach too.
#[test]
fn starlark_rules_of_many_packages_give_the_same_bytes_on_any_number_of_threads() {
    let workspace = r#"
-- MODULE.bazel --
module(name = "wide")
-- BUILD --
load("@bazel_skylib//rules:common_settings.bzl", "string_flag")
string_flag(name = "word", build_setting_default = "plain", visibility = ["//visibility:public"])
config_setting(name = "fancy", flag_values = {":word": "fancy"})
cc_library(name = "base", tags = ["a"], deps = select({":fancy": [":extra"], "//conditions:default": []}), visibility = ["//visibility:public"])
cc_library(name = "extra")
-- rules.bzl --
NamesInfo = provider()

def _names_impl(target, ctx):
    return [NamesInfo(all = depset([target.label.name], transitive = [it[NamesInfo].all for it in ctx.rule.attr.deps]))]

aspect_of_names = aspect(_names_impl, attr_aspects = ["deps"])

fancy = transition(implementation = lambda settings, attr: {"//:word": attr.word}, inputs = [], outputs = ["//:word"])

def _check_impl(ctx):
    found = " ".join(ctx.attr.dep[0][NamesInfo].all.to_list())
    ctx.actions.write(ctx.outputs.executable, '#!/bin/sh\ntest "%s" = "%s"' % (found, ctx.attr.expected))

check_test = rule(_check_impl, test = True, attrs = {
    "dep": attr.label(aspects = [aspect_of_names], cfg = fancy),
    "expected": attr.string(),
    "word": attr.string(),
})

def checked(word, expected):
    native.cc_library(name = "own", deps = ["//:base"])
    check_test(name = "test", dep = ":own", word = word, expected = expected)
"#;
    let convert = |threads: &str| {
        let fixture = Fixture::new(workspace);
        for number in 0..8 {
            let arguments =
                if number % 4 == 3 { "'fancy', 'extra base own'" } else { "'plain', 'base own'" };
            fixture.write(
                &format!("p{number}/BUILD"),
                &format!("load('//:rules.bzl', 'checked')\nchecked({arguments})\n"),
            );
        }
        // The stacks of the threads must fit in 8 GB of address space.
        let mut command = Command::new("sh");
        command.args([
            "-c",
            "ulimit -v 8000000; exec \"$0\" convert --to cmake --offline --strict",
            env!("CARGO_BIN_EXE_unbazel"),
        ]);
        fixture
            .run(command.current_dir(fixture.root()).env("RAYON_NUM_THREADS", threads))
            .success();
        fixture
    };
    let fixture = convert("32");
    assert_eq!(fixture.tree(), convert("1").tree());
    assert_eq!(fixture.cmake(&[]).passing_tests().len(), 8);
}

#[test]
fn an_aspect_that_compiles_passes_its_archives_up_through_every_diamond() {
    let workspace = r#"
-- MODULE.bazel --
-- rules.bzl --
WrappedInfo = provider()

def _compile_impl(target, ctx):
    below = [dep[WrappedInfo].cc for dep in ctx.rule.attr.srcs]
    source = ctx.actions.declare_file(ctx.label.name + ".c")
    ctx.actions.write(source, "int %s(void) { return 0; }" % ctx.label.name)
    headers, outputs = cc_common.compile(srcs = [source], defines = ["HAS_" + ctx.label.name], compilation_contexts = [it.compilation_context for it in below])
    context, _ = cc_common.create_linking_context_from_compilation_outputs(
        actions = ctx.actions, compilation_outputs = outputs, linking_contexts = [it.linking_context for it in below])
    return [WrappedInfo(cc = CcInfo(compilation_context = headers, linking_context = context))]

compile = aspect(_compile_impl, attr_aspects = ["srcs"])

def _unwrap_impl(ctx):
    cc = ctx.attr.dep[WrappedInfo].cc
    return [cc, DefaultInfo(files = depset([cc.linking_context.linker_inputs.to_list()[0].libraries[0].static_library]))]

unwrap = rule(_unwrap_impl, attrs = {"dep": attr.label(aspects = [compile])})
-- BUILD --
load(":rules.bzl", "unwrap")
[filegroup(name = side + str(at), srcs = ["a%d" % (at - 1), "b%d" % (at - 1)] if at else []) for at in range(26) for side in ["a", "b"]]
unwrap(name = "all", dep = ":a25")
cc_test(name = "test", srcs = ["test.c"], deps = [":all"])
genrule(name = "members", srcs = [":all"], outs = ["members.txt"], cmd = "ar t $< | grep a25 > $@")
-- test.c --
int a25(void), b0(void);
int main(void) { return a25() + b0() + !HAS_b0; }
"#;
    passes_under_cmake(workspace, &["//:test"]);
}
