"""WORKSPACE set-up. The converted build uses the Rust that Cargo has; only the edition and version are read."""

def _toolchain_impl(ctx):
    ctx.file("BUILD.bazel", "")
    ctx.file("edition", ctx.attr.edition)
    ctx.file("versions", "\n".join(ctx.attr.versions))

_toolchain = repository_rule(_toolchain_impl, attrs = {"edition": attr.string(), "versions": attr.string_list()})

def rust_register_toolchains(edition = None, versions = None, **_kwargs):
    if (edition or versions) and not native.existing_rule("rust_default_edition"):
        _toolchain(name = "rust_default_edition", edition = edition or "", versions = versions or [])

rust_repositories = rust_register_toolchains

def rust_repository_set(name, edition = None, versions = None, register_toolchain = True, **_kwargs):
    """Declares a repository without toolchains. A module extension, which cannot register one, may call it too."""
    _toolchain(name = name)
    if register_toolchain:
        rust_register_toolchains(edition, versions)

def rules_rust_dependencies():
    pass
