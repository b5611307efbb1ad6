"""The older home of the prost rules."""

load("@rules_rust_prost//:defs.bzl", _library = "rust_prost_library", _toolchain = "rust_prost_toolchain")

rust_prost_library = _library
rust_prost_toolchain = _toolchain
