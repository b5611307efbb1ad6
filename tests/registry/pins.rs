//! A patch or a fork that the workspace asks for is used, or is a gap of the project.

use std::fs;

use super::server::{Registry, app, assert_passes};
use crate::support::Fixture;

const STRICT: &[&str] = &["convert", "--to", "cmake", "--offline", "--strict"];
const GAPS: &str = "unbazel-gaps-cmake.txt";
const HTTP: &str =
    "http_archive = use_repo_rule('@bazel_tools//tools/build_defs/repo:http.bzl', 'http_archive')";
const LOAD_HTTP: &str = "load('@bazel_tools//tools/build_defs/repo:http.bzl', 'http_archive')";
const SKYLIB_DEP: &str = "bazel_dep(name = 'bazel_skylib', version = '1')";
const SKYLIB_RELEASE: &str = "'https://github.com/bazelbuild/bazel-skylib/archive/1.zip'";

/// A workspace that uses skylib and zlib, with a fork of skylib in a folder and in an archive.
fn declaring(file: &str, text: &str) -> Fixture {
    Fixture::new(&format!(
        "-- {file} --\n{text}\n\
         -- BUILD --\nload('@bazel_skylib//lib:paths.bzl', 'paths')\n\
         cc_library(name = 'a', defines = ['P=' + paths.join('a', 'b')])\n\
         -- fix.patch --\n--- lib/paths.bzl\n+++ lib/paths.bzl\n@@ -1 +1 @@\n\
         -paths = struct(join = lambda a, b: 'FORKED')\n\
         +paths = struct(join = lambda a, b: 'PATCHED')\n\
         -- own.bzl --\n{LOAD_HTTP}\n\
         def _fetch(ctx):\n    ctx.download_and_extract(ctx.attr.url)\n    \
         [ctx.patch(it) for it in ctx.attr.changes]\n\
         fetch = repository_rule(_fetch, attrs = {{'url': attr.string(), 'changes': attr.label_list()}})\n\
         deps = module_extension(lambda ctx: http_archive(name = 'bazel_skylib', url = '<<url sky>>'))\n\
         -- ../sky/MODULE.bazel --\nmodule(name = 'bazel_skylib')\n\
         -- ../sky/lib/BUILD --\n\
         -- ../sky/lib/paths.bzl --\npaths = struct(join = lambda a, b: 'FORKED')\n\
         -- @sky/MODULE.bazel --\nmodule(name = 'bazel_skylib')\n\
         -- @sky/lib/BUILD --\n\
         -- @sky/lib/paths.bzl --\npaths = struct(join = lambda a, b: 'FORKED')\n"
    ))
}

fn module(text: &str) -> Fixture {
    declaring("MODULE.bazel", &format!("module(name = 'app')\n{HTTP}\n{text}"))
}

fn workspace(text: &str) -> Fixture {
    declaring("WORKSPACE", &format!("{LOAD_HTTP}\nload('//:own.bzl', 'fetch')\n{text}"))
}

fn overriding(function: &str, arguments: &str) -> Fixture {
    module(&format!("{SKYLIB_DEP}\n{function}(module_name = 'bazel_skylib', {arguments})"))
}

fn with_rc(fixture: Fixture, flag: &str) -> Fixture {
    fixture.write(".bazelrc", &format!("common {flag}\n"));
    fixture
}

fn with_zlib(fixture: Fixture) -> Fixture {
    fixture.write("BUILD", "cc_library(name = 'a', deps = ['@zlib'])\n");
    fixture
}

#[track_caller]
fn assert_converts_with(fixture: &Fixture, text: &str) {
    fixture.unbazel(STRICT).success();
    let has_text = |(path, it): (&String, &String)| path.contains("CMake") && it.contains(text);
    assert!(fixture.tree().iter().any(has_text), "{text}: {}", fixture.read("CMakeLists.txt"));
}

/// Asserts that the project has a gap which blocks nothing, and that its one line accepts it.
#[track_caller]
fn assert_is_project_gap(fixture: &Fixture, repo: &str, text: &str) {
    let line = format!("\"@{repo}\" = \"substitute\"");
    fixture.unbazel(STRICT).exits(3).says(&line);
    assert!(!fixture.read(GAPS).contains("//:a"), "{}", fixture.read(GAPS));
    fixture.unbazel(&["sync", "--check"]).success();
    fixture.edit("unbazel.toml", "\n[map]\n", &format!("\n[map]\n{line}\n"));
    assert_converts_with(fixture, text);
}

#[test]
fn a_fork_of_a_rule_set_is_used() {
    for fixture in [
        overriding("local_path_override", "path = '../sky'"),
        overriding("archive_override", "urls = ['<<url sky>>']"),
        with_rc(module(SKYLIB_DEP), "--override_module=bazel_skylib=%workspace%/../sky"),
        with_rc(module(SKYLIB_DEP), "--override_repository=bazel_skylib+=%workspace%/../sky"),
        module("http_archive(name = 'bazel_skylib', url = '<<url sky>>')"),
        module("use_repo(use_extension('//:own.bzl', 'deps'), 'bazel_skylib')"),
        workspace("local_repository(name = 'bazel_skylib', path = '../sky')"),
        workspace("local_repository(name = 'io_bazel_skylib', path = '../sky')"),
        workspace("fetch(name = 'bazel_skylib', url = '<<url sky>>')"),
    ] {
        assert_converts_with(&fixture, "P=FORKED");
    }
}

