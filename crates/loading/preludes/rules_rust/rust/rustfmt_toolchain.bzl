"""The converted build uses the tools that Cargo has."""

rustfmt_toolchain = unbazel.metadata_rule("rustfmt_toolchain")
