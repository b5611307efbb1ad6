"""Picks one file from a target's outputs."""

def _select_file_impl(ctx):
    subpath = ctx.attr.subpath.replace("\\", "/")
    for file in ctx.files.srcs:
        if file.path.endswith(subpath):
            return [DefaultInfo(files = depset([file]))]
    fail("none of %s ends in '%s'" % ([file.path for file in ctx.files.srcs], subpath))

select_file = rule(
    implementation = _select_file_impl,
    attrs = {
        "srcs": attr.label(allow_files = True, mandatory = True),
        "subpath": attr.string(mandatory = True),
    },
)