#[test]
fn the_prelude_can_be_chosen_over_a_fork() {
    let fixture = overriding("local_path_override", "path = '../sky'");
    fixture.write("unbazel.toml", "[map]\n'@bazel_skylib' = 'substitute'\n");
    assert_converts_with(&fixture, "P=a/b");
}

#[test]
fn a_patch_of_a_rule_set_is_used() {
    let archive = "name = 'bazel_skylib', url = '<<url sky>>', patches = ['//:fix.patch']";
    assert_converts_with(&workspace(&format!("http_archive({archive})")), "P=PATCHED");

    let fixture = overriding("single_version_override", "patches = ['//:fix.patch']");
    let registry = Registry::new(&fixture, "registry");
    let paths = fixture.read("../sky/lib/paths.bzl");
    let files = [("lib/BUILD", ""), ("lib/paths.bzl", paths.as_str())];
    registry.publish_files("bazel_skylib@1", ")", &files, "");
    registry.convert(&fixture, &[]).success();
    assert_converts_with(&fixture, "P=PATCHED");
}

#[test]
fn a_rule_set_that_is_merely_pinned_keeps_its_prelude() {
    for fixture in [
        overriding("single_version_override", "version = '2', patches = [], patch_strip = 1"),
        overriding("archive_override", &format!("urls = [{SKYLIB_RELEASE}]")),
        overriding("git_override", "remote = 'git@github.com:bazelbuild/bazel-skylib', tag = '1'"),
        workspace(&format!("fetch(name = 'bazel_skylib', url = {SKYLIB_RELEASE})")),
        workspace("http_archive(name = 'bazel_skylib', url = 'https://mirror.invalid/sky.zip')"),
    ] {
        assert_converts_with(&fixture, "P=a/b");
    }
}

#[test]
fn a_changed_rule_set_that_is_out_of_reach_is_a_gap_of_the_project() {
    let fork = "'https://github.com/acme/bazel-skylib/archive/1.zip'";
    let patched = format!("name = 'bazel_skylib', url = {SKYLIB_RELEASE}");
    for fixture in [
        overriding("single_version_override", "patches = ['//:fix.patch']"),
        overriding("single_version_override", "patch_cmds = ['true']"),
        overriding("single_version_override", "registry = 'https://registry.invalid'"),
        overriding("archive_override", "urls = ['https://mirror.invalid/sky.zip']"),
        overriding("git_override", "remote = 'https://git.invalid/sky', commit = 'abc'"),
        workspace(&format!("http_archive(name = 'bazel_skylib', url = {fork})")),
        workspace(&format!("http_archive({patched}, patch_cmds = ['true'])")),
        workspace(&format!("fetch({patched}, changes = ['//:fix.patch'])")),
    ] {
        assert_is_project_gap(&fixture, "bazel_skylib", "P=a/b");
    }
}

#[test]
fn a_change_to_a_rule_set_that_analysis_rests_on_is_a_gap_of_the_project() {
    let fixture = module(
        "bazel_dep(name = 'platforms')\nlocal_path_override(module_name = 'platforms', path = 'p')",
    );
    fixture.write("p/MODULE.bazel", "module(name = 'platforms')\n");
    let linux = "select({'@platforms//os:linux': ['ON_LINUX'], '//conditions:default': []})";
    fixture.write("BUILD", &format!("cc_library(name = 'a', defines = {linux})\n"));
    assert_is_project_gap(&fixture, "platforms", "ON_LINUX");
}

#[test]
fn a_patch_of_rules_that_need_no_load_is_a_gap_of_the_project() {
    let fixture = module(
        "bazel_dep(name = 'rules_cc', version = '1')\n\
         single_version_override(module_name = 'rules_cc', patches = ['//:fix.patch'])",
    );
    assert_is_project_gap(&fixture, "rules_cc", "P=a/b");
}

#[test]
fn a_patched_library_of_a_registry_is_built_from_its_source() {
    let module = "bazel_dep(name = 'zlib', version = '1')\n\
        single_version_override(module_name = 'zlib', patches = ['//:fix.patch'])";
    let fixture = app(module, "zlib", "patched");
    let line = |text| format!("const char *zlib(void) {{ return \"{text}\"; }}\n");
    let patch =
        format!("--- lib.c\n+++ lib.c\n@@ -1 +1 @@\n-{}+{}", line("zlib@1"), line("patched"));
    fixture.write("fix.patch", &patch);
    let registry = Registry::new(&fixture, "registry");
    registry.publish("zlib@1", ")");
    registry.convert(&fixture, &[]).success();
    assert_passes(&fixture);
}

