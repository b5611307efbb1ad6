"""Makes scanners with the installed flex."""

load("@rules_m4//m4:installed.bzl", "LIBRARY_ATTRS", "library")

_ATTRS = {
    "flex_options": attr.string_list(),
    "src": attr.label(allow_single_file = [".l", ".ll", ".l++", ".lxx", ".lpp"], mandatory = True),
    "_flex": attr.label(cfg = "exec", default = "//flex", executable = True),
}

def _scanner(ctx):
    is_c = ctx.file.src.extension == "l"
    source = ctx.actions.declare_file(ctx.label.name + (".c" if is_c else ".cc"))

    # A C++ scanner's interface is FlexLexer.h.
    headers = [ctx.actions.declare_file(ctx.label.name + ".h")] if is_c else []
    options = ["--header-file=" + headers[0].path if is_c else "--c++", "--outfile=" + source.path]
    ctx.actions.run(
        executable = ctx.executable._flex,
        arguments = options + ctx.attr.flex_options + [ctx.file.src.path],
        inputs = ctx.files.src,
        outputs = headers + [source],
        mnemonic = "Flex",
        use_default_shell_env = True,
    )
    return source, headers

def _flex_impl(ctx):
    source, headers = _scanner(ctx)
    return [DefaultInfo(files = depset(headers + [source]))]

def _flex_cc_library_impl(ctx):
    source, headers = _scanner(ctx)
    return [library(ctx, source, headers)]

flex = rule(implementation = _flex_impl, attrs = _ATTRS)

flex_cc_library = rule(implementation = _flex_cc_library_impl, attrs = _ATTRS | LIBRARY_ATTRS)
