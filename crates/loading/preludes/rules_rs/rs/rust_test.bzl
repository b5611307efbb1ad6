"""rules_rust's rule, which rules_rs passes on."""

rust_test = unbazel.rust_test
