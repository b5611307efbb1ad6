"""Helpers for module extensions."""

def _use_all_repos(module_ctx, reproducible = False):
    regular = module_ctx.root_module_has_non_dev_dependency
    return module_ctx.extension_metadata(
        root_module_direct_deps = "all" if regular else [],
        root_module_direct_dev_deps = [] if regular else "all",
        reproducible = reproducible,
    )

def _as_extension(macro, doc = None):
    def implementation(module_ctx):
        macro()
        return _use_all_repos(module_ctx, reproducible = True)

    return module_extension(implementation = implementation, doc = doc or "")

modules = struct(
    as_extension = _as_extension,
    use_all_repos = _use_all_repos,
)
