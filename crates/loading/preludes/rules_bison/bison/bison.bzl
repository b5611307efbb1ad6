"""The public symbols of rules_bison."""

load("//bison/rules:bison.bzl", _bison = "bison", _bison_cc_library = "bison_cc_library")
load(":toolchain_type.bzl", _TYPE = "BISON_TOOLCHAIN_TYPE", _toolchain = "bison_toolchain")

BISON_TOOLCHAIN_TYPE = _TYPE
bison = _bison
bison_cc_library = _bison_cc_library
bison_java_library = unbazel.unavailable("bison_java_library")
bison_toolchain = _toolchain

def bison_register_toolchains(version = None, extra_copts = []):
    """Does nothing: the converted build runs the installed bison."""
