"""The version of Python that Bazel would choose."""

def default_version():
    """MAJOR.MINOR, or the empty string under WORKSPACE."""
    version = unbazel.default_python_version()
    if version == None:
        return unbazel.unavailable("default version of Python")
    return ".".join(version.split(".")[:2])
