"""Chooses a version of flex under Bazel. The converted build runs the installed one."""

load("@rules_m4//m4:installed.bzl", "version_extension")

flex_repository_ext = version_extension()
