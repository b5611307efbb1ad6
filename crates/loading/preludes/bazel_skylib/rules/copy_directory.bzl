"""Copies a folder."""

def copy_directory_action(ctx, src, dst, is_windows = False):
    ctx.actions.run(
        executable = "cp",
        arguments = ["-fRL", src.path + "/.", dst.path],
        inputs = [src],
        outputs = [dst],
        use_default_shell_env = True,
    )

def _copy_directory_impl(ctx):
    out = ctx.actions.declare_directory(ctx.attr.out)
    copy_directory_action(ctx, ctx.file.src, out)
    return [DefaultInfo(files = depset([out]), runfiles = ctx.runfiles(files = [out]))]

copy_directory = rule(
    implementation = _copy_directory_impl,
    attrs = {
        "out": attr.string(mandatory = True),
        "src": attr.label(allow_single_file = True, mandatory = True),
    },
)
