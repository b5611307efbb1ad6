//! `unbazel snapshot`, `unbazel review` and `unbazel report`.

mod diff;
mod groups;
mod lines;
mod report;
pub mod terminal;

use std::fs;

use self::terminal::Session;
use crate::support::Fixture;
use crate::sync::converted;

const CHECK: &[&str] = &["snapshot", "--check"];
const APP: &str = "unbazel-snapshots/cmake/app/package.snap";
const BASE: &str = "unbazel-snapshots/cmake/base/package.snap";

/// Snapshots, and then a change to each of two packages.
fn changed() -> Fixture {
    let fixture = converted();
    fixture.unbazel(CHECK).exits(1).says("run `unbazel snapshot`");
    fixture.unbazel(&["snapshot"]).success().says("Recorded");
    fixture.unbazel(CHECK).success();
    fixture.edit("macros.bzl", "LEVEL=1", "LEVEL=2");
    fixture.write("base/more.cc", "");
    fixture
}

#[test]
fn a_change_fails_the_check_until_it_is_accepted() {
    let fixture = changed();
    let before = fixture.tree();
    fixture.unbazel(CHECK).exits(1).says("//app (cmake) changed").says("LEVEL=2").says("2 changes");
    fixture.unbazel(&["review"]).exits(2).says("--accept");
    assert_eq!(fixture.tree(), before);

    fixture.unbazel(&["snapshot"]).success();
    assert!(fixture.read(&format!("{APP}.new")).contains("LEVEL=2"));
    fixture.unbazel(&["review", "--reject"]).success().says("rejected 2");
    assert_eq!(fixture.tree(), before);

    fixture.unbazel(&["review", "--accept"]).success().says("Accepted 2");
    fixture.unbazel(CHECK).success();
    fixture.unbazel(&["review"]).success().says("nothing to review");
}

#[test]
fn insta_reads_the_snapshots() {
    let fixture = changed();
    fixture.unbazel(&["snapshot"]).success();
    let read = |path: &str| insta::Snapshot::from_file(fixture.path(path).as_std_path()).unwrap();
    let (old, new) = (read(APP), read(&format!("{APP}.new")));
    assert_eq!(
        (old.metadata().source(), old.metadata().expression()),
        (Some("app/BUILD"), Some("//app"))
    );
    assert!(old.contents() == read(APP).contents() && old.contents() != new.contents());
    // `cargo insta` starts by asking for this.
    fixture
        .cargo(&["metadata", "--no-deps", "--manifest-path=unbazel-snapshots/Cargo.toml"])
        .success();
}

#[test]
fn packages_come_and_go() {
    let fixture = changed();
    fixture.unbazel(&["snapshot"]).success();
    fs::remove_file(fixture.path("app/BUILD")).unwrap();
    fixture.write("java/BUILD", "java_library(name = 'j')\n");
    fixture.unbazel(CHECK).exits(1).says("//app (cmake) is gone").says("+//java:j is unsupported");
    fixture.unbazel(&["review", "--accept"]).success();
    assert!(!fixture.path("unbazel-snapshots/cmake/app").exists());
    fixture.unbazel(CHECK).success();
}

#[test]
fn line_ends_do_not_matter_and_the_format_version_does() {
    let fixture = changed();
    fixture.unbazel(&["review", "--accept"]).success();
    fixture.write(APP, &fixture.read(APP).replace('\n', "\r\n"));
    fixture.unbazel(CHECK).success();
    fixture.edit(APP, "unbazel_snapshot: 1", "unbazel_snapshot: 2");
    fixture.unbazel(&["review", "--accept"]).exits(2).says("format version 2");
}

#[test]
fn globs_do_not_see_the_snapshots() {
    let fixture = Fixture::new(
        "-- MODULE.bazel --\n-- BUILD --\ngenrule(name = 'g', srcs = glob(['**']), outs = ['o'], cmd = 'cat $(SRCS) > $@')\n",
    );
    fixture.unbazel(&["snapshot"]).success();
    fixture.unbazel(CHECK).success();
}

#[test]
fn review_in_a_terminal() {
    let fixture = changed();
    let mut session = Session::start(fixture.command().env("TERM", "xterm-256color").arg("review"));
    let screen = session.read_until("quit");
    assert!(screen.contains("[1/2] //app (cmake) changed"), "{screen}");
    assert!(
        screen.lines().any(|line| line.contains("\x1b[32m+") && line.contains("LEVEL=2")),
        "{screen}"
    );
    let source = screen.lines().find(|line| line.contains("checked_test(name"));
    assert!(source.is_some_and(|line| line.contains('│')), "{screen}");
    session.press("?s");
    session.read_until("[2/2] //base");
    session.press("a");
    session.read_until("Accepted 1, rejected 0, skipped 1.");
    assert!(session.succeeds());
    assert!(fixture.read(BASE).contains("more.cc") && fixture.read(APP).contains("LEVEL=1"));

    for (key, summary) in [("q", "skipped 1"), ("r", "rejected 1"), ("A", "Accepted 1")] {
        let mut session = Session::start(fixture.command().arg("review"));
        session.read_until("quit");
        session.press(key);
        session.read_until(summary);
        assert!(session.succeeds());
    }
    fixture.unbazel(CHECK).success();
}
