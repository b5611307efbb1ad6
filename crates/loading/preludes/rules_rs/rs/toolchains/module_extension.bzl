"""Toolchain set-up. The converted build uses the Rust that Cargo has; only the edition and version are read."""

_TEXTS = ["edition", "name", "rust_analyzer_version", "rustfmt_version", "version"]

toolchains = module_extension(
    lambda _: None,
    tag_classes = {"toolchain": tag_class(attrs = {name: attr.string() for name in _TEXTS} | {
        "extra_exec_rustc_flags": attr.string_list_dict(),
        "extra_rustc_flags": attr.string_list_dict(),
    })},
)
