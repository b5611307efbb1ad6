"""Makes a module as its registry's source.json describes it."""

load("@bazel_tools//tools/build_defs/repo:utils.bzl", "patch")

def _put(ctx, name, path):
    """Copies a file of the registry. So the generated build needs no registry."""
    if name in ctx.attr.texts:
        ctx.file(path, ctx.attr.texts[name], legacy_utf8 = False)
    else:
        ctx._write_base64(path, ctx.attr.binaries[name])

def _registry_module(ctx):
    if ctx.attr.remote:
        ctx._check_out(
            remote = ctx.attr.remote,
            commit = ctx.attr.commit,
            tag = ctx.attr.tag,
            branch = "",
            strip_prefix = ctx.attr.strip_prefix,
            submodules = ctx.attr.init_submodules,
        )
    else:
        ctx.download_and_extract(
            url = ctx.attr.urls,
            integrity = ctx.attr.integrity,
            type = ctx.attr.type,
            strip_prefix = ctx.attr.strip_prefix,
        )
    for path in ctx.attr.overlay:
        _put(ctx, "overlay/" + path, path)
    for name in ctx.attr.registry_patches:
        # With this ending, no step of the generated build writes the file itself.
        file = name.replace("/", "_") + ".bazel"
        _put(ctx, "patches/" + name, file)
        ctx.patch(file, ctx.attr.registry_patch_strip)
        ctx.delete(file)
    ctx.file("MODULE.bazel", ctx.attr.module_file, legacy_utf8 = False)
    patch(ctx)

registry_module = repository_rule(
    implementation = _registry_module,
    attrs = {
        "binaries": attr.string_dict(),
        "commit": attr.string(),
        "init_submodules": attr.bool(),
        "integrity": attr.string(),
        "module_file": attr.string(),
        "overlay": attr.string_list(),
        "patch_cmds": attr.string_list(),
        "patch_strip": attr.int(),
        "patches": attr.label_list(),
        "registry_patch_strip": attr.int(),
        "registry_patches": attr.string_list(),
        "remote": attr.string(),
        "strip_prefix": attr.string(),
        "tag": attr.string(),
        "texts": attr.string_dict(),
        "type": attr.string(),
        "urls": attr.string_list(),
    },
)
