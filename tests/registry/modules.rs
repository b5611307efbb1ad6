//! Which version of a module is chosen, and how its source is made.

use std::fs;
use std::process::Command;

use super::server::{Registry, app, assert_passes, integrity};
use crate::support::{Fixture, Run};

const BOTH: &str =
    "bazel_dep(name = 'lib', version = '1.9')\nbazel_dep(name = 'user', version = '1')";

/// `user` asks for a higher `lib` than [`BOTH`] does, with this compatibility level.
fn registry(fixture: &Fixture, level: u32) -> Registry {
    let registry = Registry::new(fixture, "registry");
    registry.publish("lib@1.9", ")");
    registry.publish("lib@1.10", &format!(", compatibility_level = {level})"));
    registry.publish("lib@1.11", ")");
    let dev = "bazel_dep(name = 'absent', version = '1', dev_dependency = True)";
    registry.publish("user@1", &format!(")\nbazel_dep(name = 'lib', version = '1.10')\n{dev}"));
    registry
}

/// The versions that the lock marks as selected.
fn selected(fixture: &Fixture) -> Vec<String> {
    let lock: toml_edit::DocumentMut = fixture.read("unbazel.lock").parse().unwrap();
    let modules = lock["modules"].as_table().unwrap().iter();
    modules
        .filter(|(_, entry)| entry.get("selected").is_some())
        .map(|(key, _)| key.to_owned())
        .collect()
}

#[test]
fn the_highest_version_that_is_asked_for_is_built() {
    let mut fixture = app(BOTH, "lib", "lib@1.10");
    let registry = registry(&fixture, 0);
    registry.convert(&fixture, &[]).success();
    assert_eq!(selected(&fixture), ["lib@1.10", "user@1"]);
    let sources: Vec<_> =
        registry.requests().into_iter().filter(|path| path.ends_with("source.json")).collect();
    assert_eq!(sources, ["/modules/lib/1.10/source.json"]);
    registry.close();
    fixture.leave_bazel();
    assert_passes(&fixture);
}

#[test]
fn compatibility_levels_must_agree() {
    let fixture = app(BOTH, "lib", "");
    let registry = registry(&fixture, 2);
    fixture.write(".bazelversion", "8.4.0\n");
    let run = registry.convert(&fixture, &[]).exits(2).says("MODULE.bazel:2");
    run.says("user@1 depends on lib@1.10 with compatibility level 2, but app depends on lib@1.9");
    assert!(!fixture.path("unbazel.lock").exists());

    for version in ["8.6.0", "8.x", "9.1.0"] {
        fixture.write(".bazelversion", version);
        registry.convert(&fixture, &[]).success();
    }
    std::fs::remove_file(fixture.path(".bazelversion")).unwrap();
    registry.convert(&fixture, &[]).success();
    fixture.write(".bazelversion", "7.7.1\n");
    registry.convert(&fixture, &[]).exits(2);
    fixture.edit("MODULE.bazel", "'1.9'", "'1.9', max_compatibility_level = 2");
    registry.convert(&fixture, &[]).success();
    assert_eq!(selected(&fixture), ["lib@1.10", "user@1"]);
}

#[test]
fn a_dependency_without_a_name_only_raises_a_module_that_is_there() {
    let lowest = |name| format!("bazel_dep(name = '{name}', version = '1.11', repo_name = None)");
    let fixture = app(&format!("{BOTH}\n{}\n{}", lowest("lib"), lowest("absent")), "lib", "");
    registry(&fixture, 0).convert(&fixture, &[]).success();
    assert_eq!(selected(&fixture), ["lib@1.11", "user@1"]);
}

