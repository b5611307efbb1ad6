"""The rule of this file's name."""

rust_static_library = unbazel.rust_static_library
