"""WORKSPACE set-up. The converted build uses the Rust that Cargo has; only `edition` is read."""

def _edition_impl(ctx):
    ctx.file("BUILD.bazel", "")
    ctx.file("edition", ctx.attr.edition)

_edition = repository_rule(_edition_impl, attrs = {"edition": attr.string()})

def rust_register_toolchains(edition = None, **_kwargs):
    if edition and not native.existing_rule("rust_default_edition"):
        _edition(name = "rust_default_edition", edition = edition)

rust_repositories = rust_register_toolchains
rust_repository_set = rust_register_toolchains

def rules_rust_dependencies():
    pass
