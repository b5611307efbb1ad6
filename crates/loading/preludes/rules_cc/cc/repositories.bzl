"""WORKSPACE set-up."""

def rules_cc_dependencies():
    """Does nothing: this prelude has no dependencies."""
    pass

def rules_cc_toolchains(*_args):
    """Does nothing: the converted build finds its own compiler."""
    pass
