"""WORKSPACE set-up."""

def python_configure(**_kwargs):
    """Does nothing: the converted build finds Python's headers itself."""
    pass
