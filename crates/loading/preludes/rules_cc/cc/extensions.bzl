"""WORKSPACE set-up."""

def compatibility_proxy_repo():
    """Does nothing: this prelude is the same for every version of Bazel."""
    pass
