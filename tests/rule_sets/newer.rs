//! What a later Bazel or rule set accepts may become a gap, and never stops a conversion.

use crate::support::{Fixture, Run, names};

#[track_caller]
fn convert(module: &str, bzl: &str, build: &str) -> Run {
    let fixture = Fixture::new(&format!(
        "-- .bazelversion --\n9.0.0\n-- MODULE.bazel --\n{module}\n-- d.bzl --\n{bzl}\n\
         -- BUILD --\nload(':d.bzl', 'r')\n{build}\n"
    ));
    fixture.unbazel(&["convert", "--to", "cmake", "--offline"])
}

#[test]
fn a_member_or_an_attribute_that_we_lack_is_a_gap_unless_it_is_misspelt() {
    let reads = |member| format!("r = rule(lambda ctx: [] if ctx.{member} else [])");
    convert("", &reads("label.of_tomorrow"), "r(name = 'a')").success().says("Label.of_tomorrow");
    convert("", &reads("label.pakage"), "r(name = 'a')").exits(2).says("pakage");
    let declares = |attribute| format!("cc_library(name = 'a', {attribute} = ['b'])");
    convert("", "r = 1", &declares("of_tomorrow")).success().says("cc_library(of_tomorrow)");
    convert("", "r = 1", &declares("hrds")).exits(2).says("hrds");
}

#[test]
fn the_entry_that_the_gap_of_an_unknown_attribute_offers_settles_it() {
    let fixture = Fixture::new(
        "-- MODULE.bazel --\n-- BUILD --\ncc_library(name = 'a', of_tomorrow = ['b'])\n",
    );
    let (convert, entry) =
        (["convert", "--to", "cmake", "--strict"], "\"cc_library(of_tomorrow)\" = \"ignore\"");
    fixture.unbazel(&convert).exits(3).says(entry);
    fixture.write("unbazel.toml", &format!("[map]\n{entry}\n"));
    fixture.unbazel(&convert).success();
}

#[test]
fn the_api_of_bazel_9_converts_or_is_a_gap() {
    let setting = "r = rule(lambda ctx: [], build_setting = config.string_set(flag = True))";
    convert("", setting, "r(name = 'a', build_setting_default = set(['a']))")
        .success()
        .says("config.string_set");
    let all = "Converted 1 of 1";
    let short_id = "r = rule(lambda ctx: [] if ctx.configuration.short_id else [])";
    convert("", short_id, "r(name = 'a')").success().says(all);
    convert("", "r = set(['a'])", "filegroup(name = 'a', tags = r)").success().says(all);
}

#[test]
fn a_question_about_a_member_that_we_lack_is_a_gap_only_if_it_is_asked() {
    let rule = "def f(ctx):\n  return [] if ctx.label.name == 'a' or hasattr(cc_common, 'of_tomorrow') else []\nr = rule(f)";
    convert("", rule, "r(name = 'a')").success().says("Converted 1 of 1");
    convert("", rule, "r(name = 'b')").success().says("cc_common.of_tomorrow");
}

#[test]
fn a_field_that_a_prelude_lacks_is_a_gap() {
    let rule = "TYPE = '@rules_flex//flex:toolchain_type'\n\
        r = rule(lambda ctx: [ctx.toolchains[TYPE].flex_toolchain.of_tomorrow], toolchains = [TYPE])";
    let module = "bazel_dep(name = 'rules_flex', version = '0.4')";
    convert(module, rule, "r(name = 'a')").success().says("of_tomorrow");
}

#[test]
fn a_canonical_name_that_is_out_of_reach_is_a_gap() {
    let build = "genrule(name = 'a', outs = ['b'], tools = ['@@far++e+tool//:bin'], cmd = '')";
    convert("bazel_dep(name = 'far', version = '1')", "r = 1", build).success().says("blocks //:a");
}

#[test]
fn an_error_in_a_package_that_nothing_uses_says_how_to_go_on() {
    let fixture = Fixture::new(
        "-- MODULE.bazel --\n-- BUILD --\ncc_library(name = 'a')\n\
         -- vendor/BUILD --\ncc_library(name = 'b', deps = ['//:other'])\n",
    );
    let convert = || fixture.unbazel(&["convert", "--to", "cmake", "--offline"]);
    convert().exits(2).says("\"//vendor:all\" = \"exclude\"").says("--keep-going");
    fixture.write("unbazel.toml", "[map]\n\"//vendor:all\" = \"exclude\"\n");
    convert().success();
}

