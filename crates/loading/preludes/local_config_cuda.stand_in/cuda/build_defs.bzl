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

_COMMON_ATTRS = ["target_compatible_with", "testonly", "visibility"]
_DEVICE_ATTRS = ["alwayslink", "defines", "includes", "local_defines", "srcs"]

def cuda_library(name, copts = [], deps = [], tags = [], **kwargs):
    """A library whose sources are C++, or CUDA where that is configured and enabled."""
    copts = cuda_default_copts() + copts
    tags = tags + ["gpu"]
    if not _CONFIGURED:
        native.cc_library(name = name, copts = copts, deps = deps, tags = tags, **kwargs)
        return
    common = {key: kwargs[key] for key in _COMMON_ATTRS if key in kwargs}
    unbazel.cuda_library(
        name = "_%s_device" % name,
        hdrs = (kwargs.get("hdrs") or []) + (kwargs.get("textual_hdrs") or []),
        copts = copts,
        deps = deps + [Label("//cuda:implicit_cuda_headers_dependency")],
        tags = {tag: None for tag in tags + ["manual"]}.keys(),
        **dict(common, **{key: kwargs[key] for key in _DEVICE_ATTRS if key in kwargs})
    )
    srcs = kwargs.pop("srcs", None)
    native.cc_library(name = "_%s_host" % name, srcs = srcs, copts = copts, deps = deps, tags = ["manual"], **kwargs)

    # What a library gives its users, such as `linkopts` and `data`, is the same either way.
    compiled = if_cuda([":_%s_device" % name], [":_%s_host" % name])
    native.cc_library(name = name, deps = compiled, tags = tags, **kwargs)

def cuda_cc_test(copts = [], **kwargs):
    native.cc_test(copts = copts + cuda_default_copts(), **kwargs)

def if_static_cuda(if_true, if_false = []):
    return if_false

if_cuda_exec = if_cuda
if_static_cudnn = if_static_cuda
if_static_nvrtc = if_static_cuda
