//! No password, token or path of this machine reaches a committed file or a message.

use std::fs;
use std::process::Command;

use super::server::{Registry, app, assert_passes};
use crate::support::{Fixture, Run, names};

const SECRET: &str = "made-up-secret";
const CONVERT: &[&str] = &["convert", "--to", "cmake", "--keep-going"];

/// Asserts that no output of `run`, and no file but the workspace's own `sources`, has `text`.
#[track_caller]
fn assert_lacks(fixture: &Fixture, run: &Run, text: &str, sources: &[&str]) {
    let shown = text.replace(fixture.scratch().as_str(), "[SCRATCH]");
    assert!(!run.to_string().contains(&shown), "{run}");
    for (path, content) in fixture.tree() {
        assert!(sources.contains(&path.as_str()) || !content.contains(text), "{path}:\n{content}");
    }
}

/// A workspace whose `//:a` needs `@r`, which a function with this body makes.
fn rule(body: &str) -> Fixture {
    Fixture::new(&format!(
        "-- MODULE.bazel --\nuse_repo_rule('//:r.bzl', 'r')(name = 'r')\n\
         -- r.bzl --\ndef _r(ctx):\n    ctx.file('BUILD', 'exports_files([\"x\"])')\n    {}\n\
         r = repository_rule(_r)\n\
         -- BUILD --\nsh_test(name = 'a', srcs = ['a.sh'], data = ['@r//:x'])\n\
         -- a.sh --\n#!/bin/sh\ngrep packed ../+r+r/x\n\
         -- ../private --\n{SECRET}\n\
         -- @packed/x --\npacked\n",
        body.replace('\n', "\n    ")
    ))
}

fn with_login(url: &str) -> String {
    url.replace("://", &format!("://ci:{SECRET}@"))
}

