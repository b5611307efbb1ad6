//! The CMake back end of unbazel.
