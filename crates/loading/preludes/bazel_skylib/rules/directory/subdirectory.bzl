"""Describes a folder inside another."""

load(":providers.bzl", "DirectoryInfo")

def _subdirectory_impl(ctx):
    info = ctx.attr.parent[DirectoryInfo].get_subdirectory(ctx.attr.path)
    return [info, DefaultInfo(files = info.transitive_files)]

subdirectory = rule(
    implementation = _subdirectory_impl,
    attrs = {
        "parent": attr.label(mandatory = True, providers = [DirectoryInfo]),
        "path": attr.string(mandatory = True),
    },
    provides = [DirectoryInfo],
)
