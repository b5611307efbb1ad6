"""WORKSPACE set-up."""

def bazel_skylib_workspace():
    """Does nothing: this prelude has no dependencies and needs no toolchains."""
    pass