#[test]
fn the_installed_library_in_place_of_a_changed_one_is_a_gap_of_the_project() {
    let overridden = |function: &str, arguments: &str| {
        let dependency = "bazel_dep(name = 'zlib', version = '1')";
        module(&format!("{dependency}\n{function}(module_name = 'zlib', {arguments})"))
    };
    let release = "name = 'zlib', url = 'https://zlib.invalid/zlib.zip'";
    for fixture in [
        overridden("single_version_override", "patches = ['//:fix.patch']"),
        overridden("archive_override", "urls = ['https://zlib.invalid/zlib.zip']"),
        overridden("git_override", "remote = 'https://github.com/acme/zlib', commit = 'abc'"),
        workspace(&format!("http_archive({release}, patches = ['//:fix.patch'])")),
        workspace(&format!("fetch({release}, changes = ['//:fix.patch'])")),
        workspace("http_archive(name = 'zlib', url = 'https://github.com/acme/zlib/1.zip')"),
        workspace("http_archive(name = 'zlib', url = '<<url sky>>', patch_cmds = ['true'])"),
        workspace(
            "load('@bazel_tools//tools/build_defs/repo:git.bzl', 'git_repository')\n\
             git_repository(name = 'zlib', remote = 'https://git.invalid/forks/zlib', branch = 'ours')",
        ),
        workspace("local_repository(name = 'zlib', path = '/absent/zlib')"),
    ] {
        assert_is_project_gap(&with_zlib(fixture), "zlib", "ZLIB::ZLIB");
    }
}

#[test]
fn the_installed_library_stands_in_for_a_release_that_is_out_of_reach() {
    for url in ["https://zlib.invalid/zlib.zip", "https://github.com/madler/zlib/1.zip"] {
        let archive =
            format!("http_archive(name = 'zlib', url = '{url}', build_file_content = '#')");
        assert_converts_with(&with_zlib(workspace(&archive)), "ZLIB::ZLIB");
    }
}

#[test]
fn a_recorded_archive_that_is_out_of_reach_stops_a_run_that_keeps_going() {
    let fixture = Fixture::new(&format!(
        "-- MODULE.bazel --\n{HTTP}\n\
         http_archive(name = 'zlib', url = '<<url z>>', sha256 = '<<sha256 z>>')\n\
         -- BUILD --\ncc_library(name = 'a', deps = ['@zlib'])\n\
         -- @z/BUILD --\ncc_library(name = 'zlib', defines = ['PINNED'])\n"
    ));
    fixture.unbazel(&[STRICT, &["--keep-going"]].concat()).success();
    // A run that does not need the archive leaves it on record.
    fixture.edit("BUILD", "['@zlib']", "[]");
    fixture.unbazel(&["sync"]).success();
    fixture.edit("BUILD", "[]", "['@zlib']");
    fs::remove_dir_all(fixture.scratch().join("archives")).unwrap();
    fs::remove_dir_all(fixture.path(".unbazel/cache")).unwrap();
    let before = fixture.tree();
    fixture.unbazel(&["sync"]).exits(2).says("cannot fetch @zlib").says("MODULE.bazel:2");
    assert_eq!(fixture.tree(), before);
}

#[test]
fn the_label_of_an_installed_library_can_be_excluded() {
    let fixture = with_zlib(module("bazel_dep(name = 'zlib', version = '1')"));
    fixture.write("unbazel.toml", "[map]\n'@zlib//:zlib' = 'exclude'\n");
    let run = fixture.unbazel(STRICT).success().says("excluded on purpose");
    assert!(!run.stderr.contains("unused-mapping"), "{run}");
}

#[test]
fn the_rules_of_a_fork_of_protobuf_are_a_gap_of_the_project() {
    let fixture = module(
        "bazel_dep(name = 'protobuf')\nlocal_path_override(module_name = 'protobuf', path = '../p')",
    );
    fixture.write("../p/MODULE.bazel", "module(name = 'protobuf')\n");
    fixture.write("../p/BUILD", "cc_library(name = 'protobuf', defines = ['FORKED'])\n");
    fixture.write("../p/bazel/proto_library.bzl", "proto_library = native.filegroup\n");
    let load = "load('@protobuf//bazel:proto_library.bzl', 'proto_library')";
    fixture.write("BUILD", &format!("{load}\ncc_library(name = 'a', deps = ['@protobuf'])\n"));
    fixture.unbazel(STRICT).exits(3).says("prelude is used for @protobuf//bazel:proto_library.bzl");
    fixture.edit("unbazel.toml", "\n[map]\n", "\n[map]\n'@protobuf' = 'substitute'\n");
    fixture.unbazel(STRICT).success();
}

#[test]
fn a_fork_of_the_rules_for_a_language_is_used_and_names_the_other_choice() {
    let fixture = workspace("local_repository(name = 'rules_cc', path = '../cc')");
    fixture.write("../cc/BUILD", "");
    let rule = "def cc_library(name):\n    native.cc_library(name = name, defines = ['FORKED'])\n";
    fixture.write("../cc/defs.bzl", rule);
    fixture.write("BUILD", "load('@rules_cc//:defs.bzl', 'cc_library')\ncc_library(name = 'a')\n");
    assert_converts_with(&fixture, "FORKED");
    fixture.unbazel(STRICT).success().says("\"@rules_cc\" = \"substitute\"");
}
