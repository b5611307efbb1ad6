"""Protocol buffers in Rust. A program that calls prost-build takes the place of protoc's plugins."""

rust_prost_library = unbazel.rust_prost_library
rust_prost_transform = unbazel.rust_prost_transform

def rust_prost_toolchain(name, prost_runtime, prost_types, tonic_runtime = None, **kwargs):
    """Declares the toolchain, and a generator of the same release as its runtime crates."""
    needed = {"tags": ["manual"], "visibility": ["//visibility:private"]}
    runtimes = {"prost": prost_runtime} | ({"tonic": tonic_runtime} if tonic_runtime else {})
    builders = {":%s.%s_build" % (name, crate): crate + "_build" for crate in runtimes}
    for crate, runtime in runtimes.items():
        unbazel.prost_builder(name = "%s.%s_build" % (name, crate), crate = crate, runtime = runtime, **needed)
    unbazel.rust_binary(
        name = name + ".generator",
        srcs = [Label("//private:generator.rs")],
        aliases = {label: alias for label, alias in builders.items() if alias == "tonic_build"},
        crate_features = ["tonic"] if tonic_runtime else [],
        crate_name = "generator",
        edition = "2021",
        deps = builders.keys() + [prost_runtime, prost_types, Label("//private:heck")],
        **needed
    )
    unbazel.rust_prost_toolchain(
        name = name,
        generator = ":%s.generator" % name,
        runtime = runtimes.values() + [prost_types],
        **kwargs
    )
