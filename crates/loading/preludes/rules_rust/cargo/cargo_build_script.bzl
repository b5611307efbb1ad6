"""The older home of cargo_build_script."""

cargo_build_script = unbazel.cargo_build_script
