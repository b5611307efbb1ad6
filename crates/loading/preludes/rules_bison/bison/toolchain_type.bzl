"""Lets a rule run the installed bison."""

BISON_TOOLCHAIN_TYPE = "@rules_bison//bison:toolchain_type"

def bison_toolchain(ctx):
    return ctx.toolchains[BISON_TOOLCHAIN_TYPE].bison_toolchain
