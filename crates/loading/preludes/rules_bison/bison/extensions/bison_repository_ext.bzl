"""Chooses a version of bison under Bazel. The converted build runs the installed one."""

load("@rules_m4//m4:installed.bzl", "version_extension")

bison_repository_ext = version_extension()
