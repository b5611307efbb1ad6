//! A checkout cannot make a command run a program, or write outside the workspace.

use std::fs;
use std::os::unix::fs::symlink;

use super::{WORKSPACE, append, converted};
use crate::support::{Fixture, files_below, repository};

/// A converted workspace to which a pull request has added a rule that runs a program.
fn probing() -> Fixture {
    let fixture = converted();
    let rule = format!(
        "def _impl(ctx):\n    ctx.execute(['/bin/sh', '-c', ': >{}/ran'])\n    ctx.file('BUILD')\n    \
         ctx.file('x.bzl', 'X = 1')\nr = repository_rule(_impl)\n",
        fixture.scratch()
    );
    fixture.write("r.bzl", &rule);
    append(&fixture, "MODULE.bazel", "use_repo_rule('//:r.bzl', 'r')(name = 'r')\n");
    fixture.write("BUILD", "load('@r//:x.bzl', 'X')\nfilegroup(name = 'x%d' % X)\n");
    append(&fixture, "unbazel.toml", "'@r' = 'probe'\n");
    fixture
}

#[test]
fn no_command_probes_without_consent() {
    let fixture = probing();
    for command in [
        "convert",
        "sync",
        "sync --check",
        "status",
        "explain //base",
        "flags --to cmake",
        "query //...",
        "snapshot --check",
        "review --accept",
        "report --out ../report.html",
        "translate BUILD --to cmake",
        "verify",
        "eject",
    ] {
        let run = fixture.unbazel(&Vec::from_iter(command.split(' ')));
        run.exits(2).says("'@r' = 'probe'").says("--allow=probe");
        assert!(!fixture.path("../ran").exists(), "{command}");
    }
}

#[test]
fn the_command_line_or_the_environment_consents_to_one_run() {
    for (variable, option, runs) in [
        ("", Some("--allow=probe"), true),
        ("outside-output,probe", None, true),
        ("", None, false),
        ("outside-output", None, false),
        ("probe", Some("--allow=none"), false),
    ] {
        let fixture = probing();
        let run =
            fixture.run(fixture.command().env("UNBAZEL_ALLOW", variable).arg("sync").args(option));
        assert_eq!(fixture.path("../ran").exists(), runs, "{variable} {option:?}: {run}");
        fixture.unbazel(&["sync"]).exits(2).says("needs-consent");
    }
}

#[test]
fn none_takes_back_any_other_consent() {
    let fixture = probing();
    fixture.unbazel(&["sync", "--allow=probe,none"]).exits(2).says("needs-consent");
    assert!(!fixture.scratch().join("ran").exists());
}

#[test]
fn the_hooks_pass_over_consent_in_the_environment() {
    let hooks = fs::read_to_string(repository().join(".pre-commit-hooks.yaml")).unwrap();
    let entries =
        Vec::from_iter(hooks.lines().filter_map(|it| it.trim().strip_prefix("entry: unbazel ")));
    assert_eq!(entries.len(), 2);
    let fixture = probing();
    for entry in entries {
        let run =
            fixture.run(fixture.command().env("UNBAZEL_ALLOW", "probe").args(entry.split(' ')));
        run.exits(2).says("needs-consent");
    }
}

#[test]
fn a_recorded_folder_outside_needs_consent() {
    for folder in
        ["../new", "../empty", "link", "link/below", "../empty/../new", ".git/hooks", "dangling"]
    {
        let fixture = Fixture::new(WORKSPACE);
        fs::create_dir(fixture.path("../empty")).unwrap();
        symlink("../empty", fixture.path("link")).unwrap();
        symlink("../new", fixture.path("dangling")).unwrap();
        fixture.write("unbazel.toml", &format!("version = 1\n[output]\ncmake = '{folder}'\n"));
        let before = files_below(fixture.scratch());
        for command in [
            &["sync", "--force"][..],
            &["convert"],
            &["convert", "--to", "cargo", "--out", "../named"],
        ] {
            fixture.unbazel(command).exits(2);
            assert_eq!(files_below(fixture.scratch()), before, "{folder}");
        }
    }
}

