"""rules_rust's rule, which rules_rs passes on."""

rust_library = unbazel.rust_library
