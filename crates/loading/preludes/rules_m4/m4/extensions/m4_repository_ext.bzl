"""Chooses a version of m4 under Bazel. The converted build runs the installed one."""

load("@rules_m4//m4:installed.bzl", "version_extension")

m4_repository_ext = version_extension()
