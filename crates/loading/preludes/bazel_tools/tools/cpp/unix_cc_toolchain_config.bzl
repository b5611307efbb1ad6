"""The older place of rules_cc's file of this name."""

load("@rules_cc//cc/private/toolchain:unix_cc_toolchain_config.bzl", _config = "cc_toolchain_config")

cc_toolchain_config = _config
