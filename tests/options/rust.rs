//! The settings of rules_rust, and the forks that a Cargo manifest asks for.

use std::process::Command;

use super::strictly;
use crate::support::Fixture;

const CRATE: &str = r#"
-- MODULE.bazel --
module(name = "acme")
bazel_dep(name = "rules_rust", version = "0.63.0")
-- BUILD --
-- a/BUILD --
load("@rules_rust//rust:defs.bzl", "rust_test")
rust_test(name = "t", srcs = ["t.rs"])
-- a/t.rs --
#[test]
fn settings() {
    assert!(cfg!(all(every, own, not(other))));
    assert_eq!(option_env!("WANTED"), Some("1"));
}
"#;

#[test]
fn the_next_command_builds_with_the_settings_of_bazelrc() {
    let fixture = Fixture::new(CRATE);
    let rc = "build --@rules_rust//:extra_rustc_flag=--cfg=every\n\
              build --@rules_rust//rust/settings:per_crate_rustc_flag=//a@--cfg=own\n\
              build --@rules_rust//rust/settings:per_crate_rustc_flag=//b@--cfg=other\n\
              build --@rules_rust//rust/settings:extra_rustc_env=WANTED=1\n";
    fixture.write(".bazelrc", rc);
    // This gives the output a folder of its own.
    fixture.write("Cargo.toml", "[workspace]\n");
    let summary = strictly(&fixture, "cargo").success().stdout;
    let next = summary.lines().find_map(|line| line.strip_prefix("Next: ")).unwrap();
    let mut shell = Command::new("sh");
    shell.args(["-c", next]).current_dir(fixture.root()).env_remove("RUSTFLAGS");
    fixture
        .run(shell.env("CARGO_TARGET_DIR", fixture.scratch().join("target")))
        .success()
        .says("1 passed");
}

#[test]
fn a_setting_without_a_translation_is_a_gap() {
    for flag in ["lto=fat", "no_std=alloc", "not_yet_invented=1"] {
        let fixture = Fixture::new(CRATE);
        fixture.write(".bazelrc", &format!("build --@rules_rust//rust/settings:{flag}\n"));
        strictly(&fixture, "cargo").exits(3).says(flag.split('=').next().unwrap());
    }
}

fn patched(patch: &str) -> Fixture {
    Fixture::new(&format!(
        r#"
-- MODULE.bazel --
module(name = "acme")
bazel_dep(name = "rules_rust", version = "0.63.0")
crate = use_extension("@rules_rust//crate_universe:extensions.bzl", "crate")
crate.from_cargo(name = "crates", manifests = ["//:Cargo.toml"])
use_repo(crate, "crates")
-- Cargo.toml --
[package]
name = "deps"
version = "0.1.0"
[dependencies]
serde_json = "1"
[patch.crates-io]
itoa = {patch}
-- BUILD --
load("@rules_rust//rust:defs.bzl", "rust_library")
rust_library(name = "a", srcs = ["a.rs"], deps = ["@crates//:serde_json"])
-- a.rs --
"#
    ))
}

#[test]
fn a_fork_of_an_indirect_dependency_is_used() {
    let source = r#"{ git = "https://forks.invalid/itoa", rev = "0123abc" }"#;
    let fixture = patched(source);
    strictly(&fixture, "cargo").success();
    let manifest = fixture.read("unbazel-out/cargo/Cargo.toml");
    assert!(manifest.contains(&format!("[patch.crates-io]\nitoa = {source}")), "{manifest}");
}

#[test]
fn the_password_of_a_fork_reaches_no_file() {
    let fixture = patched(r#"{ git = "https://me:SECRET@forks.invalid/itoa", rev = "0123abc" }"#);
    strictly(&fixture, "cargo").success();
    fixture.unbazel(&["report", "--out", "report.html"]).success();
    let telling = fixture.tree().into_iter().filter(|(_, text)| text.contains("SECRET"));
    assert_eq!(Vec::from_iter(telling.map(|(path, _)| path)), ["Cargo.toml"]);
}

#[test]
fn an_annotation_that_changes_an_indirect_dependency_is_a_gap() {
    for change in ["patches = ['//:fix.patch']", "rustc_env = {'A': '1'}", "crate_features = ['x']"]
    {
        let fixture = patched(r#"{ git = "https://forks.invalid/itoa", rev = "0123abc" }"#);
        let annotation = format!("crate.annotation(crate = 'ryu', {change})\nuse_repo(");
        fixture.edit("MODULE.bazel", "use_repo(", &annotation);
        strictly(&fixture, "cargo").exits(3).says("ryu, which an annotation changes");
    }
}

#[test]
fn a_patch_in_cargos_configuration_is_used() {
    let fixture = patched(r#"{ git = "https://forks.invalid/itoa", rev = "0123abc" }"#);
    fixture
        .write("config.toml", "[patch.crates-io]\nryu = { git = 'https://forks.invalid/ryu' }\n");
    fixture.edit("MODULE.bazel", "manifests =", "cargo_config = '//:config.toml', manifests =");
    strictly(&fixture, "cargo").success();
    assert!(fixture.read("unbazel-out/cargo/Cargo.toml").contains("forks.invalid/ryu"));
}

#[test]
fn a_patch_from_a_folder_is_a_gap() {
    strictly(&patched(r#"{ path = "forks/itoa" }"#), "cargo")
        .exits(3)
        .says("[patch] replaces itoa");
}
