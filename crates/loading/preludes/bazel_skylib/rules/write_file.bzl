"""Writes lines to a file."""

load(":output.bzl", "one_output")

def _write_file_impl(ctx):
    # "auto" is a line feed on Windows too, so that one conversion has one text for the file.
    newline = "\r\n" if ctx.attr.newline == "windows" else "\n"
    ctx.actions.write(ctx.outputs.out, newline.join(ctx.attr.content), is_executable = ctx.attr.is_executable)
    return one_output(ctx, ctx.attr.is_executable)

_ATTRS = {
    "content": attr.string_list(),
    "is_executable": attr.bool(),
    "newline": attr.string(default = "auto", values = ["auto", "unix", "windows"]),
    "out": attr.output(mandatory = True),
}

_write_file = rule(implementation = _write_file_impl, attrs = _ATTRS)

_write_xfile = rule(implementation = _write_file_impl, attrs = _ATTRS, executable = True)

def write_file(name, out, content = [], is_executable = False, newline = "auto", **kwargs):
    (_write_xfile if is_executable else _write_file)(
        name = name,
        out = out,
        content = content,
        is_executable = is_executable,
        newline = newline or "auto",
        **kwargs
    )
