//! rules_cuda, with the real nvcc. No test needs a GPU.

use std::collections::BTreeSet;

use super::{built, configure, converted, run};
use crate::support::{BuildTree, Fixture, names};

const WORKSPACE: &str = r#"
-- MODULE.bazel --
module(name = "acme")
bazel_dep(name = "rules_cuda", version = "0.2.3")
cuda = use_extension("@rules_cuda//cuda:extensions.bzl", "toolchain")
cuda.toolkit(name = "cuda", toolkit_path = "")
use_repo(cuda, "cuda")
-- BUILD --
load("@rules_cuda//cuda:defs.bzl", "cuda_library", "cuda_objects", "cuda_test", "requires_cuda")

cc_library(name = "plain", hdrs = ["plain/plain.h"], defines = ["FROM_CC"])
cuda_objects(name = "twice", srcs = ["twice.cu"], defines = ["DEVICE_ONLY"], host_defines = ["EVERYWHERE"])
cuda_library(name = "math", rdc = True, deps = [":twice"])
cuda_library(
    name = "kernel",
    srcs = ["kernel.cc"],
    copts = ["-DOWN"],
    host_copts = ["-DHOST"],
    ptxasopts = ["-O1"],
    rdc = True,
    target_compatible_with = requires_cuda(),
    visibility = ["//visibility:public"],
    deps = [":math", ":plain"],
)
cc_test(
    name = "optional",
    srcs = ["main.cc"],
    local_defines = select({"@rules_cuda//cuda:is_enabled": ["WITH_CUDA"], "//conditions:default": []}),
    deps = select({"@rules_cuda//cuda:is_enabled": [":kernel", "@cuda//:cuda_headers"], "//conditions:default": []}),
)
cuda_test(name = "own_archs", srcs = ["own.cu"], archs = ["compute_75"], size = "small")
cc_test(name = "cpu", srcs = ["main.cc"])
-- plain/plain.h --
int launch(bool really);
-- twice.cu --
__device__ int twice(int x) { return 2 * x; }
-- kernel.cc --
#include "plain/plain.h"
#if !defined FROM_CC || !defined DEVICE_ONLY || !defined OWN || !defined HOST || !defined FROM_FLAG
#error a macro is missing
#endif
__device__ int twice(int);
__global__ void kernel(int* x) { *x = twice(*x); }
int launch(bool really) { if (really) kernel<<<1, 1>>>(nullptr); return 0; }
-- own.cu --
__global__ void kernel() {}
int main() {}
-- main.cc --
#ifdef WITH_CUDA
#include <cuda_runtime.h>
#include "plain/plain.h"
#if defined DEVICE_ONLY || !defined EVERYWHERE
#error the wrong macros reach C++
#endif
int main() { return launch(false); }
#else
int main() {}
#endif
"#;

/// What a program embeds, as in `sm_86.cubin`.
fn embedded(tree: &BuildTree, program: &str) -> BTreeSet<String> {
    let listed = run("cuobjdump", &["--list-elf", "--list-ptx", &built(tree, program)]).stdout;
    listed.lines().filter_map(|line| Some(line[line.rfind("sm_")?..].to_owned())).collect()
}

#[test]
#[ignore = "needs nvcc"]
fn the_architectures_are_an_open_option() {
    let fixture = converted(WORKSPACE);
    let flags = [
        "--@rules_cuda//cuda:archs=compute_80:sm_86;sm_90,compute_89",
        "--@rules_cuda//cuda:copts=-DFROM_FLAG",
    ];
    let tree = configure(&fixture, &flags, &[]);
    assert_eq!(tree.passing_tests(), names(["//:cpu", "//:optional", "//:own_archs"]));
    assert_eq!(embedded(&tree, "optional"), names(["sm_86.cubin", "sm_90.cubin"]));
    assert_eq!(embedded(&tree, "own_archs"), names(["sm_75.ptx"]));
    let commands = run("ninja", &["-C", tree.folder.as_str(), "-t", "commands"]);
    commands.says("arch=compute_80,code=sm_86").says("arch=compute_89,code=sm_90");
    run("readelf", &["-d", &built(&tree, "optional")]).says("libcudart.so");

    let wrong = fixture.flags("cmake", &["--@rules_cuda//cuda:archs=sm_80:sm_86"]);
    run("cmake", &[tree.folder.as_str(), &wrong[0]]).exits(1).says("\"sm_80:sm_86\"");
}

