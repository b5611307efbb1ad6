"""WORKSPACE set-up."""

def rust_prost_transitive_repositories():
    """Does nothing: this prelude has no dependencies."""
    pass
