"""What the rules that make one file have in common."""

def one_output(ctx, is_executable):
    """The providers of a rule whose only output is its `out`."""
    out = ctx.outputs.out
    return [DefaultInfo(
        executable = out if is_executable else None,
        files = depset([out]),
        runfiles = ctx.runfiles(files = [out]),
    )]
