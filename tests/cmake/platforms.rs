//! Builds for Windows with clang-cl and for macOS with Clang. They are linked and inspected, not run.

use super::{built, converted, run};
use crate::support::{BuildTree, Fixture, Platform, Run};

const ANSWER: &str = "
-- MODULE.bazel --
module(name = 'acme')
-- answer.c --
#if defined(_WIN32) && !defined(UNMARKED)
__declspec(dllexport)
#endif
int answer(void) { return 42; }
-- main.c --
int answer(void);
int main(void) { return answer() != 42; }
-- BUILD --
";

fn workspace(rest: &str) -> Fixture {
    converted(&format!("{ANSWER}{}\n", rest.trim_start()))
}

#[track_caller]
fn build(fixture: &Fixture, platform: Platform, more: &[&str]) -> BuildTree {
    let tree = fixture.cmake(&[&[platform.argument().as_str()], more].concat());
    tree.build(&[]).success();
    tree
}

#[track_caller]
fn inspect(tree: &BuildTree, tool: &str, options: &[&str], file: &str) -> Run {
    run(Platform::tool(tool), &[options, &[&built(tree, file)]].concat()).success()
}

#[test]
#[ignore = "needs LLVM"]
fn msvc_gets_the_defaults_of_bazels_toolchain() {
    let fixture = workspace(
        "
config_setting(name = 'dbg', values = {'compilation_mode': 'dbg'})
cc_library(
    name = 'shared_runtime',
    srcs = ['check.cc', 'forced.h', 'inc/n.h'],
    copts = ['/Iinc', '/FIforced.h'],
    local_defines = ['WANTS_DLL=1'] + select({':dbg': ['IS_DBG'], '//conditions:default': []}),
)
cc_library(
    name = 'static_runtime',
    srcs = ['check.cc', 'forced.h', 'inc/n.h'],
    copts = ['/I', 'inc', '/FIforced.h'],
    features = ['static_link_msvcrt'],
    local_defines = ['WANTS_DLL=0'],
)
-- inc/n.h --
-- forced.h --
#define FORCED
-- check.cc --
#include <n.h>
#if !defined(NOMINMAX) || !defined(FORCED) || defined(IS_DBG) || defined(_DEBUG) || defined(_DLL) != WANTS_DLL
#error
#endif
void unwinds() { throw 1; }",
    );
    build(&fixture, Platform::Msvc, &[]);
}

#[test]
#[ignore = "needs LLVM"]
fn a_dll_exports_what_its_rule_says() {
    let fixture = workspace(
        "
cc_binary(name = 'listed.dll', srcs = ['answer.c'], linkshared = True, local_defines = ['UNMARKED'], win_def_file = 'a.def')
cc_binary(name = 'all', srcs = ['answer.c'], linkshared = True, local_defines = ['UNMARKED'], features = ['windows_export_all_symbols'])
cc_library(name = 'unmarked', srcs = ['answer.c'], local_defines = ['UNMARKED'])
cc_shared_library(name = 'whole', deps = [':unmarked'], win_def_file = 'a.def')
-- a.def --
EXPORTS
answer",
    );
    let tree = build(&fixture, Platform::Msvc, &[]);
    for dll in ["listed.dll", "all.dll", "whole.dll"] {
        inspect(&tree, "llvm-readobj", &["--coff-exports"], dll).says("Name: answer");
    }
}

#[test]
#[ignore = "needs LLVM"]
fn a_program_links_the_import_library_and_has_the_dll_beside_it() {
    let fixture = workspace(
        "
package(default_visibility = ['//visibility:public'])
exports_files(['main.c'])
cc_library(name = 'answer', srcs = ['answer.c'])
cc_shared_library(name = 'shared', deps = [':answer'])
cc_import(name = 'vendor', interface_library = 'vendor/v.lib', shared_library = 'vendor/v.dll')
-- vendor/v.lib --
-- vendor/v.dll --
-- app/BUILD --
cc_binary(name = 'built', srcs = ['//:main.c'], deps = ['//:answer'], dynamic_deps = ['//:shared'])
cc_binary(name = 'imported', srcs = ['//:main.c'], deps = ['//:vendor'])",
    );
    let first = fixture.cmake(&[&Platform::Msvc.argument()]);
    first.build(&["--target", "acme.app.built"]).success();
    inspect(&first, "llvm-readobj", &["--coff-imports"], "app/built.exe").says("Name: shared.dll");
    std::fs::copy(built(&first, "app/shared.dll"), fixture.path("vendor/v.dll")).unwrap();
    std::fs::copy(first.folder.join("acme.shared.lib"), fixture.path("vendor/v.lib")).unwrap();

    let tree = build(&fixture, Platform::Msvc, &[]);
    inspect(&tree, "llvm-readobj", &["--coff-imports"], "app/imported.exe").says("Symbol: answer");
    inspect(&tree, "llvm-readobj", &["--coff-exports"], "app/v.dll").says("Name: answer");
}