#[test]
fn the_errors_of_a_workspace_inside_this_one_stop_only_what_needs_it() {
    let fixture = Fixture::new(
        "-- MODULE.bazel --\n-- BUILD --\ncc_library(name = 'a')\n-- vendor/MODULE.bazel --\n\
         -- vendor/BUILD --\ncc_library(name = 'b', deps = ['//:other'])\n\
         -- vendor/tests/BUILD --\nload('//:other.bzl', 'c')\n",
    );
    let convert = |pattern| fixture.unbazel(&["convert", "--to", "cmake", "--strict", pattern]);
    convert("//vendor/...").exits(2);
    convert("//...").success().says("vendor is a workspace of its own").says("2 excluded");
    fixture.edit("BUILD", "'a'", "'a', deps = ['//vendor:b']");
    convert("//...").exits(2).says("there is no target //:other");
}

#[test]
fn a_rule_that_reads_hundreds_of_flags_converts_for_their_defaults() {
    let rule = "load('@bazel_skylib//rules:common_settings.bzl', 'BuildSettingInfo')\n\
        def _impl(ctx):\n    \
            ctx.actions.write(ctx.outputs.out, str([f[BuildSettingInfo].value for f in ctx.attr.flags]))\n\
        r = rule(_impl, attrs = {'out': attr.output(), 'flags': attr.label_list()})";
    let build = "load('@bazel_skylib//rules:common_settings.bzl', 'bool_flag')\n\
        NAMES = ['f%d' % index for index in range(400)]\n\
        [bool_flag(name = name, build_setting_default = False) for name in NAMES]\n\
        r(name = 'a', out = 'b', flags = NAMES)";
    let module = "bazel_dep(name = 'bazel_skylib', version = '1.7.1')";
    convert(module, rule, build).success().says("converted only for their default values");
}

#[test]
fn a_transition_that_reads_many_flags_converts_for_their_defaults() {
    let mut fixture = Fixture::new(
        r#"
-- MODULE.bazel --
bazel_dep(name = "bazel_skylib", version = "1.7.1")
-- d.bzl --
FLAGS = ["//:f%d" % index for index in range(12)]
flip = transition(implementation = lambda given, _attr: {name: not given[name] for name in FLAGS}, inputs = FLAGS, outputs = FLAGS)
flipped = rule(lambda ctx: [ctx.attr.dep[0][CcInfo]], attrs = {"dep": attr.label(cfg = flip)})
-- BUILD --
load("@bazel_skylib//rules:common_settings.bzl", "bool_flag")
load(":d.bzl", "FLAGS", "flipped")

[bool_flag(name = name[3:], build_setting_default = False) for name in FLAGS]
config_setting(name = "on", flag_values = {":f7": "true"})
cc_library(name = "lib", defines = select({":on": ["RESULT=0"], "//conditions:default": ["RESULT=1"]}))
flipped(name = "flipped", dep = ":lib")
cc_test(name = "t", srcs = ["t.c"], deps = [":flipped"])
-- t.c --
int main(void) { return RESULT; }
"#,
    );
    let run = fixture.unbazel(&["convert", "--to", "cmake", "--offline"]);
    run.success().says("converted only for their default values");
    fixture.leave_bazel();
    assert_eq!(fixture.cmake(&[]).passing_tests(), names(["//:t"]));
}

#[test]
fn every_program_links_the_library_that_the_flag_link_extra_libs_names() {
    let workspace = "-- MODULE.bazel --\n\
        -- .bazelrc --\nbuild --@bazel_tools//tools/cpp:link_extra_libs=//:extra\n\
        -- BUILD --\ncc_library(name = 'extra', srcs = ['extra.c'])\ncc_test(name = 'test', srcs = ['test.c'])\n\
        -- extra.c --\nint extra(void) { return 0; }\n\
        -- test.c --\nint extra(void);\nint main(void) { return extra(); }\n";
    super::passes_under_cmake(workspace, &["//:test"]);
}

