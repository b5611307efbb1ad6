"""pip in WORKSPACE."""

load("//python/private:hub.bzl", "declare_hub", "lock_files")
load("//python/private:requirements.bzl", _normalize_name = "normalize_name")

def pip_parse(
        name,
        requirements = None,
        requirements_lock = None,
        requirements_by_platform = {},
        requirements_darwin = None,
        requirements_linux = None,
        requirements_windows = None,
        repo_prefix = None,
        **_how_to_install):
    """Declares a repository with a package for each requirement."""
    locks = lock_files(
        requirements_lock or requirements,
        requirements_by_platform,
        darwin = requirements_darwin,
        linux = requirements_linux,
        windows = requirements_windows,
    )
    declare_hub(name, locks, repo_prefix or name + "_")

pip_install = pip_parse
pip_repository = pip_parse

def package_annotation(**kwargs):
    """Changes to a wheel's repository. The targets that they add are gaps."""
    return json.encode(kwargs)

compile_pip_requirements = unbazel.metadata_rule("compile_pip_requirements")
pip_utils = struct(normalize_name = _normalize_name)
