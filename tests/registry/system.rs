//! A well-known library comes from its source or from the system, as CMake is configured.

use std::fs;

use super::server::{Registry, assert_passes};
use crate::support::{BuildTree, Fixture, Run};

const APP: &str = r#"
-- MODULE.bazel --
module(name = "app")
bazel_dep(name = "zlib", version = "1.3")
-- BUILD --
cc_test(name = "test", srcs = ["test.c"], deps = ["@zlib"])
-- test.c --
#include <stdio.h>
#include "zlib.h"
int main(void) { printf("%s header, %s library\n", ZLIB_VERSION, zlibVersion()); }
-- ../prefix/include/zlib.h --
#define ZLIB_VERSION "1.3.1"
#define zlibVersion() "installed"
-- ../prefix/lib/libz.a --
!<arch>
"#;

const BUILD: &str = r#"
package(default_visibility = ["//visibility:public"])
cc_library(name = "zlib", srcs = ["zlib.c"], hdrs = ["zlib.h"], deps = [":inner"], includes = ["."])
genrule(name = "word", srcs = ["word.txt"], outs = ["word.h"], cmd = "cp $< $@")
cc_library(name = "inner", hdrs = ["word.h"])
"#;

fn unconverted() -> (Fixture, Registry) {
    let fixture = Fixture::new(APP);
    let registry = Registry::new(&fixture, "registry");
    let files = [
        ("BUILD", BUILD),
        ("word.txt", "#define WORD \"pinned\"\n"),
        ("zlib.h", "#define ZLIB_VERSION \"pinned\"\nconst char *zlibVersion(void);\n"),
        ("zlib.c", "#include \"word.h\"\nconst char *zlibVersion(void) { return WORD; }\n"),
    ];
    registry.publish_files("zlib@1.3", ")", &files, "");
    (fixture, registry)
}

fn output(tree: &BuildTree) -> Run {
    tree.build(&[]).success();
    tree.ctest(&["--verbose"]).success()
}

#[test]
fn an_option_chooses_between_the_source_and_the_system() {
    let (fixture, registry) = unconverted();
    registry.convert(&fixture, &[]).success();
    fixture.unbazel(&["sync", "--check"]).success();
    let prefix = format!("-DCMAKE_PREFIX_PATH={}", fixture.scratch().join("prefix"));
    let tree = fixture.cmake(&[&prefix]);
    output(&tree).says("pinned header, pinned library");

    let switched = |option| {
        let (tree, run) = BuildTree::configure(fixture.root(), tree.folder.clone(), &[option]);
        run.success();
        output(&tree)
    };
    switched("-DAPP_SYSTEM_ZLIB=ON").says("1.3.1 header, installed library");
    switched("-DAPP_SYSTEM_ZLIB=OFF").says("pinned header, pinned library");

    fs::remove_dir_all(fixture.scratch().join("registry.archives")).unwrap();
    output(&fixture.cmake(&[&prefix, "-DAPP_SYSTEM_ZLIB=ON"])).says("1.3.1 header");
}

