"""The `python` extension. No interpreter is downloaded: the converted build finds its own."""

load("//python/private:interpreter.bzl", "interpreter_repository")
load("//python/private:tags.bzl", "tag")

def _python_impl(ctx):
    versions = {toolchain.python_version: None for module in ctx.modules for toolchain in module.tags.toolchain}
    for version in versions:
        interpreter_repository(name = "python_" + version.replace(".", "_"))
    interpreter_repository(name = "python_versions", versions = versions.keys())

    # The real extension also has a repository for each platform, with the files of a download.
    unbazel.unavailable("Python interpreter")()

python = module_extension(
    implementation = _python_impl,
    tag_classes = {
        "defaults": tag(label = "pyproject_toml python_version_file", string = "python_version python_version_env"),
        "override": tag(
            bool = "ignore_root_user_error register_all_versions",
            string = "base_url netrc",
            string_dict = "auth_patterns minor_mapping",
            string_list = "add_target_settings available_python_versions",
        ),
        "single_version_override": tag(
            int = "patch_strip",
            label = "distutils",
            label_list = "patches",
            string = "distutils_content python_version strip_prefix",
            string_dict = "sha256",
            string_list = "urls",
        ),
        "single_version_platform_override": tag(
            int = "patch_strip",
            label = "coverage_tool",
            label_list = "patches",
            string = "arch os_name platform python_version sha256 strip_prefix",
            string_list = "target_compatible_with target_settings urls",
        ),
        "toolchain": tag(bool = "configure_coverage_tool ignore_root_user_error is_default", string = "python_version"),
    },
)