#[test]
fn the_login_of_a_registry_or_of_its_archives_stays_out_of_the_lock() {
    let fixture = app("bazel_dep(name = 'lib', version = '1')", "lib", "lib@1");
    let registry = Registry::new(&fixture, "registry");
    registry.publish("lib@1", ")");
    let mirrors = format!(r#"{{"mirrors": ["{}"]}}"#, with_login(&registry.url));
    registry.write("bazel_registry.json", &mirrors);
    fixture.write(".bazelrc", &format!("common --registry={}\n", with_login(&registry.url)));
    let run = fixture.unbazel(CONVERT).success();
    assert_lacks(&fixture, &run, SECRET, &[".bazelrc"]);
    fs::remove_dir_all(fixture.path(".unbazel/cache")).unwrap();
    fixture.unbazel(&["sync", "--check"]).success();

    // An earlier release wrote the login into the lock. That lock still serves, and is mended.
    let lock = fixture.read("unbazel.lock");
    fixture.write("unbazel.lock", &lock.replace(&registry.url, &with_login(&registry.url)));
    registry.close();
    fixture.unbazel(&["sync"]).success();
    assert_eq!(fixture.read("unbazel.lock"), lock);

    fs::remove_file(fixture.path("unbazel.lock")).unwrap();
    let run = fixture.unbazel(CONVERT).success().says("403");
    assert_lacks(&fixture, &run, SECRET, &[".bazelrc"]);
}

#[test]
fn the_secrets_of_an_address_stay_out_of_the_build_and_of_messages() {
    for (file, more, says) in [
        ("packed.tar.gz", String::new(), "without its secret"),
        ("absent.tar.gz", String::new(), "404"),
        ("packed.tar.gz", format!(", sha256 = '{}'", "0".repeat(64)), "the checksum of"),
    ] {
        let fixture = rule(&format!("ctx.download_and_extract(['URL'], type = 'tar.gz'{more})"));
        let server = Registry::new(&fixture, "server");
        let served = server.folder.join(format!("packed.tar.gz?token={SECRET}"));
        fs::copy(fixture.scratch().join("archives/packed.tar.gz"), served).unwrap();
        fixture.edit("r.bzl", "URL", &format!("{}/{file}?token={SECRET}", with_login(&server.url)));
        let run = fixture.unbazel(CONVERT).success();
        assert!(run.to_string().contains(says), "{run}");
        assert_lacks(&fixture, &run, SECRET, &["r.bzl"]);
    }
}

#[test]
fn an_error_shows_neither_the_secrets_of_its_line_nor_those_of_netrc() {
    let fixture = rule(&format!("fail('{}')", with_login("https://host.invalid")));
    assert_lacks(&fixture, &fixture.unbazel(&CONVERT[..3]).exits(2), SECRET, &["r.bzl"]);

    let fixture = rule("fail('made-up' + '-secret')");
    fixture.write("../.netrc", &format!("machine host.invalid login ci password {SECRET}\n"));
    assert_lacks(&fixture, &fixture.unbazel(CONVERT).success().says("***"), SECRET, &[]);
}

#[test]
fn a_path_of_this_machine_is_a_gap_whose_reason_does_not_name_it() {
    for body in [
        "ctx.file('x', str(ctx.workspace_root.dirname))",
        "ctx.file('BUILD', 'cc_library(name = \"x\", copts = [\"-I%s\"])' % ctx.workspace_root)",
        "ctx.file('paths.bzl', 'HERE = %r' % str(ctx.path('.')))",
        "ctx.read(ctx.workspace_root.get_child('absent'))",
        "fail(ctx.path('.'), ctx.workspace_root.dirname)",
    ] {
        let fixture = rule(body);
        let run = fixture.unbazel(&[CONVERT, &["--strict"]].concat()).exits(3);
        assert_lacks(&fixture, &run, fixture.scratch().as_str(), &[]);
    }
}

#[test]
fn an_archive_in_the_workspace_is_carried_by_the_build() {
    let mut fixture = rule("ctx.download_and_extract('file://%s/in.tgz' % ctx.workspace_root)");
    fs::rename(fixture.scratch().join("archives/packed.tar.gz"), fixture.path("in.tgz")).unwrap();
    let run = fixture.unbazel(&[CONVERT, &["--strict"]].concat()).success();
    assert_lacks(&fixture, &run, fixture.scratch().as_str(), &[]);
    fixture.leave_bazel();
    assert_eq!(fixture.cmake(&[]).passing_tests(), names(["//:a"]));
}

#[test]
fn a_binary_file_of_a_registry_is_carried_by_the_build() {
    let fixture = app("bazel_dep(name = 'lib', version = '1')", "lib", "lib@1");
    let registry = Registry::new(&fixture, "registry");
    let source = b"/* \xff */ const char *lib(void) { return \"lib@1\"; }\n";
    let overlay = format!(r#", "overlay": {{"lib.c": "{}"}}"#, super::server::integrity(source));
    let build = "cc_library(name = 'lib', srcs = ['lib.c'])\n";
    registry.publish_files("lib@1", ")", &[("BUILD", build)], &overlay);
    registry.write("modules/lib/1/overlay/lib.c", "");
    fs::write(registry.folder.join("modules/lib/1/overlay/lib.c"), source).unwrap();
    fixture.write(".bazelrc", "common --registry=file://%workspace%/../registry\n");
    let run = fixture.unbazel(CONVERT).success();
    assert_lacks(&fixture, &run, &format!("{}/", registry.folder), &[]);
    fs::remove_dir_all(&registry.folder).unwrap();
    assert_passes(&fixture);
}

#[test]
fn a_rule_needs_consent_to_read_a_file_of_this_machine_by_any_way() {
    for body in [
        "ctx.file('x', ctx.read(Label('//:link')))",
        "ctx.template('x', Label('//:link'))",
        "ctx.symlink(Label('//:link'), 'x')\nctx.patch(Label('//:add.patch'))",
        "ctx.download('file://%s/../private' % ctx.workspace_root, 'x')",
        "ctx.download('file://PRIVATE', 'copy')\nctx.file('x', ctx.read('copy'))",
    ] {
        let fixture = rule(body);
        let private = fixture.scratch().join("private");
        fixture.write("r.bzl", &fixture.read("r.bzl").replace("PRIVATE", private.as_str()));
        fixture.write("add.patch", "--- x\n+++ x\n@@ -0,0 +1 @@\n+more\n");
        std::os::unix::fs::symlink("../private", fixture.path("link")).unwrap();
        let run = fixture.unbazel(CONVERT).success().says("it would probe the machine");
        assert_lacks(&fixture, &run, SECRET, &["link"]);
    }
}

#[test]
fn a_checkout_runs_none_of_the_hooks_or_filters_that_the_user_has_configured() {
    let fixture = rule("pass");
    let (remote, mark) = (fixture.scratch().join("remote"), fixture.scratch().join("mark"));
    fixture.write("../remote/hooks/post-checkout", &format!("#!/bin/sh\ntouch {mark}\n"));
    fixture.write("../remote/.gitattributes", "x filter=mine\n");
    fixture.write("../remote/BUILD", "exports_files(['x'])\n");
    fixture.write("../remote/x", "text\n");
    for arguments in ["init", "add .", "-c user.name=a -c user.email=a@localhost commit -m one"] {
        let mut git = Command::new("git");
        Run::of(git.env("HOME", &remote).args(arguments.split(' ')).current_dir(&remote)).success();
    }
    let filter = format!("[filter \"mine\"]\nsmudge = touch {mark}\nrequired = true\n");
    fixture.write("../.gitconfig", &format!("[core]\nhooksPath = hooks\n{filter}"));
    let declare = |attributes: &str| {
        let rule = "use_repo_rule('@bazel_tools//tools/build_defs/repo:git.bzl', 'git_repository')";
        fixture.write("MODULE.bazel", &format!("{rule}(name = 'r', {attributes})\n"));
        fixture.unbazel(&["status"])
    };
    assert!(!declare(&format!("remote = '{remote}'")).success().stdout.contains("blocked"));
    declare(&format!("remote = 'ext::touch {mark}'")).success().says("out of reach");
    declare(&format!("remote = '--upload-pack=touch {mark}'")).exits(2);
    declare(&format!("remote = '{remote}', commit = '--upload-pack=touch {mark}'")).exits(2);
    assert!(!mark.exists());
}