#[test]
fn a_use_that_the_installed_library_cannot_serve_leaves_no_option() {
    for (old, new) in [
        (r#""@zlib""#, r#""@zlib", "@zlib//:inner""#),
        (r#""test.c""#, r#""test.c", "@zlib//:zlib.h""#),
    ] {
        let (fixture, registry) = unconverted();
        fixture.edit("BUILD", old, new);
        registry.convert(&fixture, &[]).success();
        assert!(fixture.tree().values().all(|text| !text.contains("SYSTEM_ZLIB")));
    }
}

#[test]
fn sync_adds_no_option_to_a_conversion_that_has_none() {
    let (fixture, registry) = unconverted();
    fixture.write("unbazel.toml", "system_options = false\n");
    registry.convert(&fixture, &[]).success();
    assert!(fixture.tree().values().all(|text| !text.contains("SYSTEM_ZLIB")));
    fixture.edit("unbazel.toml", "system_options = false\n", "");
    fixture.unbazel(&["sync", "--check"]).success();
}

#[test]
fn an_installed_library_that_is_older_than_the_pinned_one_is_refused() {
    let (fixture, registry) = unconverted();
    registry.convert(&fixture, &[]).success();
    fixture.edit("../prefix/include/zlib.h", "1.3.1", "1.2.11");
    let prefix = format!("-DCMAKE_PREFIX_PATH={}", fixture.scratch().join("prefix"));
    let all = "-DAPP_USE_SYSTEM_LIBRARIES=ON";
    fixture.try_cmake(".", &[&prefix, all]).1.exits(1).says("version 1.2.11, and app pins 1.3.");
    output(&fixture.cmake(&[&prefix, all, "-DAPP_CHECK_VERSIONS=OFF"])).says("1.2.11 header");
}

#[test]
fn only_convert_chooses_the_source_and_only_where_nobody_has_chosen() {
    let (fixture, registry) = unconverted();
    let converted = registry.convert(&fixture, &[]).success();
    converted.says("@zlib is converted from the source that the workspace pins");
    fixture.edit("unbazel.toml", "\"@zlib\" = \"source\"\n", "");
    fixture.unbazel(&["sync"]).success();
    assert!(fixture.tree().values().all(|text| !text.contains("SYSTEM_ZLIB")));

    let (fixture, registry) = unconverted();
    fixture.write("unbazel.toml", "[map]\n'@zlib' = 'substitute'\n");
    registry.convert(&fixture, &[]).success().says("on the system: ZLIB");
    assert!(registry.requests().iter().all(|path| !path.ends_with("source.json")));
}

#[test]
fn a_source_that_is_out_of_reach_or_has_a_gap_leaves_the_installed_library() {
    let unsupported = "java_library(name = 'j')\n\
        cc_library(name = 'zlib', data = [':j'], visibility = ['//visibility:public'])\n";
    for build in [None, Some(unsupported), Some("cc_library(")] {
        let (fixture, registry) = unconverted();
        match build {
            Some(text) => registry.publish_files("zlib@1.3", ")", &[("BUILD", text)], ""),
            None => registry.close(),
        }
        registry.convert(&fixture, &[]).success().says("on the system: ZLIB");
        assert!(!fixture.read("unbazel.toml").contains("\n\"@zlib\""));
        fixture.unbazel(&["sync", "--check"]).success();
    }
}

#[test]
fn the_installed_library_is_not_looked_for_however_many_conditions_lead_to_the_source() {
    let (fixture, registry) = unconverted();
    let user = |n| {
        format!(
            "config_setting(name = 'on{n}', define_values = {{'on{n}': '1'}})\n\
             cc_library(name = 'user{n}', deps = select({{':on{n}': ['@zlib'], '//conditions:default': []}}))\n"
        )
    };
    fixture.write("BUILD", &String::from_iter((0..12).map(user)));
    fixture.edit("../prefix/include/zlib.h", "1.3.1", "1.2.0");
    registry.convert(&fixture, &[]).success();
    let prefix = format!("-DCMAKE_PREFIX_PATH={}", fixture.scratch().join("prefix"));
    let arguments = [&*prefix, "-DAPP_DEFINE_ON3=1", "-DAPP_SYSTEM_ZLIB=ON"];
    fixture.try_cmake(".", &arguments[..2]).1.success();
    fixture.try_cmake(".", &arguments).1.exits(1).says("1.2.0");
}

#[test]
fn a_gap_on_another_platform_keeps_a_source_out_only_under_strict() {
    let build = "java_library(name = 'j')\n\
        cc_library(name = 'zlib', visibility = ['//visibility:public'], data = select({\n\
        '@platforms//os:fuchsia': [':j'], '//conditions:default': []}))\n";
    for is_strict in [true, false] {
        let (fixture, registry) = unconverted();
        registry.publish_files("zlib@1.3", ")", &[("BUILD", build)], "");
        let convert = ["convert", "--to", "cmake", "--registry", &registry.url, "--strict"];
        fixture.unbazel(&convert[..5 + usize::from(is_strict)]).success();
        assert_eq!(fixture.read("unbazel.toml").contains("\n\"@zlib\" = \"source\""), !is_strict);
    }
}

#[test]
fn a_library_that_an_installed_one_links_is_not_built_a_second_time() {
    let (fixture, registry) = unconverted();
    fixture.edit(
        "MODULE.bazel",
        "bazel_dep",
        "bazel_dep(name = 'libpng', version = '1.6')\nbazel_dep",
    );
    fixture.edit("BUILD", "\"@zlib\"", "\"@zlib\", \"@libpng\"");
    fixture.write("unbazel.toml", "[map]\n'@libpng' = 'substitute'\n");
    registry.publish("libpng@1.6", ")");
    registry.convert(&fixture, &[]).success().says("ZLIB");
    assert!(!fixture.read("unbazel.toml").contains("\n\"@zlib\""));
}

/// A release of GoogleTest in miniature. Only its own CMake defines `OWN_BUILD`.
const GOOGLETEST: [(&str, &str); 3] = [
    (
        "BUILD",
        "cc_library(name = 'gtest_main', srcs = ['main.c'], visibility = ['//visibility:public'])\n\
         cc_library(name = 'extra', visibility = ['//visibility:public'])\n",
    ),
    ("main.c", "int main(void) { return !OWN_BUILD; }\n"),
    (
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.10)\nproject(googletest C)\noption(INSTALL_GTEST \"\" ON)\n\
         add_library(gmock_main main.c)\n\
         foreach(name gmock_main gmock gtest)\nadd_library(GTest::${name} ALIAS gmock_main)\nendforeach()\n\
         target_compile_definitions(gmock_main PRIVATE OWN_BUILD=$<NOT:$<BOOL:${INSTALL_GTEST}>>)\n",
    ),
];

#[test]
fn a_subproject_is_built_by_its_own_cmake_from_the_pinned_archive() {
    let fixture = Fixture::new(
        "-- MODULE.bazel --\nmodule(name = 'app')\nbazel_dep(name = 'googletest', version = '1.15.2')\n\
         -- unbazel.toml --\n[cmake]\nsubprojects = ['googletest']\n-- test.c --\nint test;\n\
         -- BUILD --\ncc_test(name = 'test', srcs = ['test.c'], deps = ['@googletest//:gtest_main'])\n",
    );
    let registry = Registry::new(&fixture, "registry");
    registry.publish_files("googletest@1.15.2", ")", &GOOGLETEST, "");
    registry.convert(&fixture, &[]).success();
    let text = fixture.read("unbazel-cmake/subprojects.cmake");
    assert!(text.contains("FetchContent_Declare(googletest") && text.contains("URL_HASH SHA256="));
    assert!(!fixture.path("unbazel-cmake/external").exists());
    assert_passes(&fixture);

    fixture.edit("BUILD", "deps = [", "deps = ['@googletest//:extra', ");
    let run = fixture.unbazel(&["sync"]).success();
    run.says(
        "@googletest is no subproject: the project uses a part of it that its own build lacks",
    );
    assert!(fixture.path("unbazel-cmake/external/googletest").exists());
}

#[test]
fn the_flag_distdir_becomes_the_option_for_folders_of_archives() {
    let (fixture, registry) = unconverted();
    registry.convert(&fixture, &[]).success();
    assert_eq!(fixture.flags("cmake", &["--distdir=/a", "--distdir=b"]), ["-DAPP_DISTDIR=/a;b"]);
}
