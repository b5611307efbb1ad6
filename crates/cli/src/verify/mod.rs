//! Holds a conversion against the analysis of the user's Bazel.
