"""The rule of this file's name."""

rust_test = unbazel.rust_test
