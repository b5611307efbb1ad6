"""The macros of @local_config_rocm.

As with the real rule, ROCm is configured if --repo_env sets TF_NEED_ROCM=1, and used with
--define=using_rocm_hipcc=true.
"""

_CONFIGURED = unbazel.repo_env("TF_NEED_ROCM") == "1"
_CUDA_OR_ROCM = _CONFIGURED or unbazel.repo_env("TF_NEED_CUDA") == "1"

def if_rocm(if_true, if_false = []):
    return select({Label("//rocm:using_hipcc"): if_true, "//conditions:default": if_false})

def if_rocm_is_configured(if_true, if_false = []):
    return if_true if _CONFIGURED else if_false

def if_cuda_or_rocm(if_true, if_false = []):
    return if_true if _CUDA_OR_ROCM else if_false

def is_rocm_configured():
    return _CONFIGURED

def rocm_default_copts():
    return []

def rocm_copts(opts = []):
    return if_rocm_is_configured(opts)

def rocm_gpu_architectures():
    return if_rocm_is_configured([name for name in unbazel.repo_env("TF_ROCM_AMDGPU_TARGETS").split(",") if name])

def rocm_version_number():
    return 0

def rocm_library(**kwargs):
    native.cc_library(**kwargs)

def select_threshold(value, above_or_eq, threshold, below):
    return above_or_eq if value >= threshold else below

if_gpu_is_configured = if_cuda_or_rocm
if_rocm_hipblaslt = if_rocm_is_configured
rocm_hipblaslt = is_rocm_configured
