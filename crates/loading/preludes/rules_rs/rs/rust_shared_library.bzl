"""rules_rust's rule, which rules_rs passes on."""

rust_shared_library = unbazel.rust_shared_library
