"""Toolchain set-up. The converted build uses the Rust that Cargo has; only the edition and version are read."""

def _nothing(_):
    pass

def _tag(**kinds):
    return tag_class(attrs = {name: getattr(attr, kind)() for kind, names in kinds.items() for name in names.split(" ")})

_TOOLCHAIN = _tag(
    bool = "dev_components default_toolchain",
    label = "allocator_library",
    label_list = "exec_compatible_with target_compatible_with target_settings",
    string = "name edition exec_triple target_triple version rustfmt_version rust_analyzer_version",
    string_dict = "aliases sha256s",
    string_list = "versions urls extra_target_triples extra_rustc_flags extra_exec_rustc_flags",
    string_list_dict = "extra_rustc_flags_triples",
)

rust = module_extension(_nothing, tag_classes = {"repository_set": _TOOLCHAIN, "toolchain": _TOOLCHAIN})
rust_host_tools = module_extension(_nothing, tag_classes = {"host_tools": _TOOLCHAIN})
