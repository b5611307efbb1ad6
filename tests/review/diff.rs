//! `unbazel diff`.

use std::fs;

use serde_json::{Value, json};

use super::groups::{WARNS_MORE, packages, warn_more};
use crate::support::Fixture;

const UNCHANGED: &str = "The build is unchanged.\n";

fn committed(fixture: Fixture) -> Fixture {
    fixture.git(&["init", "--initial-branch=main"]).success();
    fixture.commit();
    fixture
}

fn diff(fixture: &Fixture, arguments: &[&str]) -> String {
    fixture.unbazel(&[&["diff"], arguments].concat()).success().stdout
}

#[test]
fn it_sums_up_in_three_formats_and_writes_nothing() {
    let fixture = committed(packages(&["--to=cmake", "--to=cargo"]));
    assert_eq!(diff(&fixture, &["HEAD", "--exit-code"]), UNCHANGED);
    warn_more(&fixture);
    let before = fixture.tree();
    assert_eq!(diff(&fixture, &["HEAD"]), WARNS_MORE);
    fixture.unbazel(&["diff", "HEAD", "--exit-code"]).exits(1);
    let markdown = diff(&fixture, &["main", "--format=markdown"]);
    assert!(
        markdown.contains("\n- `-Wextra` added to 10 targets, by `build/defs.bzl`\n"),
        "{markdown}"
    );
    assert!(markdown.contains("`//p0:a`, `//p0:b`"), "{markdown}");
    let mut object: Value =
        serde_json::from_str(&diff(&fixture, &["HEAD", "--format=json"])).unwrap();
    assert_eq!(object["summary"][0]["targets"].take().as_array().unwrap().len(), 10);
    let group = json!({
        "text": WARNS_MORE.trim(), "change": "update", "added": ["-Wextra"], "removed": [], "targets": null,
        "files": [], "back_ends": ["cargo", "cmake"], "by": ["build/defs.bzl"],
    });
    assert_eq!(object, json!({ "version": 1, "summary": [group] }));
    assert_eq!(fixture.tree(), before);

    // It compares what the Bazel files mean, whether or not the output follows them.
    fixture.commit();
    assert_eq!(diff(&fixture, &["HEAD"]), UNCHANGED);
    assert_eq!(diff(&fixture, &["HEAD~"]), WARNS_MORE);
}

#[test]
fn targets_come_and_go() {
    let fixture = committed(packages(&["--to=cmake", "--to=cargo"]));
    fixture.edit("p0/BUILD", "library(name = 'a')\n", "cc_library(name = 'new', srcs = ['a.c'])\n");
    fs::remove_file(fixture.path("p1/BUILD")).unwrap();
    for back_end in ["--to=cmake", "--to=cargo"] {
        let summary = diff(&fixture, &["HEAD", back_end]);
        assert!(summary.starts_with("3 targets removed, by p0/BUILD, p1/BUILD\n"), "{summary}");
        assert!(summary.contains("\n//p0:new added, by p0/BUILD\n"), "{summary}");
    }
}

#[test]
fn a_workspace_in_a_folder_sees_its_submodules_and_the_neighbours_of_the_repository() {
    let fixture = Fixture::new(
        r#"
-- cpp/MODULE.bazel --
[bazel_dep(name = name) for name in ["inner", "outer"]]
local_path_override(module_name = "inner", path = "../inner")
local_path_override(module_name = "outer", path = "../../outer")
-- cpp/BUILD --
cc_library(name = "a", srcs = ["a.c"], deps = ["@inner", "@outer"])
-- cpp/real.c --
"#,
    );
    std::os::unix::fs::symlink("real.c", fixture.path("cpp/a.c")).unwrap();
    for (folder, name) in [("inner", "inner"), ("../outer", "outer")] {
        fixture.write(&format!("{folder}/MODULE.bazel"), &format!("module(name = '{name}')\n"));
        let build = format!(
            "cc_library(name = '{name}', defines = ['OLD'], visibility = ['//visibility:public'])\n"
        );
        fixture.write(&format!("{folder}/BUILD"), &build);
    }
    for words in [&["init"][..], &["add", "."], &["commit", "--message=First"]] {
        fixture.git(&[&["-C", "inner"], words].concat()).success();
    }
    let fixture = committed(fixture);
    assert_eq!(diff(&fixture, &["-Ccpp", "HEAD"]), UNCHANGED);
    fixture.edit("inner/BUILD", "OLD", "NEW");
    let summary = diff(&fixture, &["-Ccpp", "HEAD"]);
    assert!(summary.starts_with("`OLD` replaced by `NEW` in @inner//:inner"), "{summary}");
}

#[test]
fn a_revision_that_cannot_be_read_or_converted_is_named() {
    let fixture = packages(&["--to=cmake"]);
    fixture.unbazel(&["diff", "HEAD"]).exits(2).says("not a git repository");
    fixture.edit("p0/BUILD", "library(name = 'a')", "oops()");
    fixture.edit("unbazel.toml", "version = 1\n", "version = 1\nrequired_version = '0.0'\n");
    let fixture = committed(fixture);
    fixture.edit("p0/BUILD", "oops()", "");
    fixture.edit("unbazel.toml", "required_version = '0.0'\n", "");
    fixture.unbazel(&["diff", "absent"]).exits(2).says("git knows no commit 'absent'");
    fixture.unbazel(&["diff", "HEAD"]).exits(2).says("at HEAD: ").says("p0/BUILD:2");
}
