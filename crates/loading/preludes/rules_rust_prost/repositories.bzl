"""WORKSPACE set-up. Both do nothing: the default toolchain is used unless another is registered."""

def rust_prost_dependencies(**_kwargs):
    pass

def rust_prost_register_toolchains(**_kwargs):
    pass
