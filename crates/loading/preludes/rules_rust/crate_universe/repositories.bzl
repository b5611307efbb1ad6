"""WORKSPACE set-up."""

def crate_universe_dependencies(**_kwargs):
    """Does nothing: Cargo resolves the crates."""
    pass
