//! `convert --adopt` keeps a workspace's own manifests true to its BUILD files.

use super::rust::workspace;
use crate::support::Fixture;

const BOTH_BUILDS: &str = r#"
-- BUILD --
-- Cargo.toml --
# Ours since 2019.
[workspace]
resolver = "2"
members = [
  "app",
  "base",
  "words",
]

[workspace.package]
license = "MIT"

[workspace.dependencies]
acme-base = { path = "base" }
-- base/Cargo.toml --
[package]
name    = "acme-base"
version = "1.4.0"
edition = "2018"
license.workspace = true

[features]
default = ["std"]
std = []   # Needs an allocator.
-- base/BUILD --
LOAD
rust_library(name = "acme_base", srcs = ["src/lib.rs"], crate_features = ["std"])
-- base/src/lib.rs --
pub const N: u8 = 1;
-- words/Cargo.toml --
[package]
name = "words"
edition = "2018"
-- words/BUILD --
LOAD
rust_library(name = "words", srcs = ["src/lib.rs"])
-- words/src/lib.rs --
-- app/Cargo.toml --
[package]
name = "app"
edition = "2018"

[dependencies]
# What every program needs.
words = { path = "../words" }
-- app/BUILD --
LOAD
rust_binary(name = "app", srcs = ["src/main.rs"], deps = ["//words"])
-- app/src/main.rs --
fn main() {}
"#;

fn adopted() -> Fixture {
    let fixture = Fixture::new(&workspace(BOTH_BUILDS));
    fixture.unbazel(&["convert", "--adopt", "--strict"]).success();
    fixture
}

#[test]
fn manifests_that_agree_keep_every_byte() {
    let (before, after) = (Fixture::new(&workspace(BOTH_BUILDS)).tree(), adopted());
    let mut tree = after.tree();
    tree.retain(|path, _| path != "unbazel.toml" && !path.starts_with(".unbazel/"));
    assert_eq!(tree, before);
    after.unbazel(&["sync", "--check"]).success();
}

#[test]
fn a_dependency_that_only_one_build_has_is_drift() {
    let fixture = adopted();
    fixture.edit("app/BUILD", "//words", "//base:acme_base");
    fixture.write("app/src/main.rs", "fn main() { print!(\"{}\", acme_base::N); }");
    fixture.unbazel(&["sync", "--check"]).exits(1).says("app/Cargo.toml");
    fixture.unbazel(&["sync"]).success();
    let manifest = fixture.read("app/Cargo.toml");
    let table = "[dependencies]\n# What every program needs.\nacme-base.workspace = true\n";
    assert!(manifest.ends_with(table), "{manifest}");
    assert_eq!(fixture.cargo(&["run"]).success().stdout, "1");

    fixture.write("app/Cargo.toml", &(manifest + "words.path = \"../words\"\n"));
    fixture.unbazel(&["sync", "--check"]).exits(1).says("-words.path");
    fixture.edit("app/Cargo.toml", "\"../words\"", "\"../words\" # keep");
    fixture.unbazel(&["sync", "--check"]).success();
}

#[test]
fn new_features_targets_and_crates_reach_the_manifests() {
    let fixture = adopted();
    fixture.edit("base/BUILD", "[\"std\"])", "[\"std\", \"fast\"])\nrust_test(name = 'speed', srcs = ['checks/speed.rs'], deps = [':acme_base', '//extra'])");
    fixture.write(
        "base/checks/speed.rs",
        "#[test]\nfn adds() { assert_eq!(acme_base::N, extra::N); }",
    );
    fixture.write("extra/BUILD", &fixture.read("words/BUILD").replace("words", "extra"));
    fixture.write("extra/src/lib.rs", "pub const N: u8 = 1;");
    fixture.unbazel(&["sync"]).success();
    let features = "default = [\"std\", \"fast\"]\nstd = []   # Needs an allocator.\nfast = []\n";
    assert!(fixture.read("base/Cargo.toml").contains(features));
    assert!(fixture.read("Cargo.toml").contains("  \"words\",\n  \"extra\",\n]"));
    fixture.cargo(&["test", "--workspace"]).success().says("adds ... ok");
    fixture.unbazel(&["sync", "--check"]).success();
}

#[test]
fn a_manifest_with_windows_line_ends_keeps_them() {
    let fixture = adopted();
    fixture.write("app/Cargo.toml", &fixture.read("app/Cargo.toml").replace('\n', "\r\n"));
    fixture.edit("app/BUILD", "\"//words\"", "'//words', '//base:acme_base'");
    fixture.unbazel(&["sync"]).success();
    let manifest = fixture.read("app/Cargo.toml");
    assert!(manifest.contains("acme-base") && !manifest.replace("\r\n", "").contains('\n'));
}

#[test]
fn what_the_manifests_cannot_build_is_a_gap() {
    let fixture = adopted();
    fixture.write("c/BUILD", "cc_library(name = 'c', srcs = ['c.c'])");
    fixture.write("c/c.c", "");
    fixture.edit("words/BUILD", "srcs", "rustc_env = {'A': 'b'}, srcs");
    let run = fixture.unbazel(&["convert", "--strict"]).exits(3);
    run.says("adopted manifests build only Rust").says("need a build script");
}

#[test]
fn a_damaged_manifest_is_an_error_and_nothing_is_written() {
    let fixture = Fixture::new(&workspace(BOTH_BUILDS));
    fixture.edit("words/Cargo.toml", "\"words\"", "words");
    let before = fixture.tree();
    fixture.unbazel(&["convert", "--adopt"]).exits(2).says("words/Cargo.toml:2");
    assert_eq!(fixture.tree(), before);
}

#[test]
fn what_only_cargo_builds_keeps_its_dependencies_and_features() {
    let fixture = adopted();
    fixture.write("app/examples/demo.rs", "use words as _;\nfn main() {}");
    fixture.edit("app/BUILD", "\"//words\"", "");
    fixture.edit("base/Cargo.toml", "[\"std\"]", "[\"full\"]\nfull = [\"std\"]");
    fixture.unbazel(&["sync", "--check"]).success();
}

#[test]
fn a_dependency_stays_if_it_may_serve_features_that_bazel_never_builds() {
    let fixture = adopted();
    fixture.append("words/Cargo.toml", "[features]\nstd = []\n");
    fixture.edit("base/Cargo.toml", "std = []", "std = [\"words/std\"]");
    let manifest =
        fixture.read("base/Cargo.toml") + "\n[dependencies]\nwords.path = \"../words\"\n";
    fixture.write("base/Cargo.toml", &manifest);
    fixture.write("base/src/lib.rs", "#[cfg(not(feature = \"std\"))]\npub use words;\n");
    fixture.unbazel(&["sync", "--check"]).success();
    fixture.cargo(&["check", "-p", "acme-base", "--no-default-features"]).success();

    // Now Bazel builds the crate both ways, and needs `words` in neither.
    let choice = "select({':on': ['std'], '//conditions:default': []}))\n\
        config_setting(name = 'on', define_values = {'std': 'on'})";
    fixture.edit("base/BUILD", "[\"std\"])", choice);
    fixture.unbazel(&["sync"]).success();
    assert!(!fixture.read("base/Cargo.toml").contains("words"));
}
