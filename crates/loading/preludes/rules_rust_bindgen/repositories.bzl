"""WORKSPACE set-up. Both do nothing: bindgen comes from crates.io, and finds the machine's libclang."""

def rust_bindgen_dependencies(**_kwargs):
    pass

def rust_bindgen_register_toolchains(**_kwargs):
    pass
