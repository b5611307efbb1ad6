"""The rule of this file's name."""

rust_shared_library = unbazel.rust_shared_library
