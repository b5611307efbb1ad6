"""Python extensions with nanobind. Each links its own copy of nanobind's library."""

load("@bazel_skylib//rules:copy_file.bzl", "copy_file")

_MSVC = Label("@rules_cc//cc/compiler:msvc-cl")
_NANOBIND = [Label("//:nanobind")]

NANOBIND_COPTS = select({
    _MSVC: [],
    "//conditions:default": ["-fvisibility=hidden", "-fno-strict-aliasing", "-fexceptions", "-frtti"],
})

def nanobind_extension(name, domain = "", copts = [], deps = [], local_defines = [], nanobind_link_mode = None, **kwargs):  # @unused
    """The module NAME.so, its copies for Windows and for the stable ABI, and the alias NAME."""
    native.cc_binary(
        name = name + ".so",
        copts = copts + NANOBIND_COPTS,
        linkshared = True,
        local_defines = local_defines + (["NB_DOMAIN=" + domain] if domain else []),
        deps = deps + _NANOBIND,
        **kwargs
    )
    shared = {key: kwargs.get(key) for key in ["testonly", "visibility"]}
    for ending in ["abi3.so", "pyd"]:
        copy = "%s_copy_so_to_%s" % (name, ending.replace(".", "_"))
        copy_file(name = copy, src = name + ".so", out = name + "." + ending, tags = ["manual"], **shared)
    unix = select({Label("//:pyunlimitedapi"): name + ".so", "//conditions:default": name + ".abi3.so"})
    native.alias(name = name + "_unix", actual = unix, tags = ["manual"], **shared)
    native.alias(
        name = name,
        actual = select({Label("@platforms//os:windows"): name + ".pyd", "//conditions:default": name + "_unix"}),
        tags = kwargs.get("tags"),
        **shared
    )

def nanobind_library(name, copts = [], deps = [], nanobind_link_mode = None, **kwargs):  # @unused
    """A library for extensions to link."""
    native.cc_library(name = name, copts = copts + NANOBIND_COPTS, deps = deps + _NANOBIND, **kwargs)

def nanobind_shared_library(name, deps = [], **kwargs):
    """A shared library for extensions to link."""
    native.cc_shared_library(name = name, deps = deps + _NANOBIND, **kwargs)

def nanobind_test(name, copts = [], deps = [], nanobind_link_mode = None, **kwargs):  # @unused
    """A C++ test."""
    native.cc_test(name = name, copts = copts + NANOBIND_COPTS, deps = deps + _NANOBIND, **kwargs)
