"""How a rule asks for the C++ toolchain, and gets it."""

CC_TOOLCHAIN_TYPE = Label("@bazel_tools//tools/cpp:toolchain_type")

CC_TOOLCHAIN_ATTRS = {}

def use_cc_toolchain(mandatory = False):
    return [config_common.toolchain_type(CC_TOOLCHAIN_TYPE, mandatory = mandatory)]

def find_cc_toolchain(ctx, *, mandatory = True):
    """The toolchain that the converted build has."""
    return unbazel.cc_toolchain

find_cpp_toolchain = find_cc_toolchain
