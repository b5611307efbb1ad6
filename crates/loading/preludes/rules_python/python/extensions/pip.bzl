"""The `pip` extension."""

load("//python/private:hub.bzl", "declare_hub", "lock_files")
load("//python/private:tags.bzl", "tag")

def _pip_impl(ctx):
    hubs = {}
    for module in ctx.modules:
        own = {}
        for parse in module.tags.parse:
            own.setdefault(parse.hub_name, []).append(parse)
        hubs = own | hubs
    for name, parses in hubs.items():
        locks = []
        for parse in parses:
            version = 'python_version == "%s"' % ".".join(parse.python_version.split(".")[:2])
            files = lock_files(
                parse.requirements_lock,
                parse.requirements_by_platform,
                darwin = parse.requirements_darwin,
                linux = parse.requirements_linux,
                windows = parse.requirements_windows,
            )
            for file, marker in files:
                if len(parses) > 1:
                    marker = "(%s) and %s" % (marker, version) if marker else version
                locks.append((file, marker))
        declare_hub(name, locks)

pip = module_extension(
    implementation = _pip_impl,
    tag_classes = {
        "default": tag(
            label = "pyproject_toml",
            label_list = "config_settings",
            string = "arch_name default_hub index_url marker netrc os_name platform",
            string_dict = "auth_patterns env",
            string_list = "whl_abi_tags whl_platform_tags",
        ),
        "override": tag(int = "patch_strip", label_list = "patches", string = "file"),
        "parse": tag(
            bool = "add_libdir_to_library_search_path download_only enable_implicit_namespace_pkgs " +
                   "incompatible_generate_aliases isolated parallel_download quiet use_hub_alias_dependencies",
            int = "timeout",
            label = "pyproject_toml python_interpreter_target requirements_darwin requirements_linux " +
                    "requirements_lock requirements_windows uv_lock",
            label_keyed_string_dict = "requirements_by_platform whl_modifications",
            string = "experimental_index_url hub_name netrc python_interpreter python_version",
            string_dict = "auth_patterns environment experimental_index_url_overrides",
            string_list = "envsubst experimental_extra_index_urls experimental_target_platforms extra_pip_args " +
                          "pip_data_exclude simpleapi_skip target_platforms",
            string_list_dict = "experimental_requirement_cycles extra_hub_aliases",
        ),
        "whl_mods": tag(
            label = "additive_build_content_file",
            string = "additive_build_content hub_name whl_name",
            string_dict = "copy_executables copy_files",
            string_list = "data data_exclude_glob srcs_exclude_glob",
        ),
    },
)