#[test]
fn single_version_override_pins_and_patches() {
    let pin = "single_version_override(module_name = 'lib', version = '1.9', patches = ['//:lib.patch'], patch_strip = 1)";
    let fixture = app(&format!("{BOTH}\n{pin}"), "lib", "extra@1");
    fixture.write(
        "lib.patch",
        "--- a/lib.c\n+++ b/lib.c\n@@ -1 +1,2 @@\n-const char *lib(void) { return \"lib@1.9\"; }\n\
         +const char *extra(void);\n+const char *lib(void) { return extra(); }\n\
         --- a/BUILD\n+++ b/BUILD\n@@ -1 +1 @@\n\
         -cc_library(name = 'lib', srcs = ['lib.c'], visibility = ['//visibility:public'])\n\
         +cc_library(name = 'lib', srcs = ['lib.c'], deps = ['@more//:extra'], visibility = ['//visibility:public'])\n\
         --- a/MODULE.bazel\n+++ b/MODULE.bazel\n@@ -1 +1,2 @@\n module(name = 'lib', version = '1.9')\n\
         +bazel_dep(name = 'extra', version = '1', repo_name = 'more')\n",
    );
    let registry = registry(&fixture, 2);
    registry.publish("extra@1", ")");
    registry.convert(&fixture, &[]).success();
    assert_eq!(selected(&fixture), ["extra@1", "lib@1.9", "user@1"]);
    assert_passes(&fixture);
}

#[test]
fn multiple_version_override_keeps_versions_side_by_side() {
    let both = "multiple_version_override(module_name = 'lib', versions = ['1.9', '1.10'])";
    let fixture = app(&format!("{BOTH}\n{both}"), "lib", "lib@1.9");
    let registry = registry(&fixture, 2);
    let build = "alias(name = 'user', actual = '@lib', visibility = ['//visibility:public'])\n";
    registry.publish_files(
        "user@1",
        ")\nbazel_dep(name = 'lib', version = '1.10')",
        &[("BUILD", build)],
        "",
    );
    fixture.write("newer.c", &fixture.read("test.c").replace("1.9", "1.10"));
    fixture.edit(
        "BUILD",
        "cc_test",
        "cc_test(name = 'newer', srcs = ['newer.c'], deps = ['@user'])\ncc_test",
    );
    registry.convert(&fixture, &[]).success();
    assert_eq!(fixture.cmake(&[]).passing_tests().len(), 2);

    fixture.edit("MODULE.bazel", "'1.10']", "'1.11']");
    registry.convert(&fixture, &[]).exits(2).says("allows lib@1.11, which no module depends on");
}

#[test]
fn a_yanked_version_needs_permission() {
    let fixture = app(BOTH, "lib", "");
    let registry = registry(&fixture, 0);
    registry.write(
        "modules/lib/metadata.json",
        r#"{"yanked_versions": {"1.9": "old", "1.10": "it leaks"}}"#,
    );
    let run = registry.convert(&fixture, &["--allow_yanked_versions=lib@1.9"]).exits(2);
    run.says("lib@1.10 is selected, and its registry has yanked it: it leaks")
        .says("MODULE.bazel:2");
    registry.convert(&fixture, &["--allow_yanked_versions=lib"]).exits(2).says("NAME@VERSION");

    fixture.write(".bazelrc", "common --allow_yanked_versions=all\n");
    registry.convert(&fixture, &[]).success();
    fixture.write(".bazelrc", "");
    fixture.unbazel(&["sync"]).exits(2).says("it leaks");
    registry.convert(&fixture, &["--allow_yanked_versions=a@1,lib@1.10"]).success();
    fixture.unbazel(&["sync", "--check"]).success();
}

#[test]
fn the_first_registry_that_has_a_version_gives_it() {
    let fixture = app(BOTH, "lib", "");
    let (near, far) = (Registry::new(&fixture, "near"), registry(&fixture, 0));
    near.publish("lib@1.10", ")");
    fixture.write(".bazelrc", "common --registry=file://%workspace%/../near/\n");
    far.convert(&fixture, &[]).success();
    assert!(far.requests().iter().all(|path| !path.contains("1.10")));
    let lock = fixture.read("unbazel.lock");
    assert!(lock.contains("registry = \"file://%workspace%/../near\""), "{lock}");

    let only = format!(
        "single_version_override(module_name = 'lib', registry = '{}')\nbazel_dep",
        far.url
    );
    fixture.edit("MODULE.bazel", "bazel_dep", &only);
    far.convert(&fixture, &[]).success();
    assert!(far.requests().contains(&"/modules/lib/1.10/source.json".to_owned()));
}