#[test]
#[ignore = "needs LLVM"]
fn masm_assembles_a_source_for_msvc() {
    let fixture = workspace(
        "
cc_library(name = 'answer', srcs = ['answer.asm'], defines = ['UNUSED=1'])
cc_binary(name = 'main', srcs = ['main.c'], deps = [':answer'])
-- answer.asm --
.code
answer PROC
  mov eax, 42
  ret
answer ENDP
END",
    );
    let masm = format!("-DCMAKE_ASM_MASM_COMPILER={}", Platform::tool("llvm-ml"));
    build(&fixture, Platform::Msvc, &[&masm, "-DCMAKE_ASM_MASM_FLAGS=-m64"]);
}

#[test]
#[ignore = "needs LLVM"]
fn a_mach_o_program_finds_its_shared_objects() {
    let fixture = workspace(
        "
cc_library(name = 'answer', srcs = ['answer.c'])
cc_shared_library(name = 'shared', deps = [':answer'])
cc_binary(name = 'by_rule', srcs = ['main.c'], deps = [':answer'], dynamic_deps = [':shared'])
cc_binary(name = 'libfile.so', srcs = ['answer.c'], linkshared = True)
cc_binary(name = 'by_file', srcs = ['main.c', ':libfile.so'])",
    );
    let tree = build(&fixture, Platform::Macos, &[]);
    let folder = format!("{}/bazel-bin\n", tree.folder);
    for (program, library) in [("by_rule", "libshared.dylib"), ("by_file", "libfile.so")] {
        let name = format!("@rpath/{library}");
        inspect(&tree, "llvm-objdump", &["--macho", "--dylib-id"], library).says(&name);
        inspect(&tree, "llvm-objdump", &["--macho", "--dylibs-used", "--rpaths"], program)
            .says(&name)
            .says(&folder);
    }
}

#[test]
#[ignore = "needs LLVM"]
fn a_mach_o_shared_object_may_not_leave_a_symbol_undefined() {
    let fixture = workspace(
        "
cc_binary(name = 'strict', srcs = ['main.c'], linkshared = True, tags = ['manual'])
cc_binary(name = 'plugin', srcs = ['main.c'], linkshared = True, linkopts = ['-undefined', 'dynamic_lookup'])
cc_library(name = 'needs_answer', srcs = ['main.c'])",
    );
    for shared in ["-DBUILD_SHARED_LIBS=OFF", "-DBUILD_SHARED_LIBS=ON"] {
        let tree = build(&fixture, Platform::Macos, &[shared]);
        tree.build(&["--target", "acme.strict"]).exits(1).says("undefined symbol: answer");
    }
}

#[test]
#[ignore = "needs LLVM"]
fn ld64_gets_its_own_spellings_frameworks_and_the_deployment_target() {
    let fixture = workspace(
        "
cc_library(name = 'unused', srcs = ['answer.c'], alwayslink = True, linkopts = ['-framework Security'])
cc_binary(name = 'app', srcs = ['app.c'], deps = [':unused'], features = ['treat_warnings_as_errors'])
-- app.c --
extern int SecurityVersion, FoundationVersion;
int main(void) { return SecurityVersion + FoundationVersion; }
-- .bazelrc --
build --macos_minimum_os=12.3",
    );
    let headers = |tree| inspect(tree, "llvm-objdump", &["--macho", "--all-headers"], "app");
    let tree = build(&fixture, Platform::Macos, &[]);
    headers(&tree).says("minos 12.3").says("Security.framework").says("_answer");
    let later = fixture.flags("cmake", &["--macos_minimum_os=13.1"]);
    assert_eq!(later, ["-DCMAKE_OSX_DEPLOYMENT_TARGET=13.1"]);
    headers(&build(&fixture, Platform::Macos, &[&later[0]])).says("minos 13.1");
}

#[test]
#[ignore = "needs LLVM"]
fn a_universal_build_works_unless_a_select_asks_for_the_processor() {
    let both = "-DCMAKE_OSX_ARCHITECTURES=arm64;x86_64";
    let fixture = workspace("cc_binary(name = 'app', srcs = ['main.c', 'answer.c'])");
    let tree = build(&fixture, Platform::Macos, &[both]);
    inspect(&tree, "llvm-lipo", &["-archs"], "app").says("arm64").says("x86_64");

    let fixture = workspace(
        "cc_library(name = 'a', srcs = select({'@platforms//cpu:x86_64': ['answer.c'], '//conditions:default': []}))",
    );
    let (_, configure) = fixture.try_cmake(".", &[&Platform::Macos.argument(), both]);
    configure.exits(1).says("asks for the processor");
    build(&fixture, Platform::Macos, &["-DCMAKE_OSX_ARCHITECTURES=x86_64"]);
}
