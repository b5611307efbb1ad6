"""The public symbols of rules_m4."""

load("//m4/rules:m4.bzl", _m4 = "m4")
load(":toolchain_type.bzl", _TYPE = "M4_TOOLCHAIN_TYPE", _toolchain = "m4_toolchain")

M4_TOOLCHAIN_TYPE = _TYPE
m4 = _m4
m4_toolchain = _toolchain

def m4_register_toolchains(version = None, extra_copts = []):
    """Does nothing: the converted build runs the installed m4."""
