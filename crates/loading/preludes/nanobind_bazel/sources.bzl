"""nanobind's library is compiled with each project, from the sources in its Python package."""

def _nanobind_sources_impl(ctx):
    folder = ctx.actions.declare_directory(ctx.label.name)
    ctx.actions.run(
        executable = ctx.executable._copy,
        arguments = [folder.path, ctx.outputs.source.path],
        outputs = [folder, ctx.outputs.source],
        progress_message = "Copying the sources of nanobind",
    )
    return [DefaultInfo(files = depset([folder]))]

nanobind_sources = rule(
    implementation = _nanobind_sources_impl,
    attrs = {
        "source": attr.output(),
        "_copy": attr.label(default = ":copy_sources", cfg = "exec", executable = True),
    },
)
