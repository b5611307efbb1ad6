"""rules_rust's rule, which rules_rs passes on."""

rust_static_library = unbazel.rust_static_library
