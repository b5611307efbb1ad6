//! Presets, the compilation database and compiler launchers.

use std::process::Command;

use super::{built, converted, run};
use crate::support::{Fixture, Run};

const WORKSPACE: &str = r#"
-- MODULE.bazel --
module(name = "acme")
-- .bazelrc --
build -c opt
build:loud --define=voice=loud --copt='-DPRICE="$5"' -c dbg
build:traced --config=loud --fdo_instrument=traces
build:clang --repo_env=CC=clang-16
build:remote --remote_cache=cache
build:arm --cpu=aarch64 --copt=-DARM
-- BUILD --
config_setting(name = "loud", define_values = {"voice": "loud"})
genrule(name = "name", outs = ["name.h"], cmd = "echo '#define NAME \"acme\"' > $@")
cc_library(name = "api", hdrs = ["inc/api.h"], include_prefix = "acme", strip_include_prefix = "inc", defines = ['QUOTED=\\"a\\"'])
cc_test(
    name = "main",
    srcs = ["main.cc", "name.h"],
    local_defines = select({":loud": ["LOUD"], "//conditions:default": ['PRICE=\\"free\\"']}),
    deps = [":api"],
)
-- inc/api.h --
inline const char* api() { return QUOTED; }
-- main.cc --
#include <stdio.h>
#include <acme/api.h>
#include "name.h"
int main() {
#ifdef NDEBUG
  printf("opt ");
#endif
  printf("%s %s %s", NAME, api(), PRICE);
}
"#;

fn in_workspace(fixture: &Fixture, program: &str, arguments: &[&str]) -> Run {
    let mut command = Command::new(program);
    fixture.run(command.args(arguments).env("CMAKE_GENERATOR", "Ninja").current_dir(fixture.root()))
}

#[test]
fn each_configuration_that_matters_is_a_preset() {
    let fixture = converted(WORKSPACE);
    let listed = in_workspace(&fixture, "cmake", &["--list-presets"]).success();
    let listed = listed.says("--config=traced, without --fdo_instrument").stdout;
    let names: Vec<_> = listed.lines().filter_map(|line| line.split('"').nth(1)).collect();
    assert_eq!(names, ["default", "clang", "loud", "traced"]);
    for (preset, says) in [("default", "opt acme a free"), ("loud", "acme a $5")] {
        in_workspace(&fixture, "cmake", &["--preset", preset]).success();
        in_workspace(&fixture, "cmake", &["--build", "--preset", preset]).success();
        in_workspace(&fixture, "ctest", &["--preset", preset]).success().says("out of 1");
        let program = fixture.path(&format!("cmake-build-{preset}/bazel-bin/main"));
        assert_eq!(run(program, &[]).stdout, says);
    }
    fixture.unbazel(&["sync", "--check"]).success();

    let fastbuild = super::configure(&fixture, &["-c", "fastbuild"], &[]);
    fastbuild.build(&[]).success();
    assert_eq!(run(built(&fastbuild, "main"), &[]).stdout, "acme a free");
}

#[test]
fn the_users_own_presets_are_left_alone() {
    const OWN: &str = r#"{"version": 4, "include": ["unbazel-cmake/presets.json"],
        "configurePresets": [{"name": "mine", "inherits": "loud"}]}"#;
    let before = Fixture::new(WORKSPACE);
    before.write("CMakePresets.json", OWN);
    before.unbazel(&["convert", "--to", "cmake"]).success().says("in this folder");
    let after = converted(WORKSPACE);
    after.write("CMakePresets.json", OWN);
    for fixture in [before, after] {
        fixture.edit(".bazelrc", "build:remote", "build:new -c dbg\nbuild:remote");
        assert_eq!(fixture.unbazel(&["sync", "--force"]).success().stderr, "");
        fixture.unbazel(&["sync", "--check"]).success();
        in_workspace(&fixture, "cmake", &["--list-presets"]).says("\"mine\"").says("\"new\"");
        fixture.write(".bazelrc", "");
        fixture.unbazel(&["sync", "--force"]).success();
        assert_eq!(fixture.read("CMakePresets.json"), OWN);
    }
}

#[test]
#[ignore = "needs clang and clangd"]
fn clangd_accepts_the_compilation_database_of_gcc_and_clang() {
    let fixture = converted(WORKSPACE);
    for (preset, compiler) in [("loud", "GNU"), ("clang", "Clang")] {
        in_workspace(&fixture, "cmake", &["--preset", preset]).success().says(compiler);
        in_workspace(&fixture, "cmake", &["--build", "--preset", preset]).success();
        let database = format!("--compile-commands-dir=cmake-build-{preset}");
        let check =
            in_workspace(&fixture, "clangd-16", &["--check=main.cc", "--tweaks=", &database]);
        check.success().says("Compile command from CDB").says(" 0 errors");
    }
}

#[test]
#[ignore = "needs ccache"]
fn a_second_build_comes_from_the_compiler_cache() {
    let fixture = converted(WORKSPACE);
    let cache = format!("CCACHE_DIR={}/cache", fixture.scratch());
    let tree = fixture.cmake(&[&format!("-DCMAKE_CXX_COMPILER_LAUNCHER=env;{cache};ccache")]);
    tree.build(&[]).success();
    tree.build(&["--clean-first"]).success();
    let statistics = run("env", &[&cache, "ccache", "--print-stats"]).says("cache_miss\t1\n");
    assert!(statistics.stdout.contains("cache_hit\t1\n"), "{statistics}");
}

#[test]
#[ignore = "needs sccache"]
fn a_second_build_comes_from_sccache() {
    let fixture = converted(WORKSPACE);
    let free = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let (cache, port) =
        (format!("SCCACHE_DIR={}/cache", fixture.scratch()), format!("SCCACHE_SERVER_PORT={free}"));
    // If the test fails, the server ends by itself.
    let sccache = |option| {
        run("env", &[&cache, &port, "SCCACHE_IDLE_TIMEOUT=120", "sccache", option]).success()
    };
    sccache("--start-server");
    let tree = fixture.cmake(&[&format!("-DCMAKE_CXX_COMPILER_LAUNCHER=env;{port};sccache")]);
    tree.build(&[]).success();
    tree.build(&["--clean-first"]).success();
    let statistics = Vec::from_iter(sccache("--stop-server").stdout.split_whitespace()).join(" ");
    assert!(
        statistics.contains("Cache hits 1 ") && statistics.contains("Cache misses 1 "),
        "{statistics}"
    );
}
