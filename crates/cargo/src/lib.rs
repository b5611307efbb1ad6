//! The Cargo back end of unbazel.
