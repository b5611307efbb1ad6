//! Builds for another platform, with tools built for this one.

use super::{built, converted, read, run};
use crate::support::names;

const WORKSPACE: &str = r##"
-- MODULE.bazel --
module(name = "acme")
bazel_dep(name = "platforms", version = "0.0.9")
-- tools/BUILD --
package(default_visibility = ["//visibility:public"])

config_setting(name = "pc", constraint_values = ["@platforms//os:linux", "@platforms//cpu:x86_64"])

# It exists for neither of the target platforms.
cc_binary(
    name = "generator",
    srcs = ["generator.c"],
    target_compatible_with = ["@platforms//os:linux", "@platforms//cpu:x86_64"],
)

sh_binary(
    name = "script",
    srcs = ["script.sh"],
    data = select({":pc": ["pc.txt"], "//conditions:default": ["other.txt"]}),
)
-- tools/generator.c --
#include <stdio.h>
int main(void) {
#if defined __x86_64__ && defined __linux__
  puts("#define MADE_ON \"pc\"");
#endif
}
-- tools/script.sh --
#!/bin/sh
cd "$0.runfiles/_main/tools" && ls *.txt
-- tools/pc.txt --
-- tools/other.txt --
-- app/BUILD --
genrule(name = "header", outs = ["made.h"], cmd = "$(location //tools:generator) > $@", tools = ["//tools:generator"])
genrule(name = "list", outs = ["list.txt"], cmd = "$(location //tools:script) > $@", tools = ["//tools:script"])
genrule(name = "magic", srcs = [":app"], outs = ["magic.txt"], cmd = "head -c 2 $< > $@")

cc_library(
    name = "platform",
    srcs = select({"@platforms//os:windows": ["windows.cc"], "@platforms//cpu:aarch64": ["arm.cc"]}),
    linkopts = select({"@platforms//os:windows": ["-lws2_32"], "//conditions:default": []}),
)
cc_shared_library(name = "shared", deps = [":platform"])
cc_binary(name = "app", srcs = ["main.cc", "made.h"], deps = [":platform"], dynamic_deps = [":shared"])
cc_test(name = "test", srcs = ["main.cc", "made.h"], args = ["pc"], data = ["arm.cc"], deps = [":platform"])
-- app/windows.cc --
#include <winsock2.h>
bool works() { return htons(1) == 256; }
-- app/arm.cc --
#include <arm_neon.h>
#include <fstream>
bool works() { return std::ifstream("app/arm.cc").good(); }
-- app/main.cc --
#include <string>
#include "app/made.h"
bool works();
int main(int, char** argv) { return !works() || std::string(argv[1]) != MADE_ON; }
"##;

#[test]
#[ignore = "needs a compiler for aarch64, and qemu-user"]
fn tests_for_aarch64_run_in_the_emulator() {
    let fixture = converted(WORKSPACE);
    let tree = fixture.cmake(&[
        "-DCMAKE_SYSTEM_NAME=Linux",
        "-DCMAKE_SYSTEM_PROCESSOR=aarch64",
        "-DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc",
        "-DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++",
        "-DCMAKE_CROSSCOMPILING_EMULATOR=qemu-aarch64;-L;/usr/aarch64-linux-gnu",
    ]);
    assert_eq!(tree.passing_tests(), names(["//app:test"]));
    run("readelf", &["-h", &built(&tree, "app/test")]).says("AArch64");
    assert_eq!(read(&tree, "app/list.txt"), "pc.txt\n");
}

#[test]
#[ignore = "needs MinGW"]
fn the_windows_branches_build_with_mingw() {
    let fixture = converted(WORKSPACE);
    let tree = fixture.cmake(&[
        "-DCMAKE_SYSTEM_NAME=Windows",
        "-DCMAKE_SYSTEM_PROCESSOR=AMD64",
        "-DCMAKE_C_COMPILER=x86_64-w64-mingw32-gcc-posix",
        "-DCMAKE_CXX_COMPILER=x86_64-w64-mingw32-g++-posix",
    ]);
    tree.build(&[]).success();
    let imports = |program| run("x86_64-w64-mingw32-objdump", &["-p", &built(&tree, program)]);
    imports("app/test.exe").says("DLL Name: WS2_32.dll");
    imports("app/app.exe").says("DLL Name: shared.dll");
    assert_eq!(read(&tree, "app/made.h"), "#define MADE_ON \"pc\"\n");
    assert_eq!(read(&tree, "app/list.txt"), "pc.txt\n");
    assert_eq!(read(&tree, "app/magic.txt"), "MZ");
    assert!(!tree.build(&[]).success().stdout.contains("Linking"));
}
