"""`py_proto_library`. The modules of `//a:b_proto` are made by `//a:b_proto_py_code`."""

load(":common.bzl", "PROTOC", "is_installed", "proto_common")

_ModulesInfo = provider(fields = ["direct", "imports", "transitive"])

def declare_modules(actions, info, ending):
    """The files that a Python generator writes for a library's sources."""
    module = lambda stem: stem.replace("-", "_").replace(".", "/")
    return proto_common.declare_generated_files(actions, info, ending, module)

def python_library(ctx, direct, transitive, imports, deps):
    """The providers of a library with generated modules, and some Python deps."""
    inherited = [dep[PyInfo] for dep in deps if PyInfo in dep]
    return [
        DefaultInfo(
            files = depset(direct),
            runfiles = ctx.runfiles().merge_all([dep.default_runfiles for dep in deps]),
        ),
        PyInfo(
            imports = depset(transitive = imports + [info.imports for info in inherited]),
            transitive_sources = depset(direct, transitive = transitive),
        ),
    ]

def _py_code_impl(target, ctx):
    info, modules, imports = target[ProtoInfo], [], []

    # The runtime has the modules of protobuf's own files, and a second `google` package would hide it.
    is_provided = ctx.label.workspace_name == ctx.attr._protoc.label.workspace_name and all([
        proto_common.get_import_path(source).rpartition("/")[0] in ["google/protobuf", "google/protobuf/compiler"]
        for source in info.direct_sources
    ])
    if not is_provided and not is_installed(info):
        modules = declare_modules(ctx.actions, info, "_pb2.py")
        toolchain = struct(proto_compiler = ctx.executable._protoc, out_replacement_format_flag = "--python_out=%s")
        proto_common.compile(ctx.actions, info, toolchain, modules, experimental_output_files = "multiple")
    if modules and "_virtual_imports/" in info.proto_source_root:
        parts = [ctx.label.workspace_name or ctx.workspace_name, ctx.label.package, "_virtual_imports", ctx.label.name]
        imports = ["/".join([part for part in parts if part])]
    deps = [dep[_ModulesInfo] for dep in getattr(ctx.rule.attr, "deps", []) if _ModulesInfo in dep]
    return [_ModulesInfo(
        direct = modules,
        imports = depset(imports, transitive = [dep.imports for dep in deps]),
        transitive = depset(modules, transitive = [dep.transitive for dep in deps]),
    )]

_py_code = aspect(
    implementation = _py_code_impl,
    attr_aspects = ["deps"],
    attrs = PROTOC,
    required_providers = [ProtoInfo],
)

def _py_proto_library_impl(ctx):
    infos = [dep[_ModulesInfo] for dep in ctx.attr.deps]
    return python_library(
        ctx,
        direct = [module for info in infos for module in info.direct],
        transitive = [info.transitive for info in infos],
        imports = [info.imports for info in infos],
        deps = [ctx.attr._runtime],
    )

py_proto_library = rule(
    implementation = _py_proto_library_impl,
    attrs = {
        "deps": attr.label_list(allow_empty = False, aspects = [_py_code], mandatory = True, providers = [ProtoInfo]),
        "_runtime": attr.label(default = "@protobuf//:protobuf_python"),
    },
)
