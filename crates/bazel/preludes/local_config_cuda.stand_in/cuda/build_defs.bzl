"""The macros of @local_config_cuda.

As with the real rule, CUDA is configured if --repo_env sets TF_NEED_CUDA=1, and used if the flag
//:enable_cuda is on.
"""

_CONFIGURED = unbazel.repo_env("TF_NEED_CUDA") == "1"

def _listed(variable):
    return [item for item in unbazel.repo_env(variable).split(",") if item]

def _numbers(version):
    return [int(part) for part in version.replace("_", ".").split(".") if part.isdigit()]

def if_cuda(if_true, if_false = []):
    return select({Label("//:is_cuda_enabled"): if_true, "//conditions:default": if_false})

def if_cuda_clang(if_true, if_false = []):
    return select({Label("//cuda:using_clang"): if_true, "//conditions:default": if_false})

def if_cuda_clang_opt(if_true, if_false = []):
    return select({Label("//cuda:using_clang_opt"): if_true, "//conditions:default": if_false})

def cuda_compiler(if_cuda_clang, if_nvcc, neither = []):
    return select({
        Label("//cuda:using_clang"): if_cuda_clang,
        Label("//cuda:using_nvcc"): if_nvcc,
        "//conditions:default": neither,
    }) if _CONFIGURED else neither

def if_cuda_is_configured(x, no_cuda = []):
    return x if _CONFIGURED else no_cuda

def if_version_equal_or_greater_than(lib_version, dist_version, if_true, if_false = []):
    return if_true if _numbers(lib_version) >= _numbers(dist_version) else if_false

def if_cuda_newer_than(wanted_ver, if_true, if_false = []):
    version = unbazel.repo_env("HERMETIC_CUDA_VERSION") or unbazel.repo_env("TF_CUDA_VERSION")
    return if_version_equal_or_greater_than(version, wanted_ver, if_true, if_false) if _CONFIGURED else if_false

def is_cuda_configured():
    return _CONFIGURED

def cuda_default_copts():
    return if_cuda(["-DGOOGLE_CUDA=1"])

def cuda_gpu_architectures():
    given = _listed("HERMETIC_CUDA_COMPUTE_CAPABILITIES") or _listed("TF_CUDA_COMPUTE_CAPABILITIES")
    return given if _CONFIGURED else []

def cuda_library(copts = [], deps = [], tags = [], **kwargs):
    native.cc_library(
        copts = cuda_default_copts() + copts,
        deps = deps + if_cuda_is_configured([Label("//cuda:implicit_cuda_headers_dependency")]),
        tags = tags + ["gpu"],
        **kwargs
    )

def cuda_cc_test(copts = [], **kwargs):
    native.cc_test(copts = copts + cuda_default_copts(), **kwargs)

def if_static_cuda(if_true, if_false = []):
    return if_false

if_cuda_exec = if_cuda
if_static_cudnn = if_static_cuda
if_static_nvrtc = if_static_cuda
