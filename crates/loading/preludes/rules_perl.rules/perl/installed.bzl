"""A toolchain of rules_perl whose interpreter is the installed one."""

def _installed_perl_impl(ctx):
    perl = ctx.executable.program
    variables = platform_common.TemplateVariableInfo({
        "PERL": perl.path,
        "PERL_RLOCATIONPATH": perl.short_path.removeprefix("../"),
    })

    # An installed interpreter finds its own library. Extensions in XS would need more fields.
    runtime = unbazel.partial(interpreter = perl, perlopt = [], runtime = depset([perl]))
    return [
        platform_common.ToolchainInfo(name = ctx.label.name, make_variables = variables, perl_runtime = runtime),
        variables,
    ]

installed_perl = rule(
    implementation = _installed_perl_impl,
    attrs = {"program": attr.label(cfg = "exec", executable = True)},
)
