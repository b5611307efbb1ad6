"""rules_rust's rule, which rules_rs passes on."""

rust_proc_macro = unbazel.rust_proc_macro
