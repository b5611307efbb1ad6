"""WORKSPACE set-up."""

def rules_proto_setup(**_kwargs):
    """Does nothing: this prelude has no dependencies."""
    pass
