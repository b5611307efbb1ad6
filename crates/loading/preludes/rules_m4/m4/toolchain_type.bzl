"""Lets a rule run the installed m4."""

M4_TOOLCHAIN_TYPE = "@rules_m4//m4:toolchain_type"

def m4_toolchain(ctx):
    return ctx.toolchains[M4_TOOLCHAIN_TYPE].m4_toolchain
