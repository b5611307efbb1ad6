//! Libraries need no support files, and programs and tests at most 300 lines of them.

use std::time::Duration;

use super::{built, converted, run};
use crate::support::{Fixture, Platform, names};

/// The lines of the support that are neither blank nor comments.
fn support_lines(fixture: &Fixture) -> usize {
    let tree = fixture.tree();
    let support = tree.iter().filter(|(path, _)| path.starts_with("unbazel-cmake/support/"));
    let lines = support.flat_map(|(_, text)| text.lines().map(str::trim));
    lines.filter(|line| !line.is_empty() && !line.starts_with('#')).count()
}

const LIBRARIES: &str = r#"
-- MODULE.bazel --
module(name = "acme")
bazel_dep(name = "platforms", version = "0.0.10")
bazel_dep(name = "rules_cc", version = "0.1.1")
-- .bazelrc --
build --per_file_copt=low.cc@-O3
build --build_tag_filters=-slow
test --test_tag_filters=-slow
-- lib/BUILD --
package(default_visibility = ["//visibility:public"])

cc_library(
    name = "low",
    srcs = ["low.cc"],
    hdrs = ["include/low.h"],
    copts = ["-std=c++20"],
    data = ["some data.txt"],
    defines = ["LEVEL=1"],
    linkopts = select({"@platforms//os:linux": ["-lm"], "//conditions:default": []}),
    strip_include_prefix = "include",
    alwayslink = True,
)

cc_library(
    name = "high",
    srcs = ["high.cc"],
    hdrs = ["high.h"],
    include_prefix = "acme",
    local_defines = ["LEVEL=2"],
    deps = [":low"],
)

cc_import(name = "bought", shared_library = "libbought.so")
cc_library(name = "slow", srcs = ["broken.c"], tags = ["slow"], visibility = ["//visibility:private"])
cc_library(name = "finder", srcs = ["finder.cc"], deps = ["@bazel_tools//tools/cpp/runfiles"])
cc_library(name = "bytes", srcs = ["bytes.S"], additional_compiler_inputs = ["bytes.txt"])
filegroup(name = "samples", srcs = ["bytes.txt"], data = ["some data.txt"])
-- lib/libbought.so --
-- lib/high.h --
-- lib/low.cc --
-- lib/high.cc --
-- lib/include/low.h --
-- lib/some data.txt --
-- lib/broken.c --
#error the filters leave this out
-- lib/finder.cc --
#include "tools/cpp/runfiles/runfiles.h"
-- lib/bytes.txt --
7
-- lib/bytes.S --
.section .rodata
.globl bytes
bytes: .incbin "lib/bytes.txt"
.section .note.GNU-stack,"",%progbits
-- hidden/BUILD --
package(default_visibility = ["//visibility:public"])

cc_library(name = "real", hdrs = ["real/stray.h", "real/other.h"], includes = ["real"])
cc_library(name = "other", hdrs = ["other.h"])
cc_library(name = "user", srcs = ["user.c"], deps = [":real"])
-- hidden/real/stray.h --
-- hidden/real/other.h --
-- hidden/stray.h --
#error no target declares this
-- hidden/other.h --
#error this is another target's
-- hidden/user.c --
#include "other.h"
#include "stray.h"
typedef int nothing;
-- app/main.cc --
extern "C" const char bytes[];
int main() { return bytes[0] != '7'; }
-- app/plugin.cc --
"#;

const PROGRAMS: &str = r#"
DEPS = ["//hidden:user", "//lib:bytes", "//lib:finder", "//lib:high"]

cc_binary(name = "libplugin.so", srcs = ["plugin.cc"], linkshared = True)
cc_binary(name = "server", srcs = ["main.cc"], linkstatic = False, visibility = ["//visibility:public"], deps = DEPS)
alias(name = "served", actual = ":server")
cc_test(name = "test", srcs = ["main.cc", ":libplugin.so"], data = [":served", "//lib:samples"], flaky = True, deps = DEPS)
cc_test(name = "slow_test", tags = ["slow"], deps = ["//lib:low"])
"#;

