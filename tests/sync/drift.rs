//! `sync --check`: what is drift, its causes, and the formats.

use std::fs;

use serde_json::{Value, json};

use super::{BOTH, WORKSPACE, clone_of, converted, git};
use crate::support::{Fixture, Run, files_below};

const CHECK: &[&str] = &["sync", "--check"];

fn check(fixture: &Fixture) -> Run {
    fixture.unbazel(CHECK).exits(1)
}

#[test]
fn a_clone_has_no_drift_whatever_its_line_ends() {
    let fixture = Fixture::new(WORKSPACE);
    fixture.unbazel(BOTH).success();
    for line_end in ["\n", "\r\n"] {
        let clone = clone_of(&fixture, |text| text.replace('\n', line_end));
        let before = files_below(clone.root());
        clone.unbazel(CHECK).success().says("up to date");
        assert_eq!(files_below(clone.root()), before);
    }
}

#[test]
fn drift_has_a_diff_a_cause_and_a_cure() {
    let fixture = converted();
    fixture.edit("macros.bzl", "LEVEL=1", "LEVEL=2");
    let before = fixture.tree();
    let run = check(&fixture)
        .says("app/CMakeLists.txt is out of date: macros.bzl changed (it has the macro checked_test)\n")
        .says("--- a/app/CMakeLists.txt\n+++ b/app/CMakeLists.txt\n@@")
        .says("1 file would change. To mend this, run `unbazel sync`.");
    assert!(run.stdout.lines().any(|line| line.starts_with('+') && line.contains("LEVEL=2")));
    assert_eq!(fixture.tree(), before);
    assert_eq!(
        fixture.unbazel(&["sync"]).success().stdout,
        "Updated app/CMakeLists.txt\nUpdated .unbazel/manifest.toml\n"
    );
    fixture.unbazel(CHECK).success();
}

#[test]
fn an_edit_that_changes_no_output_is_no_drift() {
    let fixture = converted();
    fixture.append("macros.bzl", "# A remark.\n");
    fixture.append("base/base.cc", "// Another.\n");
    fixture.write("base/notes.md", "");
    fixture.unbazel(CHECK).success();
}

#[test]
fn globs_are_named_without_any_record() {
    let fixture = clone_of(&converted(), str::to_owned);
    fs::rename(fixture.path("base/base.cc"), fixture.path("base/core.cc")).unwrap();
    check(&fixture)
        .says("base/core.cc now matches a glob in base/BUILD; base/base.cc no longer exists");
}

#[test]
fn without_a_cache_the_cause_comes_from_git_or_is_a_list_of_suspects() {
    let fixture = clone_of(&converted(), str::to_owned);
    fixture.edit("flags.bzl", "-Wall", "-Wextra");
    check(&fixture).says("app/BUILD, macros.bzl or flags.bzl, or something that it uses, changed");

    let fixture = clone_of(&converted(), str::to_owned);
    git(&fixture, &["init"]);
    git(&fixture, &["add", "."]);
    git(&fixture, &["commit", "-m", "Convert"]);
    fixture.edit("flags.bzl", "-Wall", "-Wextra");
    git(&fixture, &["commit", "-am", "Warn more"]);
    check(&fixture).says("out of date: flags.bzl changed\n");
}

#[test]
fn packages_and_gaps_that_come_and_go_are_drift() {
    let fixture = converted();
    fs::remove_file(fixture.path("app/BUILD")).unwrap();
    fixture.write("java/BUILD", "java_library(name = 'j')\n");
    check(&fixture)
        .says("app/CMakeLists.txt is no longer generated: //app is gone")
        .says("unbazel-gaps-cmake.txt is missing: java/BUILD changed");
}

#[test]
fn json_for_scripts() {
    let fixture = converted();
    let object = |code| -> Value {
        serde_json::from_str(
            &fixture.unbazel(&["sync", "--check", "--format=json"]).exits(code).stdout,
        )
        .unwrap()
    };
    assert_eq!(
        object(0),
        json!({ "version": 1, "status": "up-to-date", "changes": [], "errors": [], "fix": null })
    );

    fixture.write("base/more.cc", "");
    let mut drift = object(1);
    assert!(drift["changes"][0]["diff"].take().as_str().unwrap().contains("more.cc"));
    let cause = json!({ "kind": "glob-match", "path": "base/more.cc", "message": "base/more.cc now matches a glob in base/BUILD" });
    assert_eq!(
        drift["changes"],
        json!([{ "path": "base/CMakeLists.txt", "change": "update", "back_end": "cmake", "package": "//base", "causes": [cause], "diff": null }]),
    );

    fixture.append("app/BUILD", "oops(\n");
    assert_eq!(object(2)["errors"][0]["path"], "app/BUILD");
}

#[test]
fn annotations_name_files_from_the_checkout() {
    let fixture = converted();
    let annotated = |code| {
        let mut command = fixture.command();
        fixture
            .run(
                command
                    .env("GITHUB_WORKSPACE", fixture.scratch())
                    .args(CHECK)
                    .arg("--format=github"),
            )
            .exits(code)
    };
    fixture.write("base/more.cc", "");
    annotated(1)
        .says("::error file=ws/base/CMakeLists.txt,line=")
        .says("out of date::base/more.cc now matches a glob in base/BUILD.%0ARun `unbazel sync`");
    fixture.write("app/BUILD", "\nfail('50%')\n");
    annotated(2).says("::error file=ws/app/BUILD,line=2,").says("50%25");
}

#[test]
fn there_is_nothing_to_sync_before_a_conversion() {
    let fixture = Fixture::new(WORKSPACE);
    fixture.unbazel(CHECK).exits(2).says("unbazel convert");
    fixture.unbazel(&["eject"]).exits(2).says("nothing to eject");
}

#[test]
fn a_newly_needed_archive_is_recorded_and_losing_it_is_no_drift() {
    let fixture = Fixture::new(
        "-- WORKSPACE --\nload('@bazel_tools//tools/build_defs/repo:http.bzl', 'http_archive')\n\
         http_archive(name = 'dep', url = '<<url dep>>', sha256 = '<<sha256 dep>>')\n\
         -- BUILD --\ncc_library(name = 'a', deps = [])\n\
         -- @dep/BUILD --\ncc_library(name = 'dep', visibility = ['//visibility:public'])\n",
    );
    fixture.unbazel(&["convert", "--to", "cmake"]).success();
    fixture.edit("BUILD", "[]", "['@dep']");
    fixture.unbazel(&["sync"]).success().says("Updated unbazel.toml");
    fixture.unbazel(CHECK).success();
    fs::remove_dir_all(fixture.scratch().join("archives")).unwrap();
    clone_of(&fixture, str::to_owned).unbazel(CHECK).exits(2);
}
