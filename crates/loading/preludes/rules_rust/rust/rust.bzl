"""The older home of the Rust rules."""

rust_binary = unbazel.rust_binary
rust_doc = unbazel.metadata_rule("rust_doc")
rust_doc_test = unbazel.rust_doc_test
rust_library = unbazel.rust_library
rust_test = unbazel.rust_test
