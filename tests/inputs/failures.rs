//! A read or a write that fails is an error, and never an absent file or a gap.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;

use crate::support::{Fixture, Run};

const CONVERT: &[&str] = &["convert", "--to", "cmake", "--offline", "--keep-going"];

const WORKSPACE: &str = r#"
-- MODULE.bazel --
http_archive = use_repo_rule("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")
http_archive(name = "zlib", url = "<<url z>>", sha256 = "<<sha256 z>>", patches = ["//:z.patch"])
use_repo_rule("@bazel_tools//tools/build_defs/repo:local.bzl", "local_repository")(name = "near", path = "../near")
-- .bazelrc --
try-import %workspace%/team.rc
-- team.rc --
-- .gitignore --
-- .bazelversion --
-- .bazelignore --
ignored
-- REPO.bazel --
-- z.patch --
-- ignored/BUILD --
-- defs.bzl --
X = 1
-- p/BUILD --
load("//:defs.bzl", "X")
cc_library(name = "a", srcs = glob(["src/**/*.c"]), deps = ["@zlib", "@near"])
-- p/src/a.c --
-- p/src/more/b.c --
-- q/r/BUILD --
-- ../near/BUILD --
cc_library(name = "near")
-- @z/BUILD --
cc_library(name = "zlib")
"#;

/// Runs unbazel without root's right to read what its permissions forbid.
fn unprivileged(fixture: &Fixture, arguments: &[&str]) -> Run {
    const CAP_DAC_OVERRIDE: libc::c_ulong = 1;
    const CAP_DAC_READ_SEARCH: libc::c_ulong = 2;
    let mut command = fixture.command();
    // SAFETY: the child only makes system calls. They fail for a user who has no such right anyway.
    unsafe {
        command.pre_exec(|| {
            libc::prctl(libc::PR_CAPBSET_DROP, CAP_DAC_OVERRIDE);
            libc::prctl(libc::PR_CAPBSET_DROP, CAP_DAC_READ_SEARCH);
            Ok(())
        });
    }
    fixture.run(command.args(arguments))
}

fn while_unreadable<T>(fixture: &Fixture, path: &str, work: impl FnOnce() -> T) -> T {
    let permissions = fixture.path(path).metadata().unwrap().permissions();
    fs::set_permissions(fixture.path(path), Permissions::from_mode(0o0)).unwrap();
    let result = work();
    fs::set_permissions(fixture.path(path), permissions).unwrap();
    result
}

#[test]
fn an_unreadable_input_ends_the_run() {
    let fixture = Fixture::new(WORKSPACE);
    fixture.unbazel(&[CONVERT, &["--strict"]].concat()).success();
    let before = fixture.tree();
    let paths = "MODULE.bazel .bazelrc team.rc .gitignore .bazelversion .bazelignore REPO.bazel \
        z.patch defs.bzl p/BUILD p/src/more q ../near ../near/BUILD ../archives/z.tar.gz";
    for path in paths.split_whitespace() {
        let commands = [&["sync"][..], CONVERT];
        let run = || commands.map(|command| unprivileged(&fixture, command));
        for run in while_unreadable(&fixture, path, run) {
            run.exits(2).says("error[io]").says(path.trim_start_matches("../"));
        }
        assert_eq!(fixture.tree(), before, "{path}");
    }
    let query = || unprivileged(&fixture, &["query", "//..."]);
    while_unreadable(&fixture, "q", query).exits(2);
    while_unreadable(&fixture, "ignored", || unprivileged(&fixture, CONVERT)).success();
}

#[test]
fn a_warm_check_tells_an_unreadable_file_from_an_absent_one() {
    let fixture = Fixture::new("-- MODULE.bazel --\n-- BUILD --\n-- ../hidden/rc --\n");
    fixture.write(".bazelrc", "try-import %workspace%/../hidden/absent\n");
    fixture.unbazel(CONVERT).success();
    let check = || unprivileged(&fixture, &["sync", "--check"]);
    while_unreadable(&fixture, "../hidden", check).exits(2);
}

#[test]
fn a_download_or_an_archive_that_does_not_fit_ends_the_run() {
    for size in [4 << 10, 64 << 10] {
        // The archive is between the two sizes, and its member is above both.
        let lines = String::from_iter((0..9000).map(|number| format!("{number:020}\n")));
        let fixture = Fixture::new(&format!("{WORKSPACE}-- @z/large --\n{lines}"));
        let mut command = fixture.command();
        // SAFETY: the child only makes system calls.
        unsafe {
            command.pre_exec(move || {
                libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
                let limit = libc::rlimit { rlim_cur: size, rlim_max: size };
                libc::setrlimit(libc::RLIMIT_FSIZE, &limit);
                Ok(())
            });
        }
        fixture.run(command.args(CONVERT)).exits(2).says("error[io]").says("cannot fetch @zlib");
        assert!(!fixture.path("unbazel.toml").exists());
    }
}
