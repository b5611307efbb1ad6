//! People's keys in a Cargo.toml stay with their crate, wherever its manifest goes.

use std::fs;

use crate::support::Fixture;

const LOAD: &str = "load('@rules_rust//rust:defs.bzl', 'rust_binary', 'rust_library')\n";

fn library(name: &str, source: &str) -> String {
    format!("rust_library(name = '{name}', srcs = ['{source}.rs'])\n")
}

fn declare(fixture: &Fixture, package: &str, targets: &[String]) {
    fixture.write(&format!("./{package}/BUILD"), &format!("{LOAD}{}", targets.concat()));
    for source in ["lib", "other"] {
        fixture.write(&format!("./{package}/{source}.rs"), "");
    }
}

/// A conversion of one package with these targets.
fn converted(package: &str, targets: &[String]) -> Fixture {
    let fixture = Fixture::new(
        "-- MODULE.bazel --\nmodule(name = 'demo')\nbazel_dep(name = 'rules_rust', version = '0.73.0')\n",
    );
    declare(&fixture, package, targets);
    fixture.unbazel(&["convert", "--to", "cargo", "--offline"]).success();
    fixture
}

/// The path of the manifest of a label, below a folder.
#[track_caller]
fn manifest_in(fixture: &Fixture, folder: &str, label: &str) -> String {
    let is_it = |(path, text): &(String, String)| {
        path.starts_with(folder)
            && path.ends_with("Cargo.toml")
            && text.contains(&format!("description = \"{label}\""))
    };
    let found = Vec::from_iter(fixture.tree().into_iter().filter(is_it).map(|(path, _)| path));
    assert_eq!(found.len(), 1, "{label} is in {found:?}");
    found[0].clone()
}

fn publish(fixture: &Fixture, label: &str, version: &str) {
    let keys = format!("\"{version}\" # keep\n# Note {version}.\nlicense = \"L-{version}\"");
    fixture.edit(&manifest_in(fixture, "", label), "\"0.0.0\"", &keys);
}

/// Asserts that Cargo gives the version to this label, and that no other file has its keys.
#[track_caller]
fn assert_published(fixture: &Fixture, folder: &str, label: &str, version: &str) {
    let tree = fixture.tree();
    let holders = tree.iter().filter(|(_, text)| text.contains(version)).map(|(path, _)| path);
    let path = manifest_in(fixture, folder, label);
    assert_eq!(Vec::from_iter(holders), [&path]);
    assert!(tree[&path].contains(&format!("# Note {version}.\nlicense")), "{}", tree[&path]);
    let arguments = ["metadata", "--no-deps", "--format-version=1", "--manifest-path", &path];
    let metadata: serde_json::Value =
        serde_json::from_str(&fixture.cargo(&arguments).success().stdout).unwrap();
    let package =
        metadata["packages"].as_array().unwrap().iter().find(|it| it["description"] == label);
    assert_eq!(package.unwrap()["version"], version);
    fixture.unbazel(&["sync", "--check"]).success();
}

#[test]
fn keys_stay_when_targets_are_added_and_reordered() {
    for package in ["a", ""] {
        let [first, second] = [library("first", "lib"), library("second", "other")];
        let [first_label, second_label] =
            ["first", "second"].map(|name| format!("//{package}:{name}"));
        let fixture = converted(package, std::slice::from_ref(&first));
        publish(&fixture, &first_label, "1.4.0");
        fixture.append("Cargo.toml", "\n[profile.mine]\ninherits = \"dev\"\n");

        declare(&fixture, package, &[second.clone(), first.clone()]);
        fixture.unbazel(&["sync"]).success();
        assert_published(&fixture, "", &first_label, "1.4.0");

        publish(&fixture, &second_label, "2.5.0");
        declare(&fixture, package, &[first, second]);
        assert_eq!(fixture.unbazel(&["sync"]).success().stderr, "");
        assert_published(&fixture, "", &first_label, "1.4.0");
        assert_published(&fixture, "", &second_label, "2.5.0");
        assert_eq!(fixture.read("Cargo.toml").matches("[profile.mine]").count(), 1);
    }
}

#[test]
fn keys_follow_a_target_that_is_renamed_or_moved() {
    let fixture = converted("a", &[library("first", "lib"), library("second", "other")]);
    publish(&fixture, "//a:first", "1.4.0");
    publish(&fixture, "//a:second", "2.5.0");
    declare(&fixture, "a", &[library("one", "lib"), library("two", "other")]);
    fixture.unbazel(&["sync"]).success();
    assert_published(&fixture, "", "//a:one", "1.4.0");
    assert_published(&fixture, "", "//a:two", "2.5.0");

    declare(&fixture, "a", &[library("two", "other")]);
    declare(&fixture, "b", &[library("one", "lib")]);
    fixture.unbazel(&["sync"]).success();
    assert_published(&fixture, "", "//b:one", "1.4.0");
    assert_published(&fixture, "", "//a:two", "2.5.0");

    fs::rename(fixture.path("b"), fixture.path("c")).unwrap();
    fixture.unbazel(&["sync"]).success();
    assert_published(&fixture, "", "//c:one", "1.4.0");
}

