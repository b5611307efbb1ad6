"""The macros of @local_config_cuda on a machine without CUDA."""

def if_cuda(if_true, if_false = []):
    return select({Label("//:is_cuda_enabled"): if_true, "//conditions:default": if_false})

def if_cuda_clang(if_true, if_false = []):
    return select({Label("//cuda:using_clang"): if_true, "//conditions:default": if_false})

def if_cuda_is_configured(x, no_cuda = []):
    return select({"//conditions:default": no_cuda})

def if_cuda_newer_than(wanted_ver, if_true, if_false = []):
    return select({"//conditions:default": if_false})

def is_cuda_configured():
    return False

def cuda_default_copts():
    return []

def cuda_gpu_architectures():
    return []

def cuda_library(**kwargs):
    native.cc_library(**kwargs)

def cuda_cc_test(**kwargs):
    native.cc_test(**kwargs)

if_cuda_exec = if_cuda
