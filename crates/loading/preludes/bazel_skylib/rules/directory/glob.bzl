"""Chooses files of a folder by patterns."""

load(":providers.bzl", "DirectoryInfo")

def _directory_glob_impl(ctx):
    glob = ctx.attr.directory[DirectoryInfo].glob
    srcs, data = [glob(patterns, ctx.attr.exclude, ctx.attr.allow_empty) for patterns in [ctx.attr.srcs, ctx.attr.data]]
    return [DefaultInfo(files = srcs, runfiles = ctx.runfiles(transitive_files = depset(transitive = [srcs, data])))]

directory_glob = rule(
    implementation = _directory_glob_impl,
    attrs = {
        "allow_empty": attr.bool(),
        "data": attr.string_list(),
        "directory": attr.label(mandatory = True, providers = [DirectoryInfo]),
        "exclude": attr.string_list(),
        "srcs": attr.string_list(),
    },
)
