"""Toolkit set-up. The converted build uses the toolkit that CMake finds; only `name` is read."""

load(":private.bzl", "toolkit_repository")

def _toolchain_impl(ctx):
    names = ["cuda", "local_cuda"]
    for module in ctx.modules:
        names += [tag.name for tag in module.tags.toolkit + module.tags.local_toolchain if tag.name]
    for name in {name: None for name in names}:
        toolkit_repository(name = name)

_TEXTS = "name component_name descriptive_name integrity nvcc_version sha256 strip_prefix toolkit_path url version"

_TAG = tag_class(attrs = dict(
    {name: attr.string() for name in _TEXTS.split(" ")},
    components = attr.string_list(),
    components_mapping = attr.string_dict(),
    platforms = attr.string_list(),
    urls = attr.string_list(),
))

toolchain = module_extension(
    _toolchain_impl,
    tag_classes = {name: _TAG for name in ("component", "local_toolchain", "redist_json", "toolkit")},
)
