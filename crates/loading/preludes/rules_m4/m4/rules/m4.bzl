"""Expands macros with the installed m4."""

def _m4_impl(ctx):
    text = ctx.outputs.output or ctx.actions.declare_file(ctx.label.name)
    inputs, outputs, options = list(ctx.files.srcs), [text], []
    if ctx.outputs.freeze_state:
        if ctx.outputs.freeze_state.extension != "m4f":
            fail("freeze_state must end in .m4f")
        outputs.append(ctx.outputs.freeze_state)
        options.append("--freeze-state=" + ctx.outputs.freeze_state.path)
    if ctx.file.reload_state:
        inputs.append(ctx.file.reload_state)
        options.append("--reload-state=" + ctx.file.reload_state.path)
    ctx.actions.run_shell(
        command = '"${@:2}" >"$1"',
        arguments = [text.path, ctx.executable._m4.path] + options + ctx.attr.m4_options + [src.path for src in ctx.files.srcs],
        inputs = inputs,
        outputs = outputs,
        tools = [ctx.executable._m4],
        mnemonic = "M4",
        use_default_shell_env = True,
    )
    return [DefaultInfo(files = depset(outputs))]

m4 = rule(
    implementation = _m4_impl,
    attrs = {
        "freeze_state": attr.output(),
        "m4_options": attr.string_list(),
        "output": attr.output(),
        "reload_state": attr.label(allow_single_file = [".m4f"]),
        "srcs": attr.label_list(allow_empty = False, allow_files = True, mandatory = True),
        "_m4": attr.label(cfg = "exec", default = "//m4", executable = True),
    },
)
