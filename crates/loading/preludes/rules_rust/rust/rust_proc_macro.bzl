"""The rule of this file's name."""

rust_proc_macro = unbazel.rust_proc_macro
