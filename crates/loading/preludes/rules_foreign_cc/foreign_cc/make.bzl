"""`make`."""

load("//foreign_cc/private:framework.bzl", "ATTRS", "attributes", "build", "copy_sources", "line")

MAKE_ATTRS = ATTRS | attributes(
    string_list = "args dynamic_module_ldflags_vars executable_ldflags_vars shared_ldflags_vars",
) | {"targets": attr.string_list(default = ["", "install"])}

def make_commands(ctx, *variables):
    return [line(ctx, ctx.attr.tool_prefix, "make", target, *(ctx.attr.args + list(variables))) for target in ctx.attr.targets]

def _make_impl(ctx):
    return build(ctx, [copy_sources(ctx)] + make_commands(ctx, "PREFIX=" + ctx.attr.install_prefix))

make = rule(
    implementation = _make_impl,
    attrs = MAKE_ATTRS | {"install_prefix": attr.string(default = '"$INSTALLDIR"')},
)
