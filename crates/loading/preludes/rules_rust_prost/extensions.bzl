"""The crates of the default toolchain are ordinary Cargo dependencies, so this declares nothing."""

rust_ext = module_extension(lambda _: None)
