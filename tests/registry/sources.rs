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
