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

#[test]
#[ignore = "needs LLVM"]
fn objective_c_is_compiled_for_macos_and_left_out_elsewhere() {
    let fixture = workspace(
        "
objc_library(
    name = 'cocoa',
    srcs = ['counted.m', 'mixed.mm', 'plain.c'],
    non_arc_srcs = ['manual.m'],
    pch = 'prefix.pch',
    cxxopts = ['-DFOR_CXX'],
    defines = ['HAS_COCOA'],
    weak_sdk_frameworks = ['Security'],
    tags = ['manual'],
)
cc_binary(
    name = 'app',
    srcs = ['main.c'],
    deps = select({'@platforms//os:macos': [':cocoa'], '//conditions:default': [':portable']}),
)
cc_library(name = 'portable', srcs = ['answer.c'])
-- prefix.pch --
#define PREFIXED
-- counted.m --
#if !__has_feature(objc_arc) || !defined(OS_MACOSX) || !defined(PREFIXED) || defined(FOR_CXX) || defined(__cplusplus)
#error
#endif
@protocol Counted @end
int manual(void), mixed(void), plain(void);
extern int SecurityVersion;
int answer(void) { return manual() + mixed() + plain() + SecurityVersion; }
-- manual.m --
#if __has_feature(objc_arc) || !defined(HAS_COCOA) || !defined(DEBUG)
#error
#endif
int manual(void) { return 40; }
-- mixed.mm --
#if !__has_feature(objc_arc) || !defined(FOR_CXX)
#error
#endif
@protocol Mixed @end
extern \"C\" int mixed() { return 1; }
-- plain.c --
#if defined(OS_MACOSX) || defined(__OBJC__)
#error
#endif
int plain(void) { return 1; }",
    );
    let tree = build(&fixture, Platform::Macos, &[]);
    inspect(&tree, "llvm-objdump", &["--macho", "--all-headers"], "app")
        .says("LC_LOAD_WEAK_DYLIB")
        .says("Security.framework")
        .says("_mixed");
    let tree = fixture.cmake(&[]);
    tree.build(&[]).success();
    run(built(&tree, "app"), &[]).success();
}

#[test]
#[ignore = "needs LLVM"]
fn a_rule_runs_the_programs_of_msvc_with_their_own_options() {
    let fixture = workspace(
        "
load(':tools.bzl', 'by_hand')
by_hand(name = 'made', srcs = ['answer.c', 'main.c'], outs = ['answer.obj', 'main.obj', 'answer.lib', 'by_hand.exe'])
cc_library(name = 'inner', srcs = ['answer.c'])
cc_static_library(name = 'merged', deps = [':inner'])
cc_binary(name = 'app', srcs = ['main.c', ':merged'])
-- tools.bzl --
load('@bazel_tools//tools/cpp:toolchain_utils.bzl', 'find_cpp_toolchain', 'use_cpp_toolchain')

def _impl(ctx):
    toolchain = find_cpp_toolchain(ctx)
    features = dict(feature_configuration = cc_common.configure_features(ctx = ctx, cc_toolchain = toolchain))
    def run(action, create, output, inputs, more, **given):
        variables = create(cc_toolchain = toolchain, output_file = output.path, **(features | given))
        ctx.actions.run(
            executable = cc_common.get_tool_for_action(action_name = action, **features),
            arguments = cc_common.get_memory_inefficient_command_line(action_name = action, variables = variables, **features) + [file.path for file in more],
            inputs = depset(inputs + more, transitive = [toolchain.all_files]),
            outputs = [output],
        )
    answer, main, archive, program = ctx.outputs.outs
    for source, object in zip(ctx.files.srcs, [answer, main]):
        run('c-compile', cc_common.create_compile_variables, object, [source], [], source_file = source.path, preprocessor_defines = depset(['UNMARKED']))
    run('c++-link-static-library', cc_common.create_link_variables, archive, [], [answer])
    run('c++-link-executable', cc_common.create_link_variables, program, [], [main, archive])

by_hand = rule(_impl, attrs = {'srcs': attr.label_list(allow_files = True), 'outs': attr.output_list()}, toolchains = use_cpp_toolchain(), fragments = ['cpp'])",
    );
    let tree = build(&fixture, Platform::Msvc, &[]);
    for program in ["by_hand.exe", "app.exe"] {
        inspect(&tree, "llvm-readobj", &["--file-headers"], program).says("COFF-x86-64");
    }
    let tree = fixture.cmake(&[]);
    tree.build(&[]).success();
    run(built(&tree, "by_hand.exe"), &[]).success();
}
