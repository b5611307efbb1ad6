"""rules_rust's rule, which rules_rs passes on."""

cargo_build_script = unbazel.cargo_build_script
