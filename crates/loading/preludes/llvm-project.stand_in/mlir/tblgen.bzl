"""TableGen rules for an installed LLVM.

LLVM's own definitions, such as //mlir:OpBaseTdFiles, are no targets here. They are found in the
include folder beside the installed mlir-tblgen, whichever generator a target runs.
"""

load("@bazel_skylib//lib:paths.bzl", "paths")

TdInfo = provider(fields = ["transitive_sources", "transitive_includes"])

# $1 is the script that runs the installed mlir-tblgen, and the rest is the command.
_RUN = r"""installed=$(sed -n 's/^exec .\(.*\). "$@"$/\1/p' "$1")
installed=$(realpath "$(command -v "${installed:-$1}")")
shift
exec "$@" -I "${installed%/*}/../include"
"""

def _in_both_roots(ctx, folder):
    return [folder, paths.join(ctx.bin_dir.path, folder)]

def _gather(ctx, files, includes):
    """The files and search path of a target, with those of its deps."""
    root = ctx.label.workspace_root or "."
    folders = []
    for include in includes:
        below = include.lstrip("/") if include.startswith("/") else paths.join(ctx.label.package, include)
        folders += _in_both_roots(ctx, paths.normalize(paths.join(root, below)))
    libraries = [dep[TdInfo] for dep in ctx.attr.deps if TdInfo in dep]
    others = [dep[DefaultInfo].files for dep in ctx.attr.deps if TdInfo not in dep]
    return TdInfo(
        transitive_sources = depset(files, transitive = [info.transitive_sources for info in libraries] + others),
        transitive_includes = depset(folders, transitive = [info.transitive_includes for info in libraries]),
    )

def _initialize(deps = [], **_others):
    def is_installed(dep):
        label = native.package_relative_label(dep)
        return label.repo_name == Label("//mlir").repo_name and label.name.endswith("TdFiles")

    return {"deps": [dep for dep in deps if not is_installed(dep)] if type(deps) == "list" else deps}

def _td_library(ctx):
    info = _gather(ctx, ctx.files.srcs, ctx.attr.includes)
    files = info.transitive_sources
    return [info, DefaultInfo(files = files, runfiles = ctx.runfiles(transitive_files = files))]

td_library = rule(
    _td_library,
    initializer = _initialize,
    attrs = {
        "deps": attr.label_list(),
        "includes": attr.string_list(),
        "srcs": attr.label_list(allow_files = True),
    },
)

def _gentbl_rule(ctx):
    main = ctx.file.td_file
    info = _gather(ctx, ctx.files.td_srcs + [main], ctx.attr.includes + ["/"])
    args = ctx.actions.args()
    args.add_all([ctx.executable._installed, ctx.executable.tblgen])
    args.add_all(ctx.attr.opts + [main.path, "-o", ctx.outputs.out.path])
    args.add_all(
        info.transitive_includes.to_list() + _in_both_roots(ctx, main.dirname),
        before_each = "-I",
        uniquify = True,
    )
    ctx.actions.run_shell(
        command = _RUN,
        arguments = [args],
        inputs = info.transitive_sources,
        tools = [ctx.executable._installed, ctx.executable.tblgen],
        outputs = [ctx.outputs.out],
        mnemonic = "TdGenerate",
    )

gentbl_rule = rule(
    _gentbl_rule,
    initializer = _initialize,
    attrs = {
        "deps": attr.label_list(),
        "includes": attr.string_list(),
        "opts": attr.string_list(),
        "out": attr.output(mandatory = True),
        "tblgen": attr.label(executable = True, cfg = "exec", allow_files = True),
        "td_file": attr.label(allow_single_file = True, mandatory = True),
        "td_srcs": attr.label_list(allow_files = True),
        "_installed": attr.label(default = "//mlir:mlir-tblgen", executable = True, cfg = "exec", allow_files = True),
    },
)

gentbl_test = unbazel.unsupported_rule("gentbl_test")

def _runs(tbl_outs):
    """Pairs of options and an output, from either form of `tbl_outs`."""
    return [(opts, out) for out, opts in tbl_outs.items()] if type(tbl_outs) == "dict" else tbl_outs

def gentbl_filegroup(name, tblgen, td_file, tbl_outs, td_srcs = [], includes = [], deps = [], test = False, skip_opts = [], **kwargs):
    """One run of `tblgen` for each output, and a filegroup of the outputs."""
    kept = []
    for opts, out in _runs(tbl_outs):
        # These are the names that the targets have under Bazel.
        first = "".join(opts[:1]).replace("-", "_").replace("=", "_")
        target = "%s__%s_%d_genrule" % (name, first, hash(" ".join(opts)))
        shared = dict(kwargs, tblgen = tblgen, td_file = td_file, td_srcs = td_srcs, includes = includes, deps = deps, opts = opts)
        gentbl_rule(name = target, out = out, **shared)
        if test:
            gentbl_test(name = target + "_test", **shared)
        if not [opt for opt in opts if opt in skip_opts]:
            kept.append(out)
    native.filegroup(name = name, srcs = kept, **kwargs)

def gentbl_cc_library(name, tblgen, td_file, tbl_outs, td_srcs = [], includes = [], deps = [], strip_include_prefix = None, test = False, copts = None, **kwargs):
    """A library whose headers are the outputs, other than documentation."""
    files = name + "_filegroup"
    gentbl_filegroup(files, tblgen, td_file, tbl_outs, td_srcs, includes, deps, test, ["-gen-op-doc"], **kwargs)
    native.cc_library(
        name = name,
        hdrs = [files] if strip_include_prefix else [],
        textual_hdrs = [files],
        strip_include_prefix = strip_include_prefix,
        copts = copts,
        **kwargs
    )
