"""Lets a rule run the installed flex."""

FLEX_TOOLCHAIN_TYPE = "@rules_flex//flex:toolchain_type"

def flex_toolchain(ctx):
    return ctx.toolchains[FLEX_TOOLCHAIN_TYPE].flex_toolchain