#[test]
#[ignore = "needs nvcc"]
fn an_installed_library_links_into_a_project_without_the_language() {
    let fixture = converted(WORKSPACE);
    let flags = [
        "--@rules_cuda//cuda:archs=compute_80:lto_80",
        "--@rules_cuda//cuda:runtime=@cuda//:cuda_runtime_static",
        "--@rules_cuda//cuda:host_copts=-DFROM_FLAG",
    ];
    let tree = configure(&fixture, &flags, &["-DACME_BUILD_TESTING=OFF", "-G", "Unix Makefiles"]);
    tree.build(&[]).success();
    let prefix = fixture.scratch().join("prefix");
    run("cmake", &["--install", tree.folder.as_str(), "--prefix", prefix.as_str()]).success();
    fixture.write(
        "user/CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.24)\nproject(user C CXX)\nfind_package(acme REQUIRED)\n\
         add_executable(user main.cc)\ntarget_link_libraries(user acme::kernel)\n",
    );
    fixture.write("user/main.cc", &format!("#define WITH_CUDA\n{}", fixture.read("main.cc")));
    let (user, configured) = fixture.try_cmake("user", &[&format!("-DCMAKE_PREFIX_PATH={prefix}")]);
    configured.success();
    user.build(&[]).success();
    let program = user.folder.join("user");
    run(&program, &[]).success();
    run("cuobjdump", &["--list-elf", program.as_str()]).says("sm_80.cubin");
    assert!(!run("readelf", &["-d", program.as_str()]).stdout.contains("libcudart"));
}

#[test]
fn the_rest_builds_without_the_toolkit() {
    let fixture = converted(WORKSPACE);
    // Hides the toolkit, if this machine has one.
    let hidden = ["-DUNBAZEL_NVCC=OFF"];
    let (tree, configured) = fixture.try_cmake(".", &hidden);
    configured.success().says("There is no nvcc");
    assert_eq!(tree.passing_tests(), names(["//:cpu"]));
    let tree = configure(&fixture, &["--@rules_cuda//cuda:enable=false"], &hidden);
    assert_eq!(tree.passing_tests(), names(["//:cpu", "//:optional"]));
}

#[test]
fn a_workspace_file_declares_the_toolkit_too() {
    let fixture = converted(
        r#"
-- WORKSPACE --
load("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")
http_archive(name = "rules_cuda", urls = ["file:///absent.zip"])
load("@rules_cuda//cuda:repositories.bzl", "register_detected_cuda_toolchains", "rules_cuda_dependencies")
rules_cuda_dependencies()
register_detected_cuda_toolchains()
-- BUILD --
cc_library(name = "blas", deps = ["@local_cuda//:cublas"])
"#,
    );
    let toolkit = fixture.read("unbazel-cmake/dependencies.cmake");
    assert!(toolkit.contains("CUDA::cublasLt"), "{toolkit}");
}

#[test]
fn copts_cannot_choose_the_architecture() {
    let fixture = Fixture::new(&WORKSPACE.replace("-DOWN", "-arch=sm_80"));
    let run = fixture.unbazel(&["convert", "--to", "cmake", "--offline"]).exits(2);
    run.says("does not allow -arch=sm_80 in 'copts'").says("BUILD:6");
}

#[test]
fn cuda_is_a_gap_under_cargo() {
    let fixture = converted(WORKSPACE);
    fixture
        .unbazel(&["convert", "--to", "cargo", "--strict"])
        .exits(3)
        .says("only the CMake back end");
}

#[test]
fn a_feature_of_the_cuda_toolchain_is_a_gap() {
    let fixture = Fixture::new(
        "-- MODULE.bazel --\nbazel_dep(name = 'rules_cuda', version = '0.3.0')\n-- k.cu --\n-- BUILD --\n\
         load('@rules_cuda//cuda:defs.bzl', 'cuda_library')\n\
         cuda_library(name = 'k', srcs = ['k.cu'], features = ['layering_check'])\n",
    );
    let convert = || fixture.unbazel(&["convert", "--to", "cmake", "--offline", "--strict"]);
    convert().success();
    fixture.edit("BUILD", "layering_check", "nvcc_relaxed_constexpr");
    convert().exits(3).says("the CUDA feature 'nvcc_relaxed_constexpr'");
}
