//! What an installed library or a prelude lacks comes from the module's source.

use super::server::{Registry, assert_passes};
use crate::support::Fixture;

const EXTRAS: &str = "cc_library(name = 'extras', visibility = ['//visibility:public'])\n";

fn app(module: &str, build: &str) -> Fixture {
    Fixture::new(&format!(
        "-- MODULE.bazel --\nbazel_dep(name = '{module}', version = '9.0')\n\
         -- BUILD --\n{build}\n-- test.c --\nint main(void) {{ return 0; }}\n"
    ))
}

#[test]
fn a_label_that_the_table_lacks_turns_its_module_to_source_for_good() {
    let fixture = app("xz", "cc_test(name = 'test', srcs = ['test.c'], deps = ['@xz//:extras'])");
    let registry = Registry::new(&fixture, "registry");
    registry.publish_files("xz@9.0", ")", &[("BUILD", EXTRAS)], "");
    registry.convert(&fixture, &[]).success().says("@xz is converted from its source");
    assert!(fixture.read("unbazel.toml").contains("\"@xz\" = \"source\""));
    let before = fixture.tree();
    fixture.unbazel(&["sync"]).success();
    registry.convert(&fixture, &[]).success();
    assert_eq!(fixture.tree(), before);
    assert_passes(&fixture);
}

#[test]
fn a_file_that_skylibs_prelude_lacks_comes_from_skylib() {
    let build = "load('@bazel_skylib//lib:new.bzl', 'SRCS')\ncc_test(name = 'test', srcs = SRCS)";
    let fixture = app("bazel_skylib", build);
    let registry = Registry::new(&fixture, "registry");
    let files = [("lib/BUILD", ""), ("lib/new.bzl", "SRCS = ['test.c']\n")];
    registry.publish_files("bazel_skylib@9.0", ")", &files, "");
    registry.convert(&fixture, &[]).success();
    assert_passes(&fixture);
}

#[test]
fn without_the_source_nothing_is_chosen_and_the_first_cure_keeps_the_dependency() {
    let fixture = app("xz", "cc_library(name = 'a', deps = ['@xz//:extras'])");
    let run = fixture.unbazel(&["convert", "--to", "cmake", "--offline"]).success();
    run.says("the installed library stands for this module").says("\"@xz\" = \"source\"");
    assert!(!fixture.read("unbazel.toml").contains("\n\"@xz\""));

    let fixture = app("far", "cc_library(name = 'a', deps = ['@far'])");
    let run = fixture.unbazel(&["convert", "--to", "cmake", "--offline"]).success();
    assert!(run.stdout.find("--override_module or").unwrap() < run.stdout.find("drop").unwrap());
}

/// A rules_cc with a file, a symbol and a target that the prelude lacks. Its other files fail.
const RULES_CC: [(&str, &str); 8] = [
    ("cc/BUILD", "cc_library(name = 'answer', srcs = ['answer.c'], deps = ['//:empty_lib'])\n"),
    ("cc/answer.c", "int answer(void) { return ANSWER; }\n"),
    ("cc/cc_test.bzl", "fail('the prelude has this file')\n"),
    ("cc/common/BUILD", ""),
    ("cc/common/cc_info.bzl", "fail('the prelude has this file')\n"),
    ("cc/defs.bzl", "load('@rules_cc_internal//:a.bzl', 'OTHER')\nEXPECTED = 42\n"),
    ("cc/lost.bzl", "load('@rules_cc_internal//:a.bzl', 'OTHER')\nLOST = OTHER\n"),
    (
        "cc/new.bzl",
        "load(':cc_test.bzl', 'cc_test')\nload('//cc/common:cc_info.bzl', 'CcInfo')\n\
         forward = rule(lambda ctx: [ctx.attr.dep[CcInfo]], attrs = {'dep': attr.label()})\n\
         def answer_test(name, **more):\n    \
             forward(name = name + '_dep', dep = Label('//cc:answer'))\n    \
             cc_test(name = name, deps = [name + '_dep'], **more)\n",
    ),
];

