//! Builds on a Windows host that cannot make symbolic links. `scripts/test-wine` sets it up and runs these.

mod support;

use std::process::Command;

use support::{Fixture, Platform, Run, names, repository};

/// A build folder that Windows' own CMake has configured.
struct Host<'a>(&'a Fixture);

impl<'a> Host<'a> {
    #[track_caller]
    fn run(&self, arguments: &[&str]) -> Run {
        // Python for Windows stops at once if its input is not a pipe.
        let mut wine = Command::new("sh");
        wine.args(["-c", "true | timeout 200 wine \"$@\"", "sh"]).args(arguments);
        Run::of(wine.current_dir(self.0.root()))
    }

    #[track_caller]
    fn try_configure(fixture: &'a Fixture, toolchain: &str, more: &[&str]) -> (Self, Run) {
        fixture.unbazel(&["convert", "--to", "cmake", "--offline", "--strict"]).success();
        let toolchain = format!("Z:{}/fixtures/platforms/{toolchain}.cmake", repository());
        let python = format!("-DPython3_EXECUTABLE={}", std::env::var("WINDOWS_PYTHON").unwrap());
        let usual =
            ["cmake", "-B", "cmake-build", "-G", "Ninja", "--toolchain", &toolchain, &python];
        let host = Self(fixture);
        let run = host.run(&[&usual, more].concat());
        (host, run)
    }

    #[track_caller]
    fn built(fixture: &'a Fixture, toolchain: &str, more: &[&str]) -> Self {
        let (host, configure) = Self::try_configure(fixture, toolchain, more);
        configure.success();
        host.run(&["cmake", "--build", "cmake-build"]).success();
        host
    }

    #[track_caller]
    fn ctest(&self, pattern: &str) -> Run {
        self.run(&[
            "ctest",
            "--test-dir",
            "cmake-build",
            "--output-on-failure",
            "--no-tests=error",
            "-R",
            pattern,
        ])
    }
}

#[test]
fn the_example_passes_its_tests() {
    Host::built(&Fixture::copy_of("example"), "wine", &[]).ctest("//").success();
}

#[test]
fn generated_files_keep_their_bytes_and_a_second_configure_rebuilds_nothing() {
    let fixture = Fixture::new(
        r#"
-- MODULE.bazel --
module(name = "acme")
-- defs.bzl --
def _texts(ctx):
    files = {name: ctx.actions.declare_file(name) for name in ["mixed", "lines", "open", "of_source", "of_generated"]}
    ctx.actions.write(files["mixed"], "x\r\ny\n")
    ctx.actions.write(files["lines"], "x\ny\n")
    ctx.actions.write(files["open"], "x\ny")
    ctx.actions.expand_template(template = ctx.file.template, output = files["of_source"], substitutions = {"x": "z"})
    ctx.actions.expand_template(template = files["mixed"], output = files["of_generated"], substitutions = {"x": "z"})
    return [DefaultInfo(files = depset(files.values()))]

texts = rule(_texts, attrs = {"template": attr.label(allow_single_file = True)})
-- BUILD --
load(":defs.bzl", "texts")

texts(name = "texts", template = "template")
genrule(name = "batch", srcs = ["template"], outs = ["sub/copy"], cmd = "false", cmd_bat = "copy /b $< $@")
-- template --
x
"#,
    );
    let host = Host::built(&fixture, "msvc", &[]);
    for (file, text) in [
        ("mixed", "x\r\ny\n"),
        ("lines", "x\ny\n"),
        ("open", "x\ny"),
        ("of_source", "z\n"),
        ("of_generated", "z\r\ny\n"),
        ("sub/copy", "x\n"),
    ] {
        assert_eq!(fixture.read(&format!("cmake-build/bazel-bin/{file}")), text, "{file}");
    }
    host.run(&["cmake", "cmake-build"]).success();
    host.run(&["cmake", "--build", "cmake-build"]).success().says("no work to do");
}

#[test]
fn scripts_start_and_a_failing_one_fails() {
    let fixture = Fixture::new(
        r#"
-- MODULE.bazel --
module(name = "acme")
-- BUILD --
[py_test(name = "python_" + code, srcs = ["test.py"], main = "test.py", args = [code], data = ["data.txt"]) for code in ["0", "3"]]
[sh_test(name = "shell_" + code, srcs = ["test.sh"], args = [code], data = ["data.txt"]) for code in ["0", "3"]]
-- data.txt --
-- test.py --
import sys
open("data.txt").close()
sys.exit(int(sys.argv[1]))
-- test.sh --
#!/bin/bash
[ -f data.txt ] && exit "$1"
"#,
    );
    let bash = format!("-DBASH_EXECUTABLE={}", std::env::var("WINDOWS_BASH").unwrap());
    let host = Host::built(&fixture, "msvc", &[&bash]);
    host.ctest("_0").success().says("out of 2");
    host.ctest("_3").exits(8).says("2 tests failed");
}

#[test]
fn a_command_that_needs_bash_says_so() {
    let fixture = Fixture::new(
        "-- MODULE.bazel --\n-- BUILD --\ngenrule(name = 'g', outs = ['o'], cmd = 'touch $@')\n",
    );
    Host::try_configure(&fixture, "msvc", &[]).1.exits(1).says("needs Bash");
}

#[test]
fn a_cross_built_test_finds_a_dll_among_its_runfiles() {
    let fixture = Fixture::new(
        r#"
-- MODULE.bazel --
-- lib/BUILD --
cc_binary(name = "answer.dll", srcs = ["answer.c"], linkshared = True)
cc_library(name = "lib", srcs = ["answer.dll"], visibility = ["//visibility:public"])
-- lib/answer.c --
__declspec(dllexport) int answer(void) { return 42; }
-- BUILD --
cc_test(name = "t", srcs = ["t.c"], deps = ["//lib"])
-- t.c --
int answer(void);
int main(void) { return answer() != 42; }
"#,
    );
    fixture.unbazel(&["convert", "--to", "cmake", "--offline", "--strict"]).success();
    let tree = fixture.cmake(&[&Platform::Msvc.argument(), "-DCMAKE_CROSSCOMPILING_EMULATOR=wine"]);
    assert_eq!(tree.passing_tests(), names(["//:t"]));
}

#[test]
fn a_test_finds_its_data_and_the_dll_of_another_package() {
    let fixture = Fixture::new(
        r#"
-- MODULE.bazel --
module(name = "acme")
-- lib/BUILD --
package(default_visibility = ["//visibility:public"])
cc_library(name = "header", hdrs = ["answer.h"], include_prefix = "prefixed")
cc_library(name = "answer", srcs = ["answer.c"])
cc_shared_library(name = "shared", deps = [":answer"])
-- lib/answer.h --
int answer(void);
-- lib/answer.c --
__declspec(dllexport) int answer(void) { return 42; }
-- app/BUILD --
cc_test(name = "test", srcs = ["test.c"], data = ["data.txt"], deps = ["//lib:answer", "//lib:header"], dynamic_deps = ["//lib:shared"])
-- app/data.txt --
-- app/test.c --
#include <stdio.h>
#include "prefixed/answer.h"
int main(void) { return answer() != 42 || !fopen("app/data.txt", "r"); }
"#,
    );
    Host::built(&fixture, "msvc", &[]).ctest("//app:test").success();
}
