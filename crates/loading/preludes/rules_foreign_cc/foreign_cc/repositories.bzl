"""WORKSPACE set-up."""

def rules_foreign_cc_dependencies(*_args, **_kwargs):
    """Does nothing: the converted build runs the cmake and make that are on PATH."""
    pass
