//! Equal changes are one group, in `sync --check`, `snapshot --check` and `review`.

use serde_json::{Value, json};

use super::terminal::Session;
use crate::support::Fixture;

/// Five packages of two libraries each, whose options come from one macro.
pub fn packages(back_ends: &[&str]) -> Fixture {
    let fixture = Fixture::new(
        r#"
-- MODULE.bazel --
module(name = "demo")
-- build/BUILD --
-- build/defs.bzl --
def library(name, copts = [], **kwargs):
    native.cc_library(name = name, srcs = [name + ".c"], copts = [] + copts, **kwargs)
"#,
    );
    for index in 0..5 {
        let build = "load('//build:defs.bzl', 'library')\nlibrary(name = 'a')\nlibrary(name = 'b', copts = ['-g'])\n";
        fixture.write(&format!("p{index}/BUILD"), build);
        ["a", "b"].iter().for_each(|name| fixture.write(&format!("p{index}/{name}.c"), ""));
    }
    fixture.unbazel(&[&["convert"], back_ends].concat()).success();
    fixture
}

pub fn warn_more(fixture: &Fixture) {
    fixture.edit("build/defs.bzl", "[] + copts", "['-Wextra'] + copts");
}

pub const WARNS_MORE: &str = "`-Wextra` added to 10 targets, by build/defs.bzl\n";

#[test]
fn sync_check_prints_one_diff_for_a_group() {
    let fixture = packages(&["--to=cmake"]);
    warn_more(&fixture);
    fixture.edit("p4/BUILD", "name = 'a'", "name = 'a', local_defines = ['ODD']");
    let run = fixture.unbazel(&["sync", "--check"]).exits(1);
    let run = run.says(&format!("{WARNS_MORE}`ODD` added to //p4:a, by p4/BUILD\n"));
    let run = run.says("prints:\n  p1/CMakeLists.txt is out of date\n  p2/");
    assert_eq!(run.stdout.matches("\n+++ ").count(), 2, "{run}");
    let run = fixture.unbazel(&["sync", "--check", "--all-diffs"]).exits(1);
    assert_eq!(run.stdout.matches("\n+++ ").count(), 5, "{run}");

    let run = fixture.unbazel(&["sync", "--check", "--format=json"]).exits(1);
    let object: Value = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!(object["changes"].as_array().unwrap().len(), 5);
    assert_eq!(object["summary"][1]["targets"], json!(["//p4:a"]));
}

#[test]
fn a_shared_list_counts_for_its_users_in_both_back_ends() {
    let fixture = packages(&["--to=cmake", "--to=cargo"]);
    fixture.edit("build/defs.bzl", "[] + copts", "WARNINGS + copts");
    fixture.edit("build/defs.bzl", "def ", "WARNINGS = ['-Wall', '-Wshadow', '-Wundef']\ndef ");
    fixture.unbazel(&["sync"]).success();
    fixture.unbazel(&["snapshot"]).success();
    fixture.edit("build/defs.bzl", "'-Wall'", "'-Wall', '-Wextra'");
    for command in ["sync", "snapshot"] {
        fixture.unbazel(&[command, "--check"]).exits(1).says(&format!("\n\n{WARNS_MORE}\n"));
    }
}

#[test]
fn one_key_settles_a_group_and_no_more() {
    let fixture = packages(&["--to=cmake"]);
    fixture.unbazel(&["snapshot"]).success();
    warn_more(&fixture);
    fixture.edit("p4/BUILD", "name = 'a'", "name = 'a', local_defines = ['ODD']");
    // With no record of what changed, the cause is the file that has the new word.
    fixture.unbazel(&["sync"]).success();
    let run = fixture.unbazel(&["snapshot", "--check"]).exits(1).says(WARNS_MORE);
    assert_eq!(run.stdout.matches("\n+++ ").count(), 2, "{run}");

    let mut session = Session::start(fixture.command().arg("review"));
    session.read_until("[1/2] `-Wextra` added to 4 snapshots: //p0 (cmake), //p1");
    session.press("e");
    session.read_until("[1/5] //p0 (cmake) changed");
    session.press("aq");
    session.read_until("Accepted 1, rejected 0, skipped 4.");
    assert!(session.succeeds());

    let mut session = Session::start(fixture.command().arg("review"));
    session.read_until("quit");
    session.press("a");
    session.read_until("[2/2] //p4 (cmake) changed");
    session.press("s");
    session.read_until("Accepted 3, rejected 0, skipped 1.");
    assert!(session.succeeds());
    fixture.unbazel(&["snapshot", "--check"]).exits(1).says("1 change to accept");
}

#[test]
fn snapshots_have_no_support_files_and_those_that_had_them_still_match() {
    let fixture = packages(&["--to=cmake", "--to=cargo"]);
    fixture.unbazel(&["snapshot"]).success();
    for back_end in ["cmake", "cargo"] {
        let path = format!("unbazel-snapshots/{back_end}/shared.snap");
        let text = fixture.read(&path);
        assert!(!text.lines().any(|it| it.starts_with("==> ") && it.contains("/support/")));
        let old = "==> unbazel-cmake/support/old.cmake <==\nold()\n";
        fixture
            .write(&path, &format!("{}\n{old}", text.replacen("==> ", &format!("{old}\n==> "), 1)));
    }
    fixture.unbazel(&["snapshot", "--check"]).success();
}