/// A rule that writes the values of its flags, and a transition that negates some.
const FLAG_READERS: &str = r#"
load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")

def _impl(ctx):
    ctx.actions.write(ctx.outputs.out, "values " + str([it[BuildSettingInfo].value for it in ctx.attr.flags]))

r = rule(_impl, attrs = {"out": attr.output(), "flags": attr.label_list(), "srcs": attr.label_list()})

def flipping(flags):
    flip = transition(implementation = lambda given, _attr: {it: not given[it] for it in flags}, inputs = flags, outputs = flags)
    return rule(lambda ctx: [], attrs = {"dep": attr.label(cfg = flip)})

flips_four = flipping(["//:f%d" % index for index in range(4)])
flips_five = flipping(["//:f%d" % index for index in range(5)])
"#;

fn with_flags(targets: &str) -> Fixture {
    Fixture::new(&format!(
        "-- MODULE.bazel --\nbazel_dep(name = 'bazel_skylib', version = '1.7.1')\n-- r.bzl --{FLAG_READERS}\
         -- BUILD --\nload('@bazel_skylib//rules:common_settings.bzl', 'bool_flag')\n\
         load(':r.bzl', 'flips_five', 'flips_four', 'r')\nNAMES = ['f%d' % index for index in range(20)]\n\
         [bool_flag(name = name, build_setting_default = False) for name in NAMES]\n{targets}\n"
    ))
}

#[test]
fn a_transition_that_would_make_many_copies_converts_for_the_default_flags() {
    let convert = |rule: &str| {
        let fixture = with_flags(&format!("filegroup(name = 'a')\n{rule}(name = 'b', dep = ':a')"));
        fixture.unbazel(&["convert", "--to", "cmake", "--offline", "--strict"])
    };
    convert("flips_four").success();
    convert("flips_five").exits(3).says("converted only for their default values");
}

#[test]
fn a_rule_above_a_narrowed_one_has_no_branches_that_cannot_be_built() {
    let fixture = with_flags(
        "r(name = 'narrowed', out = 'a', flags = NAMES)\nfilegroup(name = 'between', srcs = ['a'])\n\
         r(name = 'above', out = 'b', flags = NAMES[:3], srcs = ['between'])",
    );
    fixture.unbazel(&["convert", "--to", "cmake", "--offline"]).success();
    let text = fixture.read("CMakeLists.txt");
    assert!(text.contains("values [False, False, False]") && !text.contains("True"), "{text}");
}

#[test]
fn the_list_of_gaps_does_not_name_every_target_that_one_branch_limits() {
    let fixture = Fixture::new(
        "-- MODULE.bazel --\n-- BUILD --\nconfig_setting(name = 'on', define_values = {'on': '1'})\n\
         exports_files(['gone'])\nfilegroup(name = 'base', srcs = select({':on': ['gone'], '//conditions:default': []}))\n\
         [filegroup(name = 'user%d' % index, srcs = ['base']) for index in range(150)]\n",
    );
    fixture.unbazel(&["convert", "--to", "cmake"]).success();
    let list = fixture.read("unbazel-gaps-cmake.txt");
    assert_eq!(list.matches("(under some conditions)").count(), 100);
    assert!(list.contains("and others under some conditions"));
    fixture.unbazel(&["status"]).success().says("//:user99");
}

#[test]
fn the_make_variable_for_the_compiler_is_the_one_that_bazelrc_names() {
    let workspace = r#"
-- MODULE.bazel --
-- .bazelrc --
build --repo_env=CC=gcc
-- BUILD --
cc_test(name = "test", srcs = ["test.c"], args = ["$(CC)"])
genrule(name = "gen", outs = ["version"], cmd = "$(CC) --version > $@", toolchains = ["@bazel_tools//tools/cpp:current_cc_toolchain"])
-- test.c --
#include <string.h>
int main(int count, char **words) { return count != 2 || strcmp(words[1], "gcc"); }
"#;
    let fixture = super::passes_under_cmake(workspace, &["//:test"]);
    assert!(!fixture.read("CMakeLists.txt").contains("gcc --version"));
}
