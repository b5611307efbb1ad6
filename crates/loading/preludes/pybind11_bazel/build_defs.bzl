"""Python extensions with pybind11: the workspace's own copy, or else the installed one."""

_MSVC = Label("@rules_cc//cc/compiler:msvc-cl")
_WINDOWS = Label("@platforms//os:windows")
_INCOMPATIBLE = [Label("@platforms//:incompatible")]
_HEADERS = Label("@rules_python//python/cc:current_py_cc_headers")

PYBIND_COPTS = select({_MSVC: [], "//conditions:default": ["-fexceptions"]})
PYBIND_FEATURES = ["-parse_headers", "-use_header_modules"]
PYBIND_DEPS = [Label("@pybind11//:pybind11"), _HEADERS]

def pybind_extension(name, copts = [], linkopts = [], deps = [], target_compatible_with = [], **kwargs):
    """The module NAME.so, or NAME.pyd on Windows, and the alias NAME."""
    for ending, on_windows, elsewhere in [(".so", _INCOMPATIBLE, []), (".pyd", [], _INCOMPATIBLE)]:
        native.cc_binary(
            name = name + ending,
            copts = copts + select({_MSVC: [], "//conditions:default": ["-fexceptions", "-fvisibility=hidden"]}),
            linkopts = linkopts + select({
                _WINDOWS: [],
                Label("@platforms//os:macos"): ["-undefined", "dynamic_lookup"],
                "//conditions:default": ["-Wl,-Bsymbolic"],
            }),
            linkshared = True,
            target_compatible_with = target_compatible_with + select({_WINDOWS: on_windows, "//conditions:default": elsewhere}),
            deps = deps + PYBIND_DEPS,
            **kwargs
        )
    native.alias(
        name = name,
        actual = select({_WINDOWS: name + ".pyd", "//conditions:default": name + ".so"}),
        tags = kwargs.get("tags"),
        testonly = kwargs.get("testonly"),
        visibility = kwargs.get("visibility"),
    )

def pybind_library(name, copts = [], deps = [], **kwargs):
    """A library for extensions to link."""
    native.cc_library(name = name, copts = copts + PYBIND_COPTS, deps = deps + PYBIND_DEPS, **kwargs)

def pybind_library_test(name, copts = [], deps = [], **kwargs):
    """A C++ test that links the interpreter."""
    interpreter = Label("@rules_python//python/cc:current_py_cc_libs")
    native.cc_test(name = name, copts = copts + PYBIND_COPTS, deps = deps + PYBIND_DEPS + [interpreter], **kwargs)

def pybind11_targets():
    """The BUILD file of pybind11's archive."""
    native.cc_library(
        name = "pybind11",
        hdrs = native.glob(["include/pybind11/**/*.h"]),
        includes = ["include"],
        visibility = ["//visibility:public"],
        deps = [_HEADERS],
    )
    native.alias(name = "msvc_compiler", actual = _MSVC, visibility = ["//visibility:public"])
    native.alias(name = "osx", actual = Label("@platforms//os:macos"), visibility = ["//visibility:public"])
