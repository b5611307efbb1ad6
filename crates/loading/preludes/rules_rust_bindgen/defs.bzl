"""Rust declarations of a C or C++ header. bindgen comes from crates.io, and finds the machine's libclang."""

load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")

rust_bindgen_toolchain = unbazel.metadata_rule("rust_bindgen_toolchain")

_with_thunks = unbazel.unsupported_rule("rust_bindgen with wrap_static_fns")

def _rust_bindgen_impl(ctx):
    library = ctx.attr.cc_lib[CcInfo]
    context = library.compilation_context
    args = ctx.actions.args()
    args.add_all(ctx.attr.bindgen_flags)
    if not [flag for flag in ctx.attr.bindgen_flags if flag.startswith(("--formatter", "--no-rustfmt", "--rustfmt"))]:
        args.add("--formatter=prettyplease")
    args.add(ctx.file.header)
    args.add("--output", ctx.outputs.out)
    args.add("--")
    args.add_all(context.quote_includes, before_each = "-iquote")
    args.add_all(context.includes, before_each = "-I")
    args.add_all(context.system_includes, before_each = "-isystem")
    args.add_all(ctx.attr.clang_flags)
    args.add_all(context.defines, format_each = "-D%s")
    ctx.actions.run(
        arguments = [args],
        executable = ctx.executable._bindgen,
        inputs = depset([ctx.file.header], transitive = [context.headers]),
        outputs = [ctx.outputs.out],
        progress_message = "Generating bindings for " + ctx.file.header.short_path,
        use_default_shell_env = True,
    )
    return [library]

_rust_bindgen = rule(
    implementation = _rust_bindgen_impl,
    attrs = {
        "bindgen_flags": attr.string_list(),
        "cc_lib": attr.label(mandatory = True, providers = [CcInfo]),
        "clang_flags": attr.string_list(),
        "header": attr.label(allow_single_file = True, mandatory = True),
        "merge_cc_lib_objects_into_rlib": attr.bool(),
        "_bindgen": attr.label(cfg = "exec", default = Label("//3rdparty:bindgen"), executable = True),
    },
    outputs = {"out": "%{name}.rs"},
)

def rust_bindgen(wrap_static_fns = False, **kwargs):
    (_with_thunks if wrap_static_fns else _rust_bindgen)(**kwargs)

def _allowed_lints(bindgen_flags):
    """rustc's options for each raw line `#![allow(…)]`. Under Cargo, a generated root loses its inner attributes."""
    lines = [flag.removeprefix("--raw-line=").strip() for flag in bindgen_flags] if type(bindgen_flags) == "list" else []
    lists = [line[len("#![allow("):-len(")]")] for line in lines if line.startswith("#![allow(") and line.endswith(")]")]
    names = [name.strip() for names in lists for name in names.split(",")]
    return ["--allow=" + name for name in names if name.replace("_", "").replace("::", "").isalnum()]

def rust_bindgen_library(
        name,
        header,
        cc_lib,
        bindgen_flags = None,
        bindgen_features = None,
        clang_flags = None,
        wrap_static_fns = False,
        merge_cc_lib_objects_into_rlib = True,
        deps = None,
        rustc_flags = None,
        **kwargs):
    """Declares the bindings, and a crate of them that links `cc_lib`."""
    rust_bindgen(
        name = name + "__bindgen",
        bindgen_flags = bindgen_flags or [],
        cc_lib = cc_lib,
        clang_flags = clang_flags or [],
        features = bindgen_features or [],
        header = header,
        merge_cc_lib_objects_into_rlib = merge_cc_lib_objects_into_rlib,
        tags = ["manual"],
        target_compatible_with = kwargs.get("target_compatible_with", []),
        wrap_static_fns = wrap_static_fns,
    )
    unbazel.rust_library(
        name = name,
        srcs = [":%s__bindgen" % name],
        deps = (deps or []) + [cc_lib],
        rustc_flags = (rustc_flags or []) + _allowed_lints(bindgen_flags),
        **kwargs
    )
