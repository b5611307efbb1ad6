"""WORKSPACE set-up. No interpreter is downloaded: the converted build finds its own."""

load("//python/private:interpreter.bzl", "interpreter_repository")

def py_repositories(**_kwargs):
    """Does nothing: this prelude has no dependencies."""
    pass

def python_register_toolchains(name, python_version, **_kwargs):
    """Declares the repository that BUILD files take Python's headers and `defs.bzl` from."""
    interpreter_repository(name = name)

def python_register_multi_toolchains(name, python_versions, **_kwargs):
    """The same, with a package for each version."""
    interpreter_repository(name = name, versions = python_versions)
