//! The macros and linker options of an installed library reach its users as Bazel passes them on.

use std::process::Command;

use super::installing::install;
use super::{converted, run};
use crate::support::{Fixture, Run};

const WORKSPACE: &str = r##"
-- MODULE.bazel --
module(name = "acme")
-- BUILD --
package(default_visibility = ["//visibility:public"])

config_setting(name = "opt", values = {"compilation_mode": "opt"})

cc_library(
    name = "acme",
    srcs = ["acme.c"],
    defines = [
        "'HASH=\"#x y\"'",
        "'DOLLARS=\"$$y $${z} $$<w>\"'",
        "'SLASH=\"a\\\\b#\"'",
        "'SEMICOLON=\"a;b\"'",
        "'TWICE(x)=2 * x'",
    ] + select({":opt": [], "//conditions:default": ["'MODE=\"# fast\"'"]}),
    linkopts = [
        "-Xlinker --wrap=heat -Xlinker --wrap=light",
        "-u first -u second",
        "-z now -z relro",
        "-Wl,--whole-archive -lthird -Wl,--no-whole-archive",
        "-Wl,-rpath,$$ORIGIN/plugins",
    ],
    deps = [":low"],
)

cc_library(
    name = "low",
    srcs = ["first.c", "second.c"],
    linkopts = ["-Wl,--whole-archive", "-lfourth", "-Wl,--no-whole-archive", "-Xlinker", "-rpath=/a,b"],
    linkstatic = True,
)
-- acme.c --
int __wrap_heat(void) { return 1; }
int __wrap_light(void) { return 2; }
-- first.c --
extern int started;
int first;
__attribute__((constructor)) static void start(void) { started += 1; }
-- second.c --
extern int started;
int second;
__attribute__((constructor)) static void start(void) { started += 10; }
-- user/plugin.c --
extern int started;
__attribute__((constructor)) static void start(void) { started += STEP; }
-- user/user.c --
#include <stdio.h>
int started, heat(void), light(void);
int main(void) {
  printf("%s|%s|%s|%s|%s|%d|%d|%d", HASH, DOLLARS, SLASH, SEMICOLON, MODE, TWICE(3), heat() + light(), started);
}
-- user/CMakeLists.txt --
cmake_minimum_required(VERSION 3.24)
project(user C)
find_package(acme REQUIRED)
find_package(acme REQUIRED)
add_executable(user user.c)
target_link_options(user PRIVATE -L${PROJECT_SOURCE_DIR})
target_link_libraries(user PRIVATE acme::acme)
"##;

/// Installs the project from a build with `generator`, and makes the two archives that its options name.
fn installed(generator: &str) -> (Fixture, String) {
    let fixture = converted(WORKSPACE);
    let (prefix, _) = install(&fixture, &["-G", generator]);
    for (name, step) in [("third", 100), ("fourth", 1000)] {
        let script = format!("cc -c -DSTEP={step} plugin.c && ar rc lib{name}.a plugin.o");
        in_user(&fixture, &prefix, &script);
    }
    (fixture, prefix)
}

fn in_user(fixture: &Fixture, prefix: &str, script: &str) {
    let mut shell = Command::new("sh");
    shell.args(["-c", script]).current_dir(fixture.path("user"));
    Run::of(shell.env("PKG_CONFIG_PATH", format!("{prefix}/lib/pkgconfig"))).success();
}

#[track_caller]
fn has_all_options(program: &str) {
    assert_eq!(run(program, &[]).success().stdout, r"#x y|$y ${z} $<w>|a\b#|a;b|# fast|6|3|1111");
    let entries = run("readelf", &["-d", program]).success().says("NOW").stdout;
    // Another project orders the options of different libraries in its own way.
    let folders = Vec::from_iter(entries.split(['[', ':', ']']));
    assert!(folders.contains(&"$ORIGIN/plugins") && folders.contains(&"/a,b"), "{entries}");
}

#[test]
fn pkg_config_has_them_though_it_drops_repeated_words() {
    for generator in ["Ninja", "Unix Makefiles"] {
        let (fixture, prefix) = installed(generator);
        in_user(&fixture, &prefix, "pkg-config --cflags --libs acme | xargs cc -L. -o user user.c");
        has_all_options(fixture.path("user/user").as_str());
    }
}

#[test]
fn a_user_of_the_package_may_have_another_generator() {
    for built_with in ["Ninja", "Unix Makefiles"] {
        let (fixture, prefix) = installed(built_with);
        for used_with in ["Ninja", "Unix Makefiles"] {
            let arguments = ["-G", used_with, &format!("-DCMAKE_PREFIX_PATH={prefix}")];
            let (tree, configured) = fixture.try_cmake("user", &arguments);
            configured.success();
            tree.build(&[]).success();
            has_all_options(tree.folder.join("user").as_str());
        }
    }
}
