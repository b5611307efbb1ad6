"""The `crate` extension. Its hubs are those of crate_universe: they list Cargo dependencies, and download nothing."""

load("@rules_rust//crate_universe:annotations.bzl", "annotation")
load("@rules_rust//crate_universe:hub.bzl", "crates_hub")

def _annotation(tag):
    return annotation(tag.crate, lambda name: getattr(tag, name, None))

def _crate_impl(ctx):
    for module in ctx.modules:
        for hub in module.tags.from_cargo:
            notes = [tag for tag in module.tags.annotation if not tag.repositories or hub.name in tag.repositories]
            crates_hub(
                name = hub.name,
                annotations = json.encode([_annotation(tag) for tag in notes]),
                cargo_config = hub.cargo_config,
                cargo_lockfile = hub.cargo_lock,
                manifests = [hub.cargo_toml],
                specs = "{}",
            )

def _tag(own = {}, **kinds):
    attrs = {name: getattr(attr, kind)() for kind, names in kinds.items() for name in names.split(" ")}
    return tag_class(attrs = attrs | own)

crate = module_extension(
    implementation = _crate_impl,
    tag_classes = {
        "annotation": _tag(
            bool = "allow_build_script_to_detect_nonhermetic_paths",
            label = "additive_build_file",
            label_list = "build_script_data build_script_env_files build_script_toolchains build_script_tools data deps patches",
            string = "additive_build_file_content crate gen_build_script patch_tool strip_prefix version workspace_cargo_toml",
            string_dict = "build_script_env build_script_env_select extra_aliased_targets",
            string_list = "build_script_tags crate_features gen_binaries patch_args repositories rustc_flags tags",
            string_list_dict = "crate_features_select rustc_flags_select",
        ),
        "config": _tag(bool = "use_home_cargo_credentials", label = "cargo_config_toml"),
        "from_cargo": _tag(
            {"name": attr.string(default = "crates")},
            bool = "debug use_home_cargo_credentials use_legacy_rules_rust_platforms validate_lockfile",
            label = "cargo_config cargo_lock cargo_toml",
            string_list = "platform_triples",
        ),
    },
)
