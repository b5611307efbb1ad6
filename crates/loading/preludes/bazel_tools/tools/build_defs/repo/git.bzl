"""Repositories that are checked out."""

load(":overlay.bzl", "OVERLAY_ATTRS")
load(":utils.bzl", "patch", "workspace_and_buildfile")

def _sparse(ctx):
    """The patterns of a sparse checkout, one a line."""
    if not ctx.attr.sparse_checkout_file:
        return "".join([pattern + "\n" for pattern in ctx.attr.sparse_checkout_patterns])
    if ctx.attr.sparse_checkout_patterns:
        fail("only one of sparse_checkout_patterns and sparse_checkout_file can be given")
    return ctx.read(ctx.attr.sparse_checkout_file)

def _git_repository(ctx):
    # Otherwise shallow_since changes only how much history Bazel fetches, as verbose does its log.
    if ctx.attr.shallow_since and (ctx.attr.tag or ctx.attr.branch):
        fail("shallow_since cannot be given with a tag or a branch")
    ctx._check_out(
        remote = ctx.attr.remote,
        commit = ctx.attr.commit,
        tag = ctx.attr.tag,
        branch = ctx.attr.branch,
        strip_prefix = ctx.attr.strip_prefix,
        submodules = ctx.attr.init_submodules,
        recursive = ctx.attr.recursive_init_submodules,
        sparse = _sparse(ctx),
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
