//! Loads and analyses Bazel workspaces for unbazel.

mod preludes;
