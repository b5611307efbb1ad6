"""Copies a file, replacing text in it."""

def _expand_template_impl(ctx):
    ctx.actions.expand_template(
        output = ctx.outputs.out,
        substitutions = ctx.attr.substitutions,
        template = ctx.file.template,
    )

expand_template = rule(
    implementation = _expand_template_impl,
    attrs = {
        "out": attr.output(mandatory = True),
        "substitutions": attr.string_dict(mandatory = True),
        "template": attr.label(allow_single_file = True, mandatory = True),
    },
)
