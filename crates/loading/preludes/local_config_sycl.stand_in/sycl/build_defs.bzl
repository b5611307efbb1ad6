"""The macros of @local_config_sycl on a machine without SYCL."""

def if_sycl(if_true, if_false = []):
    return if_false

def sycl_library(**kwargs):
    native.cc_library(**kwargs)

if_sycl_is_configured = if_sycl
if_sycl_build_is_configured = if_sycl
