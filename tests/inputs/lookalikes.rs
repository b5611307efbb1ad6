//! Real input that looks like one person's settings, or like what a build has left behind.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use crate::support::Fixture;

const CONVERT: &[&str] = &["convert", "--to", "cmake", "--strict"];
const EVERYTHING: &str = "-- MODULE.bazel --\n-- t.sh --\n#!/bin/sh\n\
    -- BUILD --\nsh_test(name = 't', srcs = ['t.sh'], data = glob(['**']))\n";

fn output_has(fixture: &Fixture, text: &str) -> bool {
    let is_output = |path: &str| path.ends_with("CMakeLists.txt") || path.ends_with(".cmake");
    fixture.tree().iter().any(|(path, content)| is_output(path) && content.contains(text))
}

#[test]
fn an_ignored_rc_file_counts_if_it_is_required_or_tracked() {
    for (init, then) in [
        ("init", "status"),
        ("init --object-format=sha256", "update-index --index-version=4"),
        ("init --separate-git-dir=../elsewhere", "update-index --split-index"),
        ("init ..", "add --intent-to-add BUILD"),
    ] {
        let fixture = Fixture::new(
            "-- MODULE.bazel --\n-- BUILD --\ncc_library(name = 'a', srcs = ['a.c'])\n-- a.c --\n\
             -- .gitignore --\n*.rc\n\
             -- .bazelrc --\nimport %workspace%/required.rc\n\
             try-import %workspace%/tools/team.rc\ntry-import %workspace%/tools/mine.rc\n\
             -- required.rc --\nbuild --copt=-DREQUIRED\n\
             -- tools/team.rc --\nbuild --copt=-DTEAM\n-- tools/team.md --\n\
             -- tools/mine.rc --\nbuild --copt=-DMINE\n",
        );
        let git = |arguments: &str| {
            let mut git = Command::new("git");
            git.current_dir(fixture.root()).env("HOME", fixture.scratch());
            fixture.run(git.args(arguments.split(' '))).success();
        };
        [init, "add --force a.c tools/team.md tools/team.rc", then].into_iter().for_each(git);
        fixture.unbazel(CONVERT).success();
        let found = ["-DREQUIRED", "-DTEAM", "-DMINE"].map(|text| output_has(&fixture, text));
        assert_eq!(found, [true, true, false], "{then}");

        git("add --force tools/mine.rc");
        fixture.unbazel(&["sync", "--check"]).exits(1).says("-DMINE");
    }
}

#[test]
fn a_glob_sees_test_data_that_looks_like_a_build() {
    let files = [
        ("cmake/CMakeCache.txt", "CMAKE_CACHEFILE_DIR:INTERNAL=/somewhere/else\n"),
        ("cmake/CMakeFiles/log", ""),
        ("target/.rustc_info.json", "{}"),
        ("target/CACHEDIR.TAG", ""),
        ("converted/.unbazel/notes", ""),
    ];
    let fixture = Fixture::new(EVERYTHING);
    files.iter().for_each(|(path, text)| fixture.write(&format!("data/{path}"), text));
    symlink("data/target", fixture.path("bazel-data")).unwrap();
    fixture.unbazel(CONVERT).success();
    for path in files.map(|(path, _)| path).into_iter().chain(["bazel-data/CACHEDIR.TAG"]) {
        assert!(output_has(&fixture, path), "{path}");
    }
}

#[test]
fn a_build_in_the_workspace_changes_no_conversion() {
    let fixture = Fixture::new(EVERYTHING);
    fixture.unbazel(CONVERT).success();
    let check = || fixture.unbazel(&["sync", "--check"]).success();
    let cmake = |source: &str, build: &str| {
        let mut cmake = Command::new("cmake");
        fixture.run(cmake.args(["-S", source, "-B", build]).current_dir(fixture.root())).success();
    };
    cmake(".", "build");
    check();
    fs::rename(fixture.path("build"), fixture.path("moved")).unwrap();
    check();
    fixture.write("../other/CMakeLists.txt", "project(other NONE)\n");
    cmake("../other", "other");
    check();
    fixture.write("rust/.rustc_info.json", "{}");
    fixture.write("rust/debug/.cargo-lock", "");
    symlink(fixture.scratch().join("other"), fixture.path("bazel-out")).unwrap();
    check();
}

/// Other systems refuse such a name.
#[cfg(target_os = "linux")]
#[test]
fn a_glob_that_meets_a_name_that_is_not_utf8_is_a_gap() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    let fixture = Fixture::new(EVERYTHING);
    fs::write(fixture.root().as_std_path().join(OsStr::from_bytes(b"caf\xe9.txt")), "").unwrap();
    fixture.unbazel(CONVERT).exits(3).says("whose name is not UTF-8");
    fixture.edit("BUILD", "['**']", "['**'], exclude = ['*.txt']");
    fixture.unbazel(CONVERT).success();
}
