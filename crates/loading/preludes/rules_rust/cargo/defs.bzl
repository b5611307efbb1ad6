"""Build scripts."""

cargo_build_script = unbazel.cargo_build_script

# Cargo sets these variables itself.
cargo_toml_env_vars = unbazel.metadata_rule("cargo_toml_env_vars")
extract_cargo_lints = unbazel.metadata_rule("extract_cargo_lints")

cargo_bootstrap_repository = unbazel.unavailable("cargo_bootstrap_repository")
cargo_dep_env = unbazel.unavailable("cargo_dep_env")
