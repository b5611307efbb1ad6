"""Gives commands the installed interpreter, as `$(PYTHON3)`."""

def _current_py_toolchain_impl(ctx):
    interpreter = ctx.executable.interpreter
    return [
        DefaultInfo(files = depset([interpreter]), runfiles = ctx.runfiles([interpreter])),
        platform_common.TemplateVariableInfo({"PYTHON3": interpreter.path, "PYTHON3_ROOTPATH": interpreter.short_path}),
    ]

current_py_toolchain = rule(
    implementation = _current_py_toolchain_impl,
    attrs = {"interpreter": attr.label(cfg = "exec", executable = True)},
)