#[test]
fn a_folder_that_the_workspace_made_keeps_working() {
    let fixture = Fixture::new(WORKSPACE);
    fixture.unbazel(&["convert", "--to", "cmake", "--to", "cargo", "--out", "../out"]).success();
    fixture.edit("macros.bzl", "LEVEL=1", "LEVEL=2");
    fixture.unbazel(&["sync"]).success().says("Updated ../out/app/CMakeLists.txt");

    fs::remove_dir_all(fixture.path("../out")).unwrap();
    fixture.unbazel(&["sync"]).exits(2).says("--allow=outside-output");
    fixture.unbazel(&["sync", "--allow=outside-output"]).success();
    fixture.unbazel(&["sync", "--check"]).success();
}

#[test]
fn an_output_without_its_note_needs_consent_to_get_one() {
    let fixture = Fixture::new(WORKSPACE);
    fixture.unbazel(&["convert", "--to", "cmake", "--out", "../out"]).success();
    fs::remove_file(fixture.path("../out/.unbazel-workspace")).unwrap();
    fixture.unbazel(&["sync"]).exits(2).says("needs-consent");
    let allowed = fixture.unbazel(&["sync", "--allow=outside-output"]);
    allowed.success().says("Created ../out/.unbazel-workspace");
    fixture.unbazel(&["sync", "--check"]).success();
}

#[test]
fn a_neighbours_conversion_is_safe_even_with_consent_and_its_manifest() {
    let fixture = converted();
    fixture.tree().iter().for_each(|(path, text)| fixture.write(&format!("../other/{path}"), text));
    fixture.edit("unbazel.toml", "cmake = \".\"", "cmake = \"../other\"");
    fixture.edit(".unbazel/manifest.toml", "folder = \".\"", "folder = \"../other\"");
    let before = fixture.read("../other/CMakeLists.txt");
    fixture.unbazel(&["sync"]).exits(2).says("needs-consent");
    fixture.unbazel(&["convert", "--out", "../other"]).exits(2).says("the conversion in ../other");
    fixture.unbazel(&["eject", "--force"]).success();
    assert_eq!(fixture.read("../other/CMakeLists.txt"), before);
}

#[test]
fn naming_a_folder_is_no_consent_to_where_its_link_leads() {
    let fixture = Fixture::new(WORKSPACE);
    fixture.write("../outside/precious", "precious");
    symlink("../outside", fixture.path("out")).unwrap();
    for command in
        [&["convert", "--to", "cmake", "--out", "out"][..], &["report", "--out", "out/page.html"]]
    {
        fixture.unbazel(command).exits(2).says("out: it is a symbolic link");
    }
    fs::create_dir(fixture.path("man")).unwrap();
    symlink("../../outside/precious", fixture.path("man/unbazel.1")).unwrap();
    fixture.unbazel(&["man", "--out", "man"]).success();
    assert_eq!(files_below(&fixture.path("../outside")), ["precious"]);
    assert_eq!(fixture.read("../outside/precious"), "precious");
}

#[test]
fn a_committed_cache_leads_nowhere() {
    const ARCHIVE: &str = "-- MODULE.bazel --\n\
        use_repo_rule('@bazel_tools//tools/build_defs/repo:http.bzl', 'http_archive')(\
        name = 'dep', url = '<<url dep>>', sha256 = '<<sha256 dep>>')\n\
        -- BUILD --\nalias(name = 'dep', actual = '@dep')\n\
        -- @dep/BUILD --\ncc_library(name = 'dep', visibility = ['//visibility:public'])\n\
        -- @dep/below/file --\n-- ../outside/precious --\n";
    let warm = || {
        let fixture = Fixture::new(ARCHIVE);
        fixture.unbazel(&["convert", "--to", "cmake", "--offline", "--strict"]).success();
        let files = files_below(&fixture.path(".unbazel/cache"));
        let folders = files.iter().flat_map(|file| file.ancestors().skip(1).map(ToOwned::to_owned));
        (Vec::from_iter(std::collections::BTreeSet::from_iter(folders)), fixture)
    };
    for index in 0..warm().0.len() {
        let (folders, fixture) = warm();
        let folder = fixture.path(".unbazel/cache").join(&folders[index]);
        fs::remove_dir_all(&folder).unwrap();
        symlink(fixture.path("../outside"), folder.as_str().trim_end_matches('/')).unwrap();
        for command in [&["convert"][..], &["eject", "--force"]] {
            let run = fixture.unbazel(command);
            assert_eq!(files_below(&fixture.path("../outside")), ["precious"], "{folder}: {run}");
        }
    }
}
