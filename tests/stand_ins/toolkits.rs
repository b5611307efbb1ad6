//! `@local_config_cuda` and `@local_config_rocm`, where their rules probe the machine.

use super::{beside_far, convert, status};
use crate::support::{Fixture, names};

fn probing(files: &str) -> Fixture {
    let rules = r#"
load(":probe.bzl", "configure")
configure(name = "local_config_cuda")
configure(name = "local_config_rocm")
-- probe.bzl --
configure = repository_rule(lambda ctx: ctx.which("compiler"))
"#;
    beside_far(&format!("{rules}{files}"))
}

#[test]
#[ignore = "needs nvcc"]
fn a_program_links_the_cuda_toolkit_that_cmake_finds() {
    let mut fixture = probing(
        r#"
-- BUILD --
load("@local_config_cuda//cuda:build_defs.bzl", "cuda_library", "if_cuda")
cuda_library(name = "kernel", srcs = ["kernel.cu.cc"])
cc_test(
    name = "version_test",
    srcs = ["version_test.cc"],
    local_defines = if_cuda(["ENABLED=1"], ["ENABLED=0"]),
    deps = [":kernel", "@local_config_cuda//cuda:cuda_headers", "@local_config_cuda//cuda:cudart"],
)
-- .bazelrc --
build --repo_env=TF_NEED_CUDA=1
-- kernel.cu.cc --
__global__ void clear(int* cell) { *cell = 0; }
int compiled_by_nvcc() { return __CUDACC_VER_MAJOR__ > 0 && GOOGLE_CUDA; }
-- version_test.cc --
#include <cuda.h>
#include "third_party/gpus/cuda/cuda_config.h"
#include "third_party/gpus/cuda/include/cuda_runtime_api.h"
int compiled_by_nvcc();
// This call needs no GPU.
int main() {
  const char* name = cudaGetErrorName(cudaErrorInvalidValue);
  return ENABLED && compiled_by_nvcc() && CUDA_VERSION > 0 && name[0] == 'c' && sizeof TF_CUDART_VERSION ? 0 : 1;
}
"#,
    );
    convert(&fixture).says("CUDAToolkit");
    let flags = fixture.flags("cmake", &["--@local_config_cuda//:enable_cuda"]);
    fixture.leave_bazel();
    let tree = fixture.cmake(&flags.iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!(tree.passing_tests(), names(["//:version_test"]));
}

#[test]
fn the_whole_cuda_toolkit_is_one_library() {
    let fixture =
        probing("-- BUILD --\ncc_library(name = 'op', deps = ['@local_config_cuda//cuda'])\n");
    convert(&fixture);
    assert_eq!(status(&fixture, "//:op"), "converted");
    assert!(fixture.read("unbazel-cmake/dependencies.cmake").contains("CUDA::cufft"));
}

#[test]
fn a_program_uses_the_rocm_packages_if_rocm_is_configured() {
    let mut fixture = probing(
        r#"
-- BUILD --
load("@local_config_rocm//rocm:build_defs.bzl", "if_rocm_is_configured")
cc_test(
    name = "hip_test",
    srcs = ["hip_test.c"],
    deps = if_rocm_is_configured([
        "@local_config_rocm//rocm:hipblas",
        "@local_config_rocm//rocm:rocm_headers",
        "@local_config_rocm//rocm:rocm_rpath",
    ]),
)
-- hip_test.c --
int main(void) { return FROM_HIP + FROM_HIPBLAS - 3; }
-- ../rocm/lib/cmake/hip/hip-config.cmake --
add_library(hip::host INTERFACE IMPORTED)
target_compile_definitions(hip::host INTERFACE FROM_HIP=1)
-- ../rocm/lib/cmake/hipblas/hipblas-config.cmake --
add_library(roc::hipblas INTERFACE IMPORTED)
target_compile_definitions(roc::hipblas INTERFACE FROM_HIPBLAS=2)
"#,
    );
    assert!(!convert(&fixture).stdout.contains("hipblas"));
    fixture.write(".bazelrc", "build --repo_env=TF_NEED_ROCM=1");
    convert(&fixture).says("looks for these on the system: hip, hipblas.");
    fixture.leave_bazel();
    let prefix = format!("-DCMAKE_PREFIX_PATH={}/rocm", fixture.scratch());
    assert_eq!(fixture.cmake(&[&prefix]).passing_tests(), names(["//:hip_test"]));
}

#[test]
#[ignore = "needs HIP"]
fn a_program_calls_the_installed_hip_runtime() {
    let mut fixture = probing(
        r#"
-- BUILD --
cc_test(
    name = "hip_test",
    srcs = ["hip_test.cc"],
    deps = [
        "@local_config_rocm//rocm:hip_runtime",
        "@local_config_rocm//rocm:rocm_headers",
    ],
)
-- hip_test.cc --
#include <hip/hip_runtime_api.h>
#include <string>
int main() { return std::string(hipGetErrorName(hipErrorInvalidValue)) != "hipErrorInvalidValue"; }
"#,
    );
    convert(&fixture).says("looks for these on the system: hip.");
    fixture.leave_bazel();
    // Debian's HIP is older than CMake 4 accepts.
    let tree = fixture.cmake(&["-DCMAKE_POLICY_VERSION_MINIMUM=3.5"]);
    assert_eq!(tree.passing_tests(), names(["//:hip_test"]));
}

#[test]
fn what_a_stand_in_lacks_has_the_gap_of_the_real_repository() {
    let fixture = probing(
        r#"
-- BUILD --
cc_library(name = "target", deps = ["@local_config_cuda//cuda:novel"])
cc_library(name = "package", deps = ["@local_config_cuda//novel:lib"])
"#,
    );
    convert(&fixture).says(r#""@local_config_cuda" = "probe""#);
    for label in ["//:target", "//:package"] {
        assert!(status(&fixture, label).ends_with("it looks for the program compiler"), "{label}");
    }
}
