"""The Rust rules."""

load(":rust_common.bzl", _rust_common = "rust_common")

rust_binary = unbazel.rust_binary
rust_doc_test = unbazel.rust_doc_test
rust_library = unbazel.rust_library
rust_library_group = unbazel.rust_library_group
rust_proc_macro = unbazel.rust_proc_macro
rust_shared_library = unbazel.rust_shared_library
rust_static_library = unbazel.rust_static_library
rust_test = unbazel.rust_test

# `cargo doc`, `cargo clippy` and `cargo fmt` do these for every package.
rust_clippy = unbazel.metadata_rule("rust_clippy")
rust_clippy_test = unbazel.metadata_rule("rust_clippy_test")
rust_doc = unbazel.metadata_rule("rust_doc")
rust_lint_config = unbazel.metadata_rule("rust_lint_config")
rust_stdlib_filegroup = unbazel.metadata_rule("rust_stdlib_filegroup")
rustfmt_test = unbazel.metadata_rule("rustfmt_test")

rust_analyzer_aspect = unbazel.unavailable("rust_analyzer_aspect")
rust_clippy_aspect = unbazel.unavailable("rust_clippy_aspect")
rust_unpretty = unbazel.unavailable("rust_unpretty")
rustfmt_aspect = unbazel.unavailable("rustfmt_aspect")

rust_common = _rust_common

def rust_test_suite(name, srcs, shared_srcs = [], tags = [], **kwargs):
    """Declares a rust_test for each source, and a test_suite of them."""
    tests = ["%s_%s_test" % (name, src.removesuffix(".rs")) for src in srcs]
    for test, src in zip(tests, srcs):
        rust_test(
            name = test,
            crate_name = test.replace("-", "_").replace("/", "_").replace(".", "_"),
            crate_root = src,
            srcs = [src] + [shared for shared in shared_srcs if shared != src],
            tags = tags,
            **kwargs
        )
    native.test_suite(name = name, tests = tests, tags = tags)
