"""The older names of rules_cc's find_cc_toolchain.bzl."""

load("@rules_cc//cc:find_cc_toolchain.bzl", "CC_TOOLCHAIN_TYPE", "find_cc_toolchain", "use_cc_toolchain")

CPP_TOOLCHAIN_TYPE = CC_TOOLCHAIN_TYPE

find_cpp_toolchain = find_cc_toolchain

use_cpp_toolchain = use_cc_toolchain
