"""Groups of Starlark files, which mean nothing outside Bazel."""

StarlarkLibraryInfo = provider(fields = ["srcs", "transitive_srcs"])

bzl_library = unbazel.metadata_rule("bzl_library")
