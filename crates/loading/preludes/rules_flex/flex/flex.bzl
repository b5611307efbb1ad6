"""The public symbols of rules_flex."""

load("//flex/rules:flex.bzl", _flex = "flex", _flex_cc_library = "flex_cc_library")
load(":toolchain_type.bzl", _TYPE = "FLEX_TOOLCHAIN_TYPE", _toolchain = "flex_toolchain")

FLEX_TOOLCHAIN_TYPE = _TYPE
flex = _flex
flex_cc_library = _flex_cc_library
flex_toolchain = _toolchain

def flex_register_toolchains(version = None, extra_copts = []):
    """Does nothing: the converted build runs the installed flex."""
