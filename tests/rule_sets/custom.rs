//! Parts of the rule API that real rule sets lean on.

use super::{converted, passes_under_cmake};
use crate::support::{Fixture, names};

#[test]
fn a_rule_relinks_the_archives_of_its_deps_and_compiles_with_a_prefix() {
    let workspace = r#"
-- MODULE.bazel --
-- rules.bzl --
def _whole_impl(ctx):
    features = cc_common.configure_features(ctx = ctx, requested_features = ["asan", "unknown"])
    enabled = lambda name: cc_common.is_enabled(feature_configuration = features, feature_name = name)
    if not enabled("asan") or enabled("unknown"):
        fail("wrong features")
    context, _ = cc_common.compile(public_hdrs = ctx.files.hdrs, strip_include_prefix = "src", include_prefix = "api")
    inputs = [
        cc_common.create_linker_input(
            owner = ctx.label,
            libraries = depset([
                cc_common.create_library_to_link(static_library = library.static_library, alwayslink = True)
                for library in linker_input.libraries
            ]),
            user_link_flags = linker_input.user_link_flags,
        )
        for linker_input in ctx.attr.dep[CcInfo].linking_context.linker_inputs.to_list()
    ]
    return [CcInfo(
        compilation_context = context,
        linking_context = cc_common.create_linking_context(linker_inputs = depset(inputs)),
    )]

whole = rule(_whole_impl, attrs = {"dep": attr.label(), "hdrs": attr.label_list(allow_files = True)})
-- BUILD --
load(":rules.bzl", "whole")
cc_library(name = "plugin", srcs = ["plugin.c"], linkopts = ["-lm"])
cc_library(name = "plugins", deps = [":plugin"])
whole(name = "whole", hdrs = ["src/root.h"], dep = ":plugins")
cc_test(name = "test", srcs = ["test.c"], deps = [":whole"])
-- src/root.h --
extern double root;
-- plugin.c --
#include <math.h>
extern double root;
__attribute__((constructor)) static void start(void) { root = sqrt(root); }
-- test.c --
#include "api/root.h"
double root = 9;
int main(void) { return root != 3; }
"#;
    passes_under_cmake(workspace, &["//:test"]);
}

#[test]
fn a_rule_that_reads_too_many_flags_is_converted_for_their_defaults() {
    let fixture = Fixture::new(
        r#"
-- MODULE.bazel --
module(name = "many")
-- rules.bzl --
def _list_impl(ctx):
    ctx.actions.write(ctx.outputs.out, '#define WORDS "%s"\n' % " ".join(ctx.attr.words))

word_list = rule(_list_impl, attrs = {"out": attr.output(), "words": attr.string_list()})

def words():
    words = select({"@platforms//os:linux": ["linux"], "//conditions:default": ["other"]})
    for index in range(20):
        name = "f%d" % index
        native.config_setting(name = name, define_values = {name: "on"})
        words += select({name: [name], "//conditions:default": []})
    return words
-- .bazelrc --
build --define=f7=on
-- BUILD --
load(":rules.bzl", "word_list", "words")
word_list(name = "list", out = "words.h", words = words())
cc_test(name = "test", srcs = ["test.c", "words.h"])
sh_test(name = "other", srcs = ["other.sh"])
-- other.sh --
#!/bin/sh
-- test.c --
#include <string.h>
#include "words.h"
int main(void) { return strcmp(WORDS, "linux f7"); }
"#,
    );
    fixture.unbazel(&["convert", "--to", "cmake", "--strict"]).exits(3).says("default values");
    assert_eq!(fixture.cmake(&[]).passing_tests(), names(["//:other", "//:test"]));
    let flags = fixture.flags("cmake", &["--define=f3=on"]);
    let flags: Vec<&str> = flags.iter().map(String::as_str).collect();
    assert_eq!(fixture.cmake(&flags).passing_tests(), names(["//:other"]));
}

#[test]
fn a_depset_that_is_passed_on_keeps_every_configuration() {
    let workspace = r#"
-- MODULE.bazel --
module(name = "chain")
-- rules.bzl --
FilesInfo = provider()

def _link_impl(ctx):
    files = depset(ctx.files.srcs, transitive = [dep[FilesInfo].files for dep in ctx.attr.deps])
    return [FilesInfo(files = files, kind = "link"), DefaultInfo(files = files)]

link = rule(_link_impl, attrs = {"deps": attr.label_list(), "srcs": attr.label_list(allow_files = True)})

def chain():
    for index in range(14):
        name = "f%d" % index
        native.config_setting(name = name, define_values = {name: "on"})
        native.genrule(name = "make_" + name, outs = [name + ".txt"], cmd = "touch $@", tags = ["manual"])
        link(
            name = "link%d" % index,
            srcs = select({name: [name + ".txt"], "//conditions:default": []}),
            deps = ["link%d" % (index - 1)] if index else [],
        )
-- BUILD --
load(":rules.bzl", "chain")
chain()
sh_test(name = "test", srcs = ["test.sh"], data = [":link13"])
-- test.sh --
#!/bin/sh
test "$(echo *.txt)" = "f12.txt f3.txt"
"#;
    let fixture = converted(workspace, "cmake");
    let tree = fixture.cmake(&["-DCHAIN_DEFINE_F3=on", "-DCHAIN_DEFINE_F12=on"]);
    assert_eq!(tree.passing_tests(), names(["//:test"]));
}

#[test]
fn each_aspect_compiles_its_own_library_and_sees_the_aspect_before_it() {
    let workspace = r#"
-- MODULE.bazel --
-- rules.bzl --
FirstInfo = provider()
SecondInfo = provider()

def _library(ctx, name, value, deps):
    source = ctx.actions.declare_file(name + ".c")
    ctx.actions.write(source, "int %s(void) { return VALUE; }\n" % name)
    _, objects = cc_common.compile(actions = ctx.actions, srcs = [source], local_defines = ["VALUE=%d" % value])
    return cc_common.create_linking_context_from_compilation_outputs(
        actions = ctx.actions,
        compilation_outputs = objects,
        linking_contexts = [dep.linking for dep in deps],
    )[0]

def _first_impl(target, ctx):
    return [FirstInfo(linking = _library(ctx, ctx.label.name + "1", 1, []))]

def _second_impl(target, ctx):
    deps = [target[FirstInfo]] + [dep[SecondInfo] for dep in ctx.rule.attr.srcs]
    return [SecondInfo(linking = _library(ctx, ctx.label.name + "2", 2, deps))]

first = aspect(_first_impl, attr_aspects = ["srcs"], provides = [FirstInfo])
second = aspect(_second_impl, attr_aspects = ["srcs"], required_aspect_providers = [FirstInfo])

def _code_impl(ctx):
    return [CcInfo(linking_context = ctx.attr.dep[SecondInfo].linking)]

code = rule(_code_impl, attrs = {
    "dep": attr.label(aspects = [first, second], allow_rules = ["filegroup"], providers = [PyInfo]),
})
-- BUILD --
load(":rules.bzl", "code")
filegroup(name = "low")
filegroup(name = "high", srcs = [":low"])
code(name = "code", dep = ":high")
cc_test(name = "test", srcs = ["test.c"], deps = [":code"])
-- test.c --
int low1(void), low2(void), high1(void), high2(void);
int main(void) { return low1() + high1() != 2 || low2() + high2() != 4; }
"#;
    passes_under_cmake(workspace, &["//:test"]);
}
