//! `unbazel verify`, against real Bazel.
