"""The C and C++ rules and providers."""

load("//cc/common:builtins.bzl", "builtins")

cc_binary = native.cc_binary
cc_import = native.cc_import
cc_library = native.cc_library
cc_proto_library = native.cc_proto_library
cc_shared_library = native.cc_shared_library
cc_static_library = native.cc_static_library
cc_test = native.cc_test
objc_import = native.objc_import
objc_library = native.objc_library

CcInfo = builtins.CcInfo
CcToolchainConfigInfo = builtins.CcToolchainConfigInfo
DebugPackageInfo = builtins.DebugPackageInfo
cc_common = builtins.cc_common

# These set up Bazel's own compiler, and build nothing.
cc_toolchain = native.cc_toolchain
cc_toolchain_suite = native.cc_toolchain_suite
fdo_prefetch_hints = native.fdo_prefetch_hints
fdo_profile = native.fdo_profile
