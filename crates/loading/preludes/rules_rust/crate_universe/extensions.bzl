"""The `crate` extension. Each hub lists Cargo dependencies, and nothing is downloaded."""

load(":annotations.bzl", "annotation")
load(":hub.bzl", "crates_hub")

def _spec(tag):
    fields = ["branch", "default_features", "features", "git", "package", "path", "rev", "tag", "version"]
    return {name: getattr(tag, name) for name in fields if getattr(tag, name) != ""}

def _annotation(tag):
    return annotation(tag.crate, lambda name: getattr(tag, name, None))

def _crate_impl(ctx):
    declared = {}
    for module in ctx.modules:
        hubs = [(tag, tag.manifests) for tag in module.tags.from_cargo] + [(tag, []) for tag in module.tags.from_specs]
        for hub, manifests in hubs:
            if hub.name in declared:
                fail("two crate universes are named '%s'" % hub.name)
            declared[hub.name] = True
            applies = lambda tag: not tag.repositories or hub.name in tag.repositories
            crates_hub(
                name = hub.name,
                annotations = json.encode([_annotation(tag) for tag in module.tags.annotation + module.tags.annotation_select if applies(tag)]),
                cargo_config = hub.cargo_config,
                cargo_lockfile = hub.cargo_lockfile,
                generate_binaries = hub.generate_binaries,
                manifests = manifests,
                specs = json.encode({tag.package_alias or tag.package: _spec(tag) for tag in module.tags.spec if applies(tag)}),
            )

def _tag(own = {}, **kinds):
    attrs = {name: getattr(attr, kind)() for kind, names in kinds.items() for name in names.split(" ")}
    return tag_class(attrs = attrs | own)

_HUB = _tag(
    {"name": attr.string(default = "crates")},
    bool = "generate_binaries generate_build_scripts isolated skip_cargo_lockfile_overwrite " +
           "strip_internal_dependencies_from_cargo_lockfile",
    label = "cargo_config cargo_lockfile host_tools lockfile",
    label_list = "manifests",
    string = "host_tools_repo",
    string_list = "supported_platform_triples",
)

_ANNOTATION = _tag(
    bool = "disable_pipelining gen_all_binaries",
    label = "additive_build_file override_target_bin override_target_build_script override_target_lib " +
            "override_target_proc_macro",
    label_keyed_string_dict = "label_injections",
    label_list = "build_script_toolchains patches",
    string = "additive_build_file_content alias_rule build_script_rundir build_script_use_cc_toolchain " +
             "build_script_use_default_shell_env crate gen_build_script patch_tool shallow_since version",
    string_dict = "build_script_env build_script_exec_properties build_script_rustc_env extra_aliased_targets rustc_env",
    string_list = "build_script_compile_data build_script_data build_script_data_glob build_script_deps " +
                  "build_script_link_deps build_script_proc_macro_deps build_script_tools compile_data " +
                  "compile_data_glob compile_data_glob_excludes crate_features data data_glob deps gen_binaries " +
                  "link_deps patch_args proc_macro_deps repositories rustc_env_files rustc_flags triples",
)

crate = module_extension(
    implementation = _crate_impl,
    tag_classes = {
        "annotation": _ANNOTATION,
        "annotation_select": _ANNOTATION,
        "from_cargo": _HUB,
        "from_specs": _HUB,
        "render_config": _tag(
            bool = "generate_cargo_toml_env_vars generate_rules_license_metadata generate_target_compatible_with " +
                   "incompatible_no_root_alias_targets",
            label = "default_alias_rule_bzl",
            string = "build_file_template crate_alias_template crate_label_template crate_repository_template " +
                     "crates_module_template default_alias_rule_name default_package_name platforms_template " +
                     "regen_command vendor_mode",
            string_list = "repositories",
        ),
        "spec": _tag(
            {"default_features": attr.bool(default = True)},
            bool = "lib",
            string = "artifact branch git package package_alias path rev tag version",
            string_list = "features repositories",
        ),
        "splicing_config": _tag(string = "resolver_version", string_list = "repositories"),
    },
)
