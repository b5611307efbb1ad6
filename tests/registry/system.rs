//! A well-known library comes from its source or from the system, as CMake is configured.

use std::fs;

use super::server::Registry;
use crate::support::{BuildTree, Fixture, Run};

const APP: &str = r#"
-- MODULE.bazel --
module(name = "app")
bazel_dep(name = "zlib", version = "1.3")
-- unbazel.toml --
[map]
"@zlib" = "source"
-- BUILD --
cc_test(name = "test", srcs = ["test.c"], deps = ["@zlib"])
-- test.c --
#include <stdio.h>
#include "zlib.h"
int main(void) { printf("%s header, %s library\n", ZLIB_VERSION, zlibVersion()); }
-- ../prefix/include/zlib.h --
#define ZLIB_VERSION "installed"
#define zlibVersion() ZLIB_VERSION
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
    switched("-DAPP_SYSTEM_ZLIB=ON").says("installed header, installed library");
    switched("-DAPP_SYSTEM_ZLIB=OFF").says("pinned header, pinned library");

    fs::remove_dir_all(fixture.scratch().join("registry.archives")).unwrap();
    output(&fixture.cmake(&[&prefix, "-DAPP_SYSTEM_ZLIB=ON"])).says("installed header");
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
    fixture.edit("unbazel.toml", "[map]", "system_options = false\n[map]");
    registry.convert(&fixture, &[]).success();
    assert!(fixture.tree().values().all(|text| !text.contains("SYSTEM_ZLIB")));
    fixture.edit("unbazel.toml", "system_options = false\n", "");
    fixture.unbazel(&["sync", "--check"]).success();
}

#[test]
fn a_registry_module_is_the_installed_one_unless_its_source_is_asked_for() {
    let (fixture, registry) = unconverted();
    fixture.write("unbazel.toml", "");
    registry.convert(&fixture, &[]).success().says("on the system: ZLIB");
    assert_eq!(registry.requests(), [""; 0]);
}
