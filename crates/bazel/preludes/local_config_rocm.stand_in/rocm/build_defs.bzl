"""The macros of @local_config_rocm on a machine without ROCm."""

def if_rocm(if_true, if_false = []):
    return select({Label("//rocm:using_hipcc"): if_true, "//conditions:default": if_false})

def if_rocm_is_configured(if_true, if_false = []):
    return select({"//conditions:default": if_false})

def is_rocm_configured():
    return False

def rocm_default_copts():
    return []

def rocm_copts(opts = []):
    return []

def rocm_gpu_architectures():
    return []

def rocm_version_number():
    return 0

def rocm_library(**kwargs):
    native.cc_library(**kwargs)

if_cuda_or_rocm = if_rocm_is_configured
if_gpu_is_configured = if_rocm_is_configured
if_rocm_hipblaslt = if_rocm_is_configured
