"""Makes an existing program a binary or a test."""

def _native_binary_impl(ctx):
    out = ctx.actions.declare_file(ctx.attr.out or ctx.label.name + ".exe")
    ctx.actions.symlink(output = out, target_file = ctx.executable.src, is_executable = True)
    targets = [ctx.attr.src] + ctx.attr.data
    runfiles = ctx.runfiles(files = ctx.files.data)
    runfiles = runfiles.merge_all([target[DefaultInfo].default_runfiles for target in targets])
    env = {name: ctx.expand_location(value, targets) for name, value in ctx.attr.env.items()}
    return [
        DefaultInfo(executable = out, files = depset([out]), runfiles = runfiles),
        RunEnvironmentInfo(environment = env),
    ]

_ATTRS = {
    "data": attr.label_list(allow_files = True),
    "env": attr.string_dict(),
    "out": attr.string(),
    "src": attr.label(allow_files = True, cfg = "target", executable = True, mandatory = True),
}

native_binary = rule(implementation = _native_binary_impl, attrs = _ATTRS, executable = True)

native_test = rule(implementation = _native_binary_impl, attrs = _ATTRS, test = True)
