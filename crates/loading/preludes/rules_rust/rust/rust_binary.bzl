"""The rule of this file's name."""

rust_binary = unbazel.rust_binary
