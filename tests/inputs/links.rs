//! A checkout can have a link or a pipe where unbazel keeps its own files.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use crate::support::{Fixture, files_below};

/// Its repository rule uses every folder of the cache, and its own CMakeLists.txt is in the way.
const WORKSPACE: &str = r#"
-- MODULE.bazel --
use_repo_rule("//:r.bzl", "r")(name = "dep")
-- r.bzl --
def _r(ctx):
    ctx.download("file://%s" % ctx.path(Label("//:MODULE.bazel")), "copy.txt")
    ctx.file("BUILD", ctx.read(Label("//:dep.BUILD")))
r = repository_rule(_r)
-- dep.BUILD --
cc_library(name = "dep")
-- BUILD --
cc_library(name = "a", deps = ["@dep"])
-- CMakeLists.txt --
-- ../outside/file --
precious
"#;

const CONVERT: [&str; 3] = ["convert", "--to", "cmake"];

fn link(fixture: &Fixture, path: &str, target: &str) {
    let place = fixture.path(path);
    fs::create_dir_all(place.parent().unwrap()).unwrap();
    let _ = fs::remove_file(&place);
    symlink(fixture.scratch().join(target), place).unwrap();
}

#[track_caller]
fn assert_untouched(fixture: &Fixture, case: &str) {
    assert_eq!(files_below(&fixture.scratch().join("outside")), ["file"], "{case}");
    assert_eq!(fixture.read("../outside/file").trim(), "precious", "{case}");
}

#[test]
fn nothing_is_written_through_a_link_to_a_folder() {
    for (path, command) in [
        (".unbazel", &CONVERT[..]),
        (".unbazel/cache", &CONVERT),
        (".unbazel/cache", &["translate", "BUILD", "--to", "cmake"]),
        (".unbazel/cache/downloads", &CONVERT),
        (".unbazel/cache/...", &CONVERT),
        (".unbazel/cache/.../repositories", &["status"]),
        ("unbazel-out", &CONVERT),
        ("unbazel-out/cmake", &CONVERT),
        ("unbazel-snapshots", &["snapshot"]),
        ("unbazel-snapshots/cmake", &["review", "--accept"]),
    ] {
        let fixture = Fixture::new(WORKSPACE);
        link(&fixture, path, "outside");
        let run = fixture.unbazel(command);
        assert_untouched(&fixture, path);
        // A preview guesses at what it cannot have.
        if command[0] != "translate" {
            run.exits(2).says(&format!("{path}: it is a symbolic link"));
        }
    }
}

#[test]
fn nothing_is_written_through_a_link_to_a_file() {
    let converted = || {
        let fixture = Fixture::new(WORKSPACE);
        fixture.unbazel(&CONVERT).success();
        fixture
    };
    for target in ["outside/file", "outside/absent"] {
        for index in 0..files_below(&converted().path(".unbazel")).len() {
            let fixture = converted();
            let path = format!(".unbazel/{}", files_below(&fixture.path(".unbazel"))[index]);
            link(&fixture, &path, target);
            let run = fixture.unbazel(&CONVERT);
            assert!(matches!(run.code, Some(0 | 2)), "{path}: {run}");
            assert_untouched(&fixture, &path);
        }
    }
}

#[test]
fn no_command_waits_for_a_pipe() {
    for (path, is_needed) in [
        ("unbazel.toml", true),
        (".unbazel/manifest.toml", true),
        (".unbazel/journal.toml", true),
        ("r.bzl", true),
        ("dep.BUILD", true),
        (".unbazel/cache/last-run", false),
        (".bazelrc", true),
    ] {
        let fixture = Fixture::new(WORKSPACE);
        fixture.unbazel(&CONVERT).success();
        let _ = fs::remove_file(fixture.path(path));
        fixture.run(Command::new("mkfifo").arg(fixture.path(path))).success();
        assert!(matches!(fixture.unbazel(&["sync"]).code, Some(0 | 2)), "{path}");
        match fixture.unbazel(&CONVERT) {
            run if is_needed => run.exits(2).says(path).says("not a plain file"),
            run => run.success(),
        };
    }
}
