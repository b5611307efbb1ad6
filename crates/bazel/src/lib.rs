//! Loads and analyses Bazel workspaces for unbazel.
