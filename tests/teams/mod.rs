//! What a team meets: one version for all, the hooks, the action, and a company's network.

mod action;
mod installation;
mod networks;
pub mod upstream;
mod week;

use crate::sync::converted;

#[test]
fn another_version_gives_one_message_and_changes_nothing() {
    let (fixture, own) = (converted(), env!("CARGO_PKG_VERSION"));
    let text = fixture.read("unbazel.toml");
    let require =
        |it: &str| fixture.write("unbazel.toml", &format!("required_version = {it}\n{text}"));
    for version in [own, own.rsplit_once('.').unwrap().0] {
        require(&format!("'{version}'"));
        fixture.unbazel(&["sync"]).success();
    }
    fixture.edit("macros.bzl", "LEVEL=1", "LEVEL=2");
    require(&format!("'{own}1'\nkey_of_that_version = true"));
    let before = fixture.tree();
    for command in [&["sync"][..], &["sync", "--check"], &["convert"], &["snapshot"]] {
        let run = fixture.unbazel(command).exits(2).says("unbazel.toml:1");
        let run = run.says(&format!("this project needs unbazel {own}1, and this is {own}"));
        assert_eq!((run.stdout.as_str(), run.stderr.matches("error").count()), ("", 1));
    }
    assert_eq!(fixture.tree(), before);
    require("'>=0.1'");
    fixture.unbazel(&["sync"]).exits(2).says("expected a version such as");
}

#[test]
fn staged_fails_until_git_has_every_generated_file() {
    let fixture = converted();
    fixture.unbazel(&["sync", "--staged"]).exits(2).says("not a git repository");
    fixture.git(&["init"]).success();
    fixture.commit();
    fixture.write("notes.txt", "");
    fixture.unbazel(&["sync", "--staged"]).success();
    fixture.write("new/BUILD", "cc_library(name = 'new')\n");
    fixture.unbazel(&["sync", "--staged"]).exits(1).says("\n  new/CMakeLists.txt\n");
    fixture.git(&["add", "--update"]).success();
    let run = fixture.unbazel(&["sync", "--check", "--staged"]).exits(1);
    assert!(run.stderr.ends_with("them:\n  new/CMakeLists.txt\n"), "{run}");
    fixture.git(&["add", "new"]).success();
    fixture.unbazel(&["sync", "--check", "--staged"]).success();
}
