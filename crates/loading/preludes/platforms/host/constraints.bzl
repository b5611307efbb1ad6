"""The constraints of the machine that Bazel runs on. See src/loading/host.rs."""

HOST_CONSTRAINTS = unbazel.host_constraints()
