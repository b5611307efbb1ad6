"""WORKSPACE set-up."""

def py_repositories(**_kwargs):
    """Does nothing: this prelude has no dependencies."""
    pass

def python_register_toolchains(name, python_version, **_kwargs):
    """Does nothing: the converted build finds its own interpreter."""
    pass

def python_register_multi_toolchains(name, python_versions, **_kwargs):
    """Does nothing: the converted build finds its own interpreter."""
    pass
