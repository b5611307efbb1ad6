"""WORKSPACE set-up."""

def rust_bindgen_transitive_dependencies():
    """Does nothing: this prelude has no dependencies."""
    pass
