"""The provider of a C++ toolchain's configuration."""

load("//cc/common:builtins.bzl", "builtins")

CcToolchainConfigInfo = builtins.CcToolchainConfigInfo
