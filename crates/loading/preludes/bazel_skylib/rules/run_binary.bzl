"""Runs a program as a build step, without a shell."""

def _run_binary_impl(ctx):
    tool = [ctx.attr.tool]
    ctx.actions.run(
        executable = ctx.executable.tool,
        arguments = [ctx.expand_location(arg, tool) for arg in ctx.attr.args],
        env = {name: ctx.expand_location(value, tool) for name, value in ctx.attr.env.items()},
        inputs = ctx.files.srcs,
        outputs = ctx.outputs.outs,
        mnemonic = "RunBinary",
        use_default_shell_env = True,
    )
    return [DefaultInfo(files = depset(ctx.outputs.outs), runfiles = ctx.runfiles(files = ctx.outputs.outs))]

run_binary = rule(
    implementation = _run_binary_impl,
    attrs = {
        "args": attr.string_list(),
        "env": attr.string_dict(),
        "outs": attr.output_list(mandatory = True),
        "srcs": attr.label_list(allow_files = True),
        "tool": attr.label(allow_files = True, cfg = "exec", executable = True, mandatory = True),
    },
)
