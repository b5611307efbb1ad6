"""The converted build uses the tools that Cargo has."""

rust_stdlib_filegroup = unbazel.metadata_rule("rust_stdlib_filegroup")
