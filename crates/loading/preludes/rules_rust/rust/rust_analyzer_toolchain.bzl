"""The converted build uses the tools that Cargo has."""

rust_analyzer_toolchain = unbazel.metadata_rule("rust_analyzer_toolchain")
