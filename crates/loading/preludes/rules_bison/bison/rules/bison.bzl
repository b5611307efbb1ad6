"""Makes parsers with the installed bison."""

load("@rules_m4//m4:installed.bzl", "LIBRARY_ATTRS", "library")

_ATTRS = {
    "bison_options": attr.string_list(),
    "skeleton": attr.label(allow_single_file = True),
    "src": attr.label(allow_single_file = [".y", ".yy", ".y++", ".yxx", ".ypp"], mandatory = True),
    "_bison": attr.label(cfg = "exec", default = "//bison", executable = True),
}

def _parser(ctx):
    is_c = ctx.file.src.extension == "y"
    flags = {
        "--output=": ".c" if is_c else ".cc",
        "--defines=": ".h",
        "--xml=": "_report.xml",
        "--graph=": "_report.dot",
        "--report-file=": "_report.txt",
    }
    outputs = [ctx.actions.declare_file(ctx.label.name + ending) for ending in flags.values()]
    options = ["-Wall", "--language=c" if is_c else "--language=c++", "--report=all"]
    options += [flag + file.path for flag, file in zip(flags.keys(), outputs)]
    options += ["--skeleton=" + file.path for file in ctx.files.skeleton]
    ctx.actions.run(
        executable = ctx.executable._bison,
        arguments = options + ctx.attr.bison_options + [ctx.file.src.path],
        inputs = ctx.files.src + ctx.files.skeleton,
        outputs = outputs,
        mnemonic = "Bison",
        use_default_shell_env = True,
    )
    return outputs[0], outputs[1], OutputGroupInfo(bison_report = depset(outputs[2:]))

def _bison_impl(ctx):
    source, header, reports = _parser(ctx)
    return [DefaultInfo(files = depset([source, header])), reports]

def _bison_cc_library_impl(ctx):
    source, header, reports = _parser(ctx)
    return [library(ctx, source, [header]), reports]

bison = rule(implementation = _bison_impl, attrs = _ATTRS)

bison_cc_library = rule(implementation = _bison_cc_library_impl, attrs = _ATTRS | LIBRARY_ATTRS)
