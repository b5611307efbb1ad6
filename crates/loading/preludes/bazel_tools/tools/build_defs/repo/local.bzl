"""Repositories that are folders on this machine."""

# An empty BUILD file is a BUILD file too.
_UNSET = "unset"

def _local_repository(ctx):
    ctx._use_folder(ctx.attr.path)

local_repository = repository_rule(
    implementation = _local_repository,
    attrs = {"path": attr.string(mandatory = True)},
)

def _new_local_repository(ctx):
    if (ctx.attr.build_file == None) == (ctx.attr.build_file_content == _UNSET):
        fail("exactly one of build_file and build_file_content must be given")
    ctx._use_folder(ctx.attr.path)
    content = ctx.read(ctx.attr.build_file) if ctx.attr.build_file else ctx.attr.build_file_content
    ctx.file("BUILD.bazel", content, legacy_utf8 = False)

new_local_repository = repository_rule(
    implementation = _new_local_repository,
    attrs = {
        "build_file": attr.label(allow_single_file = True),
        "build_file_content": attr.string(default = _UNSET),
        "path": attr.string(mandatory = True),
        "workspace_file": attr.label(),
        "workspace_file_content": attr.string(),
    },
)
