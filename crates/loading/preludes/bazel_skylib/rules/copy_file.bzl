"""Copies a file."""

load(":output.bzl", "one_output")

def _copy_file_impl(ctx):
    src, out = ctx.file.src, ctx.outputs.out
    if ctx.attr.allow_symlink:
        ctx.actions.symlink(output = out, target_file = src, is_executable = ctx.attr.is_executable)
    else:
        ctx.actions.run(
            executable = "cp",
            arguments = ["-f", src.path, out.path],
            inputs = [src],
            outputs = [out],
            use_default_shell_env = True,
        )
    return one_output(ctx, ctx.attr.is_executable)

_ATTRS = {
    "allow_symlink": attr.bool(),
    "is_executable": attr.bool(),
    "out": attr.output(mandatory = True),
    "src": attr.label(allow_single_file = True, mandatory = True),
}

_copy_file = rule(implementation = _copy_file_impl, attrs = _ATTRS)

_copy_xfile = rule(implementation = _copy_file_impl, attrs = _ATTRS, executable = True)

def copy_file(name, src, out, is_executable = False, allow_symlink = None, **kwargs):
    (_copy_xfile if is_executable else _copy_file)(
        name = name,
        src = src,
        out = out,
        allow_symlink = not is_executable if allow_symlink == None else allow_symlink,
        is_executable = is_executable,
        **kwargs
    )
