"""The rule of this file's name."""

rust_library = unbazel.rust_library
