//! rules_rust_bindgen.

use super::rust::workspace;
use crate::support::Fixture;

const COUNTER: &str = r#"bazel_dep(name = "rules_rust_bindgen", version = "0.73.0")
register_toolchains("@rules_rust_bindgen//:default_bindgen_toolchain")
-- BUILD --
LOAD
load("@rules_rust_bindgen//:defs.bzl", "rust_bindgen_library")
cc_library(name = "limits", hdrs = ["include/step.h"], includes = ["include"], defines = ["BASE=40"])
cc_library(name = "counter", srcs = ["counter.c"], hdrs = ["counter.h"], deps = [":limits"])
rust_bindgen_library(
    name = "counter_sys",
    bindgen_flags = ["--allowlist-item=next|STEP"],
    cc_lib = ":counter",
    clang_flags = ["-DEXTRA=1"],
    header = "counter.h",
)
rust_binary(name = "app", srcs = ["main.rs"], deps = [":counter_sys"])
-- include/step.h --
#if BASE == 40 && EXTRA
#define STEP 2
#endif
-- counter.h --
#include <step.h>
int next(int step);
-- counter.c --
int next(int step) { return BASE + step; }
-- main.rs --
fn main() { print!("{}", unsafe { counter_sys::next(counter_sys::STEP as i32) }); }
"#;

const CONVERT: [&str; 5] = ["convert", "--to", "cargo", "--offline", "--strict"];

#[test]
#[ignore = "needs libclang"]
fn the_bindings_see_the_librarys_includes_and_defines_and_link_it() {
    let mut fixture = Fixture::new(&workspace(COUNTER));
    fixture.unbazel(&CONVERT).success();
    fixture.leave_bazel();
    let run = fixture.cargo(&["run", "--bin", "app", "--config=profile.dev.debug=false"]);
    assert_eq!(run.success().stdout, "42");
}

#[test]
fn wrappers_of_static_functions_are_a_gap() {
    let files = COUNTER.replace("header =", "wrap_static_fns = True, header =");
    Fixture::new(&workspace(&files)).unbazel(&CONVERT).exits(3).says("wrap_static_fns");
}

#[test]
fn the_lints_that_a_raw_line_allows_are_allowed() {
    let lines =
        "'--raw-line', '#![allow(dead_code, clippy::all)]', '--raw-line=#![allow(warnings)]', ";
    let files = COUNTER.replace("bindgen_flags = [", &format!("bindgen_flags = [{lines}"));
    let fixture = Fixture::new(&workspace(&files));
    fixture.unbazel(&CONVERT).success();
    let manifest = fixture.read("unbazel-crates/targets/counter_sys/Cargo.toml");
    for lint in ["dead_code", "warnings", "[lints.clippy]\nall"] {
        assert!(manifest.contains(&format!("{lint} = \"allow\"")), "{manifest}");
    }
}
