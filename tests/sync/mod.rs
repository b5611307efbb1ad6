//! `unbazel sync` and `unbazel eject`.

mod cache;
mod consent;
mod crates;
mod drift;
mod edits;
mod eject;
mod handover;
mod interruptions;
mod merges;
mod released;
mod revisions;
mod walk;

use std::collections::BTreeMap;

use crate::support::Fixture;

pub const WORKSPACE: &str = r#"
-- MODULE.bazel --
module(name = "demo")
-- BUILD --
-- flags.bzl --
WARNING = "-Wall"
-- macros.bzl --
load(":flags.bzl", "WARNING")

def checked_test(name, deps):
    native.cc_test(name = name, srcs = [name + ".cc"], copts = [WARNING], defines = ["LEVEL=1"], deps = deps)
-- base/BUILD --
cc_library(
    name = "base",
    srcs = glob(["*.cc"]),
    hdrs = ["base.h"],
    visibility = ["//visibility:public"],
)
-- base/base.h --
int answer();
-- base/base.cc --
int answer() { return 42; }
-- app/BUILD --
load("//:macros.bzl", "checked_test")

checked_test(name = "app_test", deps = ["//base"])
-- app/app_test.cc --
#include "base/base.h"
int main() { return answer() - 42; }
"#;

const BOTH: &[&str] = &["convert", "--to", "cmake", "--to", "cargo"];

pub fn converted() -> Fixture {
    let fixture = Fixture::new(WORKSPACE);
    fixture.unbazel(&["convert", "--to", "cmake"]).success();
    fixture
}

/// A copy in another folder, without the cache.
fn clone_of(fixture: &Fixture, change: impl Fn(&str) -> String) -> Fixture {
    let clone = Fixture::new("");
    fixture.tree().iter().for_each(|(path, text)| clone.write(path, &change(text)));
    clone
}

/// What converting only the Bazel files and sources of `fixture` gives.
fn fresh_conversion(fixture: &Fixture, arguments: &[&str]) -> BTreeMap<String, String> {
    let fresh = Fixture::new("");
    let owned = unbazel_sync::written_files(fixture.root()).unwrap();
    for (path, text) in fixture.tree() {
        if !path.starts_with(".unbazel/")
            && path != "unbazel.toml"
            && !owned.iter().any(|it| **it == path)
        {
            fresh.write(&path, &text);
        }
    }
    fresh.unbazel(arguments).success();
    fresh.tree()
}

fn git(fixture: &Fixture, arguments: &[&str]) {
    fixture.git(arguments).success();
}