#[test]
fn the_central_registry_is_the_default_and_is_asked_only_for_a_source() {
    let fixture = app(&format!("{BOTH}\nbazel_dep(name = 'rules_cc', version = '1')"), "lib", "");
    let registry = registry(&fixture, 0);
    let convert = |pattern: &str| {
        let mut command = fixture.command();
        command.env("UNBAZEL_CENTRAL_REGISTRY", &registry.url);
        fixture.run(command.args(["convert", "--to", "cmake", "--strict", pattern])).success();
    };
    fixture.write("alone/BUILD", "filegroup(name = 'alone')\n");
    convert("//alone");
    assert!(registry.requests().is_empty() && !fixture.path("unbazel.lock").exists());
    convert("//:test");
    assert!(!fixture.read("unbazel.lock").contains(&registry.url));
    fixture.unbazel(&["sync", "--check"]).success();
}

#[test]
fn overlays_patches_and_mirrors_make_the_source() {
    let mut fixture = app("bazel_dep(name = 'lib', version = '1')", "lib", "third");
    let registry = Registry::new(&fixture, "registry");
    let change = |from, to| {
        format!("--- a/sub/word.h\n+++ b/sub/word.h\n@@ -1 +1 @@\n-\"{from}\"\n+\"{to}\"\n")
    };
    let build = "cc_library(name = 'lib', srcs = ['lib.c', 'sub/word.h'], visibility = ['//visibility:public'])\n";
    let files = [
        ("overlay", [("BUILD.bazel", build.to_owned()), ("sub/word.h", "\"first\"\n".to_owned())]),
        (
            "patches",
            [("z.patch", change("first", "second")), ("a.patch", change("second", "third"))],
        ),
    ];
    let mut json = String::from(r#", "patch_strip": "1", "archive_type": "tgz""#);
    for (folder, files) in &files {
        files.iter().for_each(|(name, text)| {
            registry.write(&format!("modules/lib/1/{folder}/{name}"), text)
        });
        let entries =
            files.each_ref().map(|(name, text)| format!("{name:?}: {:?}", integrity(text)));
        json += &format!(", {folder:?}: {{{}}}", entries.join(", "));
    }
    let source = "const char *lib(void) { return\n#include \"sub/word.h\"\n; }\n";
    registry.publish_files("lib@1", ")", &[("lib.c", source)], &json);

    // Only a mirror has the archive.
    let archive = fixture.scratch().join("registry.archives/lib-1.tar.gz");
    let host = registry.url.trim_start_matches("http://");
    fixture.edit(
        "../registry/modules/lib/1/source.json",
        &format!("file://{archive}"),
        &format!("{}/gone", registry.url),
    );
    registry.write("bazel_registry.json", r#"{"mirrors": ["file://MIRROR/"]}"#);
    fixture.edit("../registry/bazel_registry.json", "MIRROR", fixture.scratch().as_str());
    fs::create_dir(fixture.scratch().join(host)).unwrap();
    fs::rename(archive, fixture.scratch().join(host).join("gone")).unwrap();

    registry.convert(&fixture, &[]).success();
    registry.write("modules/lib/1/patches/a.patch", &change("second", "other"));
    registry
        .convert(&fixture, &[])
        .exits(2)
        .says("lib/1/patches/a.patch: it does not have the integrity");
    registry.close();
    fs::remove_dir_all(fixture.path(".unbazel/cache")).unwrap();
    fixture.unbazel(&["sync", "--check"]).success();
    fixture.leave_bazel();
    assert_passes(&fixture);
}

#[test]
fn a_source_can_be_a_commit_or_a_folder() {
    let fixture = app("bazel_dep(name = 'lib', version = '1')", "lib", "checked out");
    let registry = Registry::new(&fixture, "registry");
    registry.publish("lib@1", ")");
    registry.write(
        "trees/lib/BUILD",
        "cc_library(name = 'lib', srcs = ['lib.c'], visibility = ['//visibility:public'])\n",
    );
    registry.write("trees/lib/lib.c", "const char *lib(void) { return \"checked out\"; }\n");
    let tree = registry.folder.join("trees/lib");
    let git = |words: &str| {
        let mut git = Command::new("git");
        git.current_dir(&tree).args(["-c", "user.name=t", "-c", "user.email=t@example.com"]);
        Run::of(git.args(words.split(' '))).success().stdout
    };
    let commit = ["init -q", "add .", "commit -qm first", "rev-parse HEAD"].map(git).concat();
    let source = format!(
        r#"{{"type": "git_repository", "remote": "{tree}", "commit": "{}"}}"#,
        commit.trim()
    );
    registry.write("modules/lib/1/source.json", &source);
    registry.convert(&fixture, &[]).success();
    assert_passes(&fixture);

    registry.write("bazel_registry.json", r#"{"module_base_path": "trees"}"#);
    registry.write("modules/lib/1/source.json", r#"{"type": "local_path", "path": "lib"}"#);
    registry.convert(&fixture, &[]).exits(2).says("needs a file:// registry");
    let folder = format!("--registry=file://{}", registry.folder);
    fixture.unbazel(&["convert", "--strict", &folder]).success();
    assert!(fixture.tree().values().all(|text| !text.contains(fixture.scratch().as_str())));
    assert_passes(&fixture);
}

#[test]
fn modules_in_archives_and_registries_see_each_other() {
    let fixture = Fixture::new(
        r#"
-- MODULE.bazel --
bazel_dep(name = "maker", version = "1")
bazel_dep(name = "pinned")
archive_override(module_name = "pinned", urls = ["<<url pinned>>"], sha256 = "<<sha256 pinned>>")
use_repo(use_extension("@maker//:names.bzl", "names"), "names")
-- BUILD --
load("@names//:all.bzl", "ALL")
fail(ALL) if ALL != ["app", "pinned", "tagger@2"] else filegroup(name = "fine")
-- @pinned/MODULE.bazel --
module(name = "pinned")
bazel_dep(name = "maker", version = "1")
bazel_dep(name = "tagger", version = "2")
use_extension("@maker//:names.bzl", "names")
"#,
    );
    let extension = "listing = repository_rule(lambda ctx: [ctx.file('BUILD'), ctx.file('all.bzl', ctx.attr.text)][0], attrs = {'text': attr.string()})\n\
        def _names(ctx):\n    listing(name = 'names', text = 'ALL = %r' % [(m.name or 'app') + (m.version and '@' + m.version) for m in ctx.modules])\n\
        names = module_extension(_names)\n";
    let registry = Registry::new(&fixture, "registry");
    registry.publish_files("maker@1", ")", &[("BUILD", ""), ("names.bzl", extension)], "");
    registry.publish(
        "tagger@2",
        ")\nbazel_dep(name = 'maker', version = '1')\nuse_extension('@maker//:names.bzl', 'names')",
    );
    registry.convert(&fixture, &[]).success();
    fixture.unbazel(&["sync", "--check"]).success();
}

#[test]
fn faults_in_a_registry_name_their_file() {
    let source = "modules/lib/1/source.json";
    for (path, text, message) in [
        (
            "modules/lib/1/MODULE.bazel",
            "module(name = 'lib', version = '2')",
            "lib/1/MODULE.bazel declares the module lib@2",
        ),
        ("modules/lib/1/MODULE.bazel", "\nmodule(", "lib/1/MODULE.bazel:2"),
        (
            "modules/lib/1/MODULE.bazel",
            "module(name = 'lib', version = '1')\nbazel_dep(name = 'a', version = '1')",
            "lib@1 depends on a@1, which is not in http://127.0.0.1",
        ),
        (
            "modules/lib/1/MODULE.bazel",
            "module(name = 'lib', version = '1')\nbazel_dep(name = 'a', version = '../1')",
            "'../1' is not a version",
        ),
        (
            source,
            "{\n\"url\": 1}",
            "source.json: invalid type: integer `1`, expected a string at line 2",
        ),
        (source, r#"{"url": "file:///a.zip"}"#, "'integrity' must be given"),
        (source, r#"{"type": "ftp"}"#, "unknown variant `ftp`"),
        (
            source,
            r#"{"url": "file:///a.zip", "integrity": "x", "overlay": {"../a": "x"}}"#,
            "'../a' leads outside",
        ),
        ("bazel_registry.json", "[1]", "bazel_registry.json: invalid type"),
    ] {
        let fixture = app("bazel_dep(name = 'lib', version = '1')", "lib", "");
        let registry = Registry::new(&fixture, "registry");
        registry.publish("lib@1", ")");
        registry.write(path, text);
        fixture.edit("BUILD", "cc_test", "alias(name = 'other', actual = '@lib')\ncc_test");
        let before = fixture.tree();
        let run = registry.convert(&fixture, &[]).exits(2).says(message);
        assert_eq!(run.stderr.matches("error[").count(), 1, "{run}");
        assert_eq!(fixture.tree(), before);
    }
}
