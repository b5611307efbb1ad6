"""The rules and macros of rules_cuda."""

cuda_library = unbazel.cuda_library
cuda_objects = unbazel.cuda_objects

_LIBRARY_ONLY = "alwayslink archs copts defines deps hdrs linkopts local_defines ptxasopts rdc srcs".split(" ")
_PROGRAM_ONLY = "args data env env_inherit flaky local output_licenses shard_count size timeout".split(" ")

def _program(rule, name, attrs):
    """A library _NAME with all the code, and a program that links it and has its host_* options."""
    library = {key: value for key, value in attrs.items() if key not in _PROGRAM_ONLY}
    library.setdefault("alwayslink", True)
    cuda_library(name = "_" + name, **library)
    program = {key.removeprefix("host_"): value for key, value in attrs.items() if key not in _LIBRARY_ONLY}
    rule(name = name, deps = [":_" + name], **program)

def cuda_binary(name, **attrs):
    _program(native.cc_binary, name, attrs)

def cuda_test(name, **attrs):
    _program(native.cc_test, name, dict({"testonly": True}, **attrs))

def _when(condition, if_true, if_false):
    return select({Label(condition): if_true, "//conditions:default": if_false})

def requires_cuda():
    incompatible = [Label("@platforms//:incompatible")]
    return if_cuda([], incompatible) + _when("//cuda:is_valid_toolchain_found", [], incompatible)

def if_cuda(if_true, if_false = []):
    return _when("//cuda:is_enabled", if_true, if_false)

def if_linux(if_true, if_false = []):
    return _when("@platforms//os:linux", if_true, if_false)

def if_windows(if_true, if_false = []):
    return _when("@platforms//os:windows", if_true, if_false)

def cc_import_versioned_sos(name, shared_library):
    native.cc_library(
        name = name,
        srcs = native.glob([shared_library + "*"], allow_empty = True),
        target_compatible_with = [Label("@platforms//os:linux")],
    )