#[test]
fn what_the_prelude_of_rules_cc_lacks_comes_from_its_source_and_the_rest_does_not() {
    let fixture = app(
        "rules_cc",
        "load('@rules_cc//cc:defs.bzl', 'EXPECTED')\nload('@rules_cc//cc:new.bzl', 'answer_test')\n\
         answer_test(name = 'test', srcs = ['test.c'], local_defines = ['EXPECTED=%d' % EXPECTED])",
    );
    fixture.write("test.c", "int answer(void);\nint main(void) { return answer() != EXPECTED; }\n");
    fixture.write(".bazelrc", "build --copt=-DANSWER=42\n");
    let registry = Registry::new(&fixture, "registry");
    registry.publish_files("rules_cc@9.0", ")", &RULES_CC, "");
    registry.convert(&fixture, &[]).success().says("@rules_cc gets what its prelude lacks");
    assert!(fixture.read("unbazel.toml").contains("\"@rules_cc\" = \"supplement\""));
    let before = fixture.tree();
    registry.close();
    fixture.unbazel(&["sync"]).success();
    assert_eq!(fixture.tree(), before);
    assert_passes(&fixture);

    fixture.write("b/BUILD", "load('@rules_cc//cc:lost.bzl', 'LOST')\nLOST(name = 'b')\n");
    fixture.unbazel(&["sync"]).success();
    let gaps = fixture.read("unbazel-gaps-cmake.txt");
    assert!(gaps.contains("the real rule set makes it, and its prelude does not"), "{gaps}");
}

#[test]
fn a_rule_set_whose_source_converts_no_more_is_not_recorded() {
    let build = "load('@rules_python//python:wheel.bzl', 'wheel')\nwheel(name = 'a')";
    let fixture = app("rules_python", build);
    let registry = Registry::new(&fixture, "registry");
    let files = [("python/BUILD", ""), ("python/wheel.bzl", "wheel = 1 +\n")];
    registry.publish_files("rules_python@9.0", ")", &files, "");
    let run = fixture.unbazel(&["convert", "--to", "cmake", "--registry", &registry.url]);
    run.success().says("To keep it, try \"@rules_python\" = \"supplement\"");
    assert!(!fixture.read("unbazel.toml").contains("\n\"@rules_python\""));
}

/// A module whose library is well known, and has a source file.
fn publish_library(registry: &Registry, name: &str) {
    let build = format!(
        "cc_library(name = '{name}', srcs = ['a.c'], visibility = ['//visibility:public'])\n"
    );
    registry.publish_files(
        &format!("{name}@9.0"),
        ")",
        &[("BUILD", &build), ("a.c", "int a;\n")],
        "",
    );
}

#[test]
fn a_library_that_is_needed_as_source_takes_along_those_that_link_it_or_stays_installed() {
    let build = "cc_static_library(name = 'all', deps = ['@zlib'])\ncc_library(name = 'png', deps = ['@libpng'])";
    for has_libpng in [true, false] {
        let fixture = app("zlib", build);
        fixture.edit(
            "MODULE.bazel",
            "bazel_dep",
            "bazel_dep(name = 'libpng', version = '9.0')\nbazel_dep",
        );
        let registry = Registry::new(&fixture, "registry");
        publish_library(&registry, "zlib");
        publish_library(&registry, "libpng");
        if !has_libpng {
            fixture.write("unbazel.toml", "[map]\n'@libpng' = 'substitute'\n");
        }
        let run = registry.convert(&fixture, &[]).exits(if has_libpng { 0 } else { 3 });
        match has_libpng {
            true => {
                run.says("@libpng is converted from its source, since a library that it links is")
            }
            false => run.says("cc_static_library needs its archive").says("\"@zlib\" = \"source\""),
        };
        assert_eq!(fixture.read("unbazel.toml").contains("\n\"@zlib\" = \"source\""), has_libpng);
    }
}

#[test]
fn a_label_that_the_source_lacks_too_stays_a_gap_and_does_not_keep_the_source_out() {
    let build = "cc_test(name = 'test', srcs = ['test.c'], deps = ['@xz//:extras'])\n\
        cc_library(name = 'stale', deps = ['@xz//:gone'])";
    let fixture = app("xz", build);
    let registry = Registry::new(&fixture, "registry");
    registry.publish_files("xz@9.0", ")", &[("BUILD", EXTRAS)], "");
    registry.convert(&fixture, &[]).exits(3).says("the pinned source has no such target");
    assert_passes(&fixture);
}
