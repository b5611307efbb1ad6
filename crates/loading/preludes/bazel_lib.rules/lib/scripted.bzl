"""A toolchain whose one program is a script."""

def _script_impl(ctx):
    program = ctx.actions.declare_file("bin/" + ctx.label.name)
    ctx.actions.expand_template(template = ctx.file.src, output = program, is_executable = True)
    return [
        DefaultInfo(files = depset([program])),
        platform_common.ToolchainInfo(**{ctx.label.name + "_info": unbazel.partial(bin = program)}),
    ]

_script = rule(implementation = _script_impl, attrs = {"src": attr.label(allow_single_file = True)})

def scripted_toolchain(name, src):
    _script(name = name, src = src)
    native.toolchain_type(name = name + "_toolchain_type")
    native.toolchain(name = name + "_toolchain", toolchain = name, toolchain_type = name + "_toolchain_type")
