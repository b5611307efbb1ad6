"""A test that passes if two files have the same contents."""

load("//lib:shell.bzl", "shell")

# A test starts in the main repository's runfiles folder, where short paths begin.
_SCRIPT = """\
#!/bin/sh
diff -- {file1} {file2} && exit 0
printf '%s\\n' {message} >&2
exit 1
"""

def _diff_test_impl(ctx):
    file1, file2 = ctx.file.file1, ctx.file.file2
    message = "%s and %s differ. %s" % (file1.short_path, file2.short_path, ctx.attr.failure_message)
    script = ctx.actions.declare_file(ctx.label.name + "-test.sh")
    content = _SCRIPT.format(
        file1 = shell.quote(file1.short_path),
        file2 = shell.quote(file2.short_path),
        message = shell.quote(message.strip()),
    )
    ctx.actions.write(script, content, is_executable = True)
    return [DefaultInfo(executable = script, runfiles = ctx.runfiles(files = [file1, file2]))]

_diff_test = rule(
    implementation = _diff_test_impl,
    attrs = {
        "failure_message": attr.string(),
        "file1": attr.label(allow_single_file = True, mandatory = True),
        "file2": attr.label(allow_single_file = True, mandatory = True),
    },
    test = True,
)

def diff_test(name, file1, file2, **kwargs):
    _diff_test(name = name, file1 = file1, file2 = file2, **kwargs)
