"""Repositories that are checked out."""

load(":overlay.bzl", "OVERLAY_ATTRS")
load(":utils.bzl", "patch", "workspace_and_buildfile")

def _git_repository(ctx):
    ctx._check_out(
        remote = ctx.attr.remote,
        commit = ctx.attr.commit,
        tag = ctx.attr.tag,
        branch = ctx.attr.branch,
        strip_prefix = ctx.attr.strip_prefix,
        submodules = ctx.attr.init_submodules or ctx.attr.recursive_init_submodules,
    )
    workspace_and_buildfile(ctx)
    patch(ctx)

git_repository = repository_rule(
    implementation = _git_repository,
    attrs = OVERLAY_ATTRS | {
        "branch": attr.string(),
        "commit": attr.string(),
        "init_submodules": attr.bool(),
        "recursive_init_submodules": attr.bool(),
        "remote": attr.string(mandatory = True),
        "shallow_since": attr.string(),
        "sparse_checkout_file": attr.label(),
        "sparse_checkout_patterns": attr.string_list(),
        "tag": attr.string(),
        "verbose": attr.bool(),
    },
)

new_git_repository = git_repository
