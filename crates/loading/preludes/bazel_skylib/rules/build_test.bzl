"""A test that passes if its targets build."""

def _build_test_impl(ctx):
    script = ctx.actions.declare_file(ctx.label.name + ".sh")
    ctx.actions.write(script, "#!/bin/sh\n", is_executable = True)
    files = depset(transitive = [target[DefaultInfo].files for target in ctx.attr.targets])
    return [DefaultInfo(executable = script, runfiles = ctx.runfiles(transitive_files = files))]

_build_test = rule(
    implementation = _build_test_impl,
    attrs = {"targets": attr.label_list(allow_empty = False, allow_files = True)},
    test = True,
)

def build_test(name, targets, size = "small", **kwargs):
    # A label may be given twice, which an attribute would refuse.
    if type(targets) == "list":
        targets = list({target: None for target in targets})
    _build_test(name = name, size = size, targets = targets, **kwargs)