#[test]
fn a_manifest_that_moves_with_its_package_is_known_despite_a_kept_description() {
    let fixture = converted("a", &[library("first", "lib")]);
    fixture.edit("a/Cargo.toml", "\"//a:first\"", "\"A parser\" # keep");
    fs::rename(fixture.path("a"), fixture.path("b")).unwrap();
    fixture.unbazel(&["sync"]).success();
    assert!(
        fixture.read("b/Cargo.toml").contains("name = \"b-first\"\ndescription = \"A parser\"")
    );
}

#[test]
fn keys_never_pass_to_an_unrelated_crate() {
    let fixture = converted("a", &[library("first", "lib")]);
    publish(&fixture, "//a:first", "1.4.0");
    declare(&fixture, "a", &[library("second", "other")]);
    let before = fixture.tree();
    fixture.unbazel(&["sync", "--force"]).exits(2).says("a/Cargo.toml has your keys for //a:first");
    assert_eq!(fixture.tree(), before);
}

#[test]
fn a_rename_that_cannot_be_proved_is_refused() {
    let fixture = converted("a", &[library("kept", "lib")]);
    fixture.write("a/a.c", "");
    fixture.append("a/BUILD", "cc_library(name = 'old', srcs = ['a.c'])\n");
    fixture.unbazel(&["sync"]).success();
    publish(&fixture, "//a:old", "1.4.0");
    fixture.edit("a/BUILD", "old", "new");
    fixture.unbazel(&["sync"]).exits(2).says("cannot tell whether it became //a:new");
}

#[test]
fn keys_and_their_paths_follow_the_output() {
    let fixture = converted("a", &[library("first", "lib"), library("second", "other")]);
    publish(&fixture, "//a:first", "1.4.0");
    fixture.write("mine/Cargo.toml", "[package]\nname = 'mine'\nedition = '2021'\n[workspace]\n");
    fixture.write("mine/src/lib.rs", "");
    fixture.edit("Cargo.toml", "[workspace]\n", "[workspace]\nexclude = ['mine']\n");
    let dependencies = "\n[dependencies]\nmine.path = '../mine'\na-second.path = '../unbazel-crates/targets/a-second'\n";
    fixture.append("a/Cargo.toml", dependencies);

    fixture.unbazel(&["convert", "--out", "out"]).success();
    assert_published(&fixture, "out/", "//a:first", "1.4.0");
    let text = fixture.read(&manifest_in(&fixture, "out/", "//a:first"));
    assert!(text.contains("\"../../../../mine\"") && text.contains("\"../a-second\""), "{text}");
    fixture.cargo(&["check", "--offline", "--manifest-path", "out/Cargo.toml"]).success();
}

#[test]
fn a_change_that_would_break_a_persons_manifest_is_refused() {
    for (ejected, wanted) in [("//b", "the package a in ../a"), ("//a", "the member")] {
        let fixture = converted("a", &[library("a", "lib")]);
        declare(
            &fixture,
            "b",
            &["rust_library(name = 'b', srcs = ['lib.rs'], deps = ['//a'])\n".to_owned()],
        );
        fixture.unbazel(&["sync"]).success();
        fixture.unbazel(&["eject", ejected]).success();
        declare(&fixture, "a", &[library("helper", "other"), library("a", "lib")]);
        let before = fixture.tree();
        fixture.unbazel(&["sync"]).exits(2).says(wanted);
        assert_eq!(fixture.tree(), before);
    }
}

#[test]
fn a_manifest_with_lints_of_ones_own_does_not_inherit_the_workspaces() {
    let fixture = converted("a", &[library("first", "lib")]);
    fixture.edit("a/Cargo.toml", "[lints]\nworkspace = true", "[lints.rust]\nunsafe_code = 'deny'");
    fixture.edit("a/BUILD", "srcs", "edition = '2018', srcs");
    fixture.unbazel(&["sync"]).success();
    assert!(fixture.read("a/Cargo.toml").contains("unsafe_code"));
    fixture.cargo(&["metadata", "--no-deps", "--format-version=1"]).success().says("2018");
    fixture.unbazel(&["sync", "--check"]).success();
}
