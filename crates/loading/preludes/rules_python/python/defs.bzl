"""The Python rules and providers."""

load(":builtins.bzl", "builtins")

py_binary = native.py_binary
py_library = native.py_library
py_test = native.py_test

PyInfo = builtins.PyInfo
