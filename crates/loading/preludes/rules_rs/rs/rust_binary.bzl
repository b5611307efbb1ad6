"""rules_rust's rule, which rules_rs passes on."""

rust_binary = unbazel.rust_binary
