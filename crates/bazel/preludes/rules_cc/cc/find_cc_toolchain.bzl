"""How a rule asks for the C++ toolchain, and gets it."""

CC_TOOLCHAIN_TYPE = Label("@bazel_tools//tools/cpp:toolchain_type")

CC_TOOLCHAIN_ATTRS = {}

def use_cc_toolchain(mandatory = False):
    return [config_common.toolchain_type(CC_TOOLCHAIN_TYPE, mandatory = mandatory)]

def find_cc_toolchain(ctx, *, mandatory = True):
    toolchain = ctx.toolchains[CC_TOOLCHAIN_TYPE]
    if toolchain == None and mandatory:
        fail("%s needs a C++ toolchain" % ctx.label)
    return getattr(toolchain, "cc", toolchain)

find_cpp_toolchain = find_cc_toolchain
