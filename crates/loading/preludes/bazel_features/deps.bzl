"""WORKSPACE set-up."""

def bazel_features_deps():
    """Does nothing: this prelude has no dependencies."""
    pass
