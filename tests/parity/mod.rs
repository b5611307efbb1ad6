//! A converted build cannot call unbazel, so each back end has its own copy of some of Bazel's
//! behaviour. Each test here runs all the copies of one thing on the same input.

mod environment;
mod glob;
