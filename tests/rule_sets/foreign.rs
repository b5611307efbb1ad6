//! rules_foreign_cc.

use super::{converted, passes_under_cargo, passes_under_cmake};

/// Each library calls the one before it: Bazel's own, then one by make, by configure and by CMake.
const CHAIN: &str = include_str!("foreign.txtar");

#[test]
fn other_build_systems_run_under_cmake() {
    passes_under_cmake(CHAIN, &["//app:test"]);
}

#[test]
fn other_build_systems_run_under_cargo() {
    passes_under_cargo(CHAIN, &["//app:test"]);
}

#[test]
fn a_library_that_is_not_installed_is_named() {
    let workspace = CHAIN.replace(r#"["libmade.a"]"#, r#"["libother.a"]"#);
    let run = converted(&workspace, "cmake").cmake(&[]).build(&[]).exits(1);
    run.says("did not install lib/libother.a").says("./lib/libmade.a");
}
