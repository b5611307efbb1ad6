"""WORKSPACE set-up."""

def rules_shell_dependencies():
    """Does nothing: this prelude has no dependencies."""
    pass

def rules_shell_toolchains():
    """Does nothing: the converted build finds its own shell."""
    pass
