load("@pybind11_bazel//:build_defs.bzl", "pybind11_targets")

pybind11_targets()
