"""The rule of this file's name."""

rust_library_group = unbazel.rust_library_group
