//! External repositories, from the command line to a build that makes them again.

use std::fs;
use std::process::Command;

use crate::support::{Fixture, Run, names};

const CONVERT: &[&str] = &["convert", "--to", "cmake"];

const PINNED: &str = r#"
-- MODULE.bazel --
module(name = "app")
http_archive = use_repo_rule("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")
http_archive(name = "lib", urls = ["<<url lib>>"], sha256 = "<<sha256 lib>>", strip_prefix = "lib-1")
-- BUILD --
cc_library(name = "app", deps = ["@lib"])
-- @lib/lib-1/BUILD --
cc_library(name = "lib", hdrs = ["lib.h"], visibility = ["//visibility:public"])
-- @lib/lib-1/lib.h --
"#;

/// Builds the workspace without Bazel's files, and asserts that `//:test` passes.
fn assert_passes(mut fixture: Fixture) {
    fixture.leave_bazel();
    assert_eq!(fixture.cmake(&[]).passing_tests(), names(["//:test"]));
}

#[test]
fn a_download_that_was_at_hand_must_stay_so() {
    let fixture = Fixture::new(PINNED);
    fixture.unbazel(CONVERT).success();
    fs::rename(fixture.scratch().join("archives"), fixture.scratch().join("copies")).unwrap();
    fixture.unbazel(&["sync", "--check"]).success();

    fs::remove_dir_all(fixture.path(".unbazel/cache")).unwrap();
    let before = fixture.tree();
    fixture.unbazel(&["sync"]).exits(2).says("cannot fetch @lib").says("MODULE.bazel:3");
    assert_eq!(fixture.tree(), before);

    fixture.write(".bazelrc", "common --distdir=../copies\n");
    fixture.unbazel(&["sync", "--check"]).success();
}

#[test]
fn a_download_that_was_out_of_reach_stays_a_gap_until_the_next_conversion() {
    let fixture = Fixture::new(PINNED);
    let (archives, away) = (fixture.scratch().join("archives"), fixture.scratch().join("away"));
    fs::rename(&archives, &away).unwrap();
    fixture.unbazel(CONVERT).success().says("out of reach");
    fs::rename(&away, &archives).unwrap();
    fixture.unbazel(&["sync", "--check"]).success();
    fixture.unbazel(&["convert", "--to", "cmake", "--strict"]).success();
}

#[test]
fn a_wrong_checksum_is_an_error() {
    let fixture = Fixture::new(&PINNED.replace("<<sha256 lib>>", &"0".repeat(64)));
    fixture.unbazel(CONVERT).exits(2).says("MODULE.bazel:3").says("the checksum of");
}

#[test]
fn a_misspelt_repository_is_an_error_where_it_is_used() {
    let fixture = Fixture::new(&PINNED.replace(r#"["@lib"]"#, r#"["@libs//:lib"]"#));
    fixture.unbazel(CONVERT).exits(2).says("BUILD:1").says("did you mean 'lib'?");
}

#[test]
fn the_build_repeats_downloads_links_and_patches() {
    let fixture = Fixture::new(
        r#"
-- MODULE.bazel --
module(name = "app")
bazel_dep(name = "lib", version = "1")
archive_override(
    module_name = "lib",
    urls = ["<<url lib>>"],
    strip_prefix = "lib-1",
    patches = ["//:lib.patch"],
    patch_strip = 1,
)
use_repo_rule("//:view.bzl", "view")(name = "view")
use_repo_rule("@bazel_tools//tools/build_defs/repo:http.bzl", "http_file")(name = "blob", url = "<<url lib>>")
use_repo_rule("@bazel_tools//tools/build_defs/repo:local.bzl", "new_local_repository")(
    name = "folder",
    path = "folder",
    build_file_content = "filegroup(name = 'folder', srcs = glob(['*']), visibility = ['//visibility:public'])",
)
-- folder/note --
-- view.bzl --
def _view(ctx):
    ctx.symlink(ctx.path(Label("@lib//:BUILD")).dirname.get_child("text"), "linked")
    ctx.file("BUILD", "filegroup(name = 'view', srcs = glob(['**']), visibility = ['//visibility:public'])")

view = repository_rule(_view)
-- lib.patch --
diff --git a/BUILD b/BUILD
new file mode 100644
--- /dev/null
+++ b/BUILD
@@ -0,0 +1 @@
+filegroup(name = "lib", srcs = glob(["**"]), visibility = ["//visibility:public"])
diff --git a/text/old b/text/new
rename from text/old
rename to text/new
--- a/text/old
+++ b/text/new
@@ -1 +1 @@
-before
+after
-- BUILD --
genrule(name = "all", srcs = ["@folder", "@lib", "@view"], outs = ["all.txt"], cmd = "cat $(SRCS) > $@")
sh_test(
    name = "test",
    srcs = ["test.sh"],
    args = ["$(rootpath @blob//file)"],
    data = ["@blob//file", "@lib", "@view"],
)
-- test.sh --
#!/bin/sh
test -s "$1" && grep after ../lib+/text/new && grep after ../+view+view/linked/new
-- @lib/lib-1/MODULE.bazel --
module(name = "lib")
-- @lib/lib-1/text/old --
before
"#,
    );
    fixture.unbazel(&["convert", "--to", "cmake", "--strict"]).success();
    assert_passes(fixture);
}

#[test]
fn a_branch_is_pinned_to_the_commit_that_was_converted() {
    let fixture = Fixture::new(
        r#"
-- BUILD --
sh_test(name = "test", srcs = ["test.sh"], data = ["@lib//:version"])
-- test.sh --
#!/bin/sh
grep first ../lib/version
"#,
    );
    let remote = fixture.scratch().join("remote");
    let commit = |version: &str| {
        fixture.write("../remote/src/version", version);
        for arguments in ["init --initial-branch=main", "add .", "commit -m version"] {
            let identity = "-c user.name=test -c user.email=test@localhost -c commit.gpgsign=false";
            let words = identity.split(' ').chain(arguments.split(' '));
            Run::of(Command::new("git").args(words).current_dir(&remote)).success();
        }
    };
    commit("first");
    let workspace = format!(
        r#"load("@bazel_tools//tools/build_defs/repo:git.bzl", "new_git_repository")
new_git_repository(
    name = "lib",
    remote = "file://{remote}",
    branch = "main",
    strip_prefix = "src",
    build_file_content = "exports_files(['version'])",
)"#
    );
    fixture.write("WORKSPACE", &workspace);
    fixture.unbazel(&["convert", "--to", "cmake", "--strict"]).success();
    commit("second");
    assert_passes(fixture);
}

#[test]
fn a_rule_that_runs_a_command_needs_the_line_that_the_summary_prints() {
    let fixture = Fixture::new(
        r#"
-- WORKSPACE --
load("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")
http_archive(
    name = "lib",
    url = "<<url lib>>",
    patch_cmds = ["echo patched > note"],
    build_file_content = "exports_files(['note'])",
)
-- BUILD --
sh_test(name = "test", srcs = ["test.sh"], data = ["@lib//:note"])
-- test.sh --
#!/bin/sh
grep patched ../lib/note
-- @lib/note --
"#,
    );
    let line = r#""@lib" = "probe""#;
    fixture.unbazel(CONVERT).success().says(line);
    fixture.write("unbazel.toml", &format!("version = 1\n[map]\n{line}\n"));
    fixture.unbazel(&["convert", "--to", "cmake", "--strict", "--allow=probe"]).success();
    assert_passes(fixture);
}