#[test]
fn libraries_need_no_support_and_programs_and_tests_little() {
    let fixture = converted(LIBRARIES);
    assert_eq!(support_lines(&fixture), 0);
    fixture.cmake(&[]).build(&[]).success();

    fixture.write("app/BUILD", PROGRAMS);
    fixture.unbazel(&["sync"]).success();
    assert!((1..=300).contains(&support_lines(&fixture)), "{}", support_lines(&fixture));
    let text = fixture.read("app/CMakeLists.txt");
    for target in ["served", "test"] {
        assert_eq!(
            text.matches(&format!("add_dependencies(acme.app.{target}")).count(),
            1,
            "{text}"
        );
    }
    let tree = fixture.cmake(&[]);
    assert_eq!(tree.passing_tests(), names(["//app:test"]));

    // The installed program finds the shared objects that it loads.
    let prefix = fixture.scratch().join("prefix");
    run("cmake", &["--install", tree.folder.as_str(), "--prefix", prefix.as_str()]).success();
    std::fs::remove_dir_all(&tree.folder).unwrap();
    run(prefix.join("bin/server"), &[]).success();
}

const EMBEDDED: &str = r#"
-- MODULE.bazel --
module(name = "acme")
-- app/BUILD --
cc_library(name = "assembled", srcs = ["assembled.S"], additional_compiler_inputs = ["first.txt"])
cc_library(name = "main", srcs = ["show.c"], additional_compiler_inputs = ["second.txt"], deps = [":assembled"])
cc_library(name = "ending", srcs = ["ending.cc"], additional_compiler_inputs = ["third.txt"])
cc_binary(name = "show", deps = [":ending", ":main"], linkopts = ["-Wl,-u,third"])
-- app/ending.cc --
asm(".pushsection .rodata\n.globl third\nthird: .incbin \"app/third.txt\"\n.byte 0\n.popsection");
-- app/third.txt --
-- app/assembled.S --
.section .rodata
.globl first
first: .incbin "app/first.txt"
.byte 0
.section .note.GNU-stack,"",%progbits
-- app/show.c --
#include <stdio.h>
__asm__(".pushsection .rodata\nsecond: .incbin \"app/second.txt\"\n.byte 0\n.popsection");
extern const char first[], second[] __attribute__((visibility("hidden"))), third[];
int main(void) { return printf("%s%s%s", first, second, third) < 0; }
-- app/first.txt --
-- app/second.txt --
"#;

/// Asserts that an assembler finds declared files by their paths, and that an edit to one reaches the program.
fn embeds_files(arguments: &[&str]) {
    // A file named `version` would hide a standard header, and so keeps the root from being an include folder.
    // One named `stdio.h` would hide it from a quoted include too, and so takes a mirror.
    for stray in ["README", "version", "stdio.h"] {
        let fixture = converted(&format!("{EMBEDDED}-- {stray} --\n"));
        let text = fixture.read("app/CMakeLists.txt");
        assert!(!text.contains("unbazel_compile_in_root"), "{text}");
        let tree = fixture.cmake(arguments);
        tree.build(&[]).success();
        for file in ["first", "second", "third"] {
            // The edit must be newer than the last output, on a clock that ticks slowly.
            std::thread::sleep(Duration::from_millis(50));
            fixture.write(&format!("app/{file}.txt"), file);
            tree.build(&[]).success();
            run(built(&tree, "app/show"), &[]).success().says(file);
        }
    }
}

#[test]
fn gcc_embeds_declared_files_without_a_launcher() {
    embeds_files(&[]);
}

#[test]
#[ignore = "needs LLVM"]
fn clang_embeds_them_too_under_make() {
    embeds_files(&[
        "-G",
        "Unix Makefiles",
        &format!("-DCMAKE_C_COMPILER={}", Platform::tool("clang")),
        &format!("-DCMAKE_CXX_COMPILER={}", Platform::tool("clang++")),
    ]);
}

#[test]
fn the_data_of_a_private_dependency_follows_the_links_too() {
    let fixture = converted(
        r#"
-- MODULE.bazel --
module(name = "acme")
-- lib/BUILD --
cc_library(name = "first", srcs = ["first.c"])
cc_library(name = "second", srcs = ["second.c"], data = ["second.txt"])
cc_library(name = "both", srcs = ["both.c"], implementation_deps = [":first", ":second"], visibility = ["//app:__pkg__"])
-- lib/first.c --
int number(void) { return 1; }
-- lib/second.c --
int number(void) { return 2; }
-- lib/second.txt --
-- lib/both.c --
int number(void);
int chosen(void) { return number(); }
-- app/BUILD --
cc_test(name = "t", srcs = ["t.c"], deps = ["//lib:both"])
-- app/t.c --
#include <stdio.h>
int chosen(void);
int main(void) { return chosen() != 1 || !fopen("lib/second.txt", "r"); }
"#,
    );
    assert!(support_lines(&fixture) <= 300);
    for option in ["-DBUILD_SHARED_LIBS=OFF", "-DBUILD_SHARED_LIBS=ON"] {
        assert_eq!(fixture.cmake(&[option]).passing_tests(), names(["//app:t"]));
    }
}
