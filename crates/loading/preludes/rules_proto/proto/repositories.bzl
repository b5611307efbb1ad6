"""WORKSPACE set-up."""

def rules_proto_dependencies(**_kwargs):
    """Does nothing: this prelude has no dependencies."""
    pass

def rules_proto_toolchains(**_kwargs):
    """Does nothing: protoc is that of the workspace's protobuf, or the installed one."""
    pass
