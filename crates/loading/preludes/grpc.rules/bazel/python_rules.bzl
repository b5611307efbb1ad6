"""gRPC's Python rules."""

load("@rules_proto//proto/private:common.bzl", "PROTOC", "program", "proto_common")
load("@rules_proto//proto/private:python.bzl", "declare_modules", "python_library", _py_proto_library = "py_proto_library")

py_proto_library = _py_proto_library

def _py_grpc_library_impl(ctx):
    options = ",".join(["grpc_2_0"] + ctx.attr.strip_prefixes).replace("%", "%%")
    toolchain = struct(
        out_replacement_format_flag = "--grpc_out=" + options + ":%s",
        output_files = "multiple",
        plugin = ctx.attr._plugin.files_to_run,
        plugin_format_flag = "--plugin=protoc-gen-grpc=%s",
        proto_compiler = ctx.executable._protoc,
    )
    modules = []
    for info in [source[ProtoInfo] for source in ctx.attr.srcs]:
        outputs = declare_modules(ctx.actions, info, "_pb2_grpc.py")
        proto_common.compile(ctx.actions, info, toolchain, outputs)
        modules += outputs
    return python_library(ctx, modules, transitive = [], imports = [], deps = ctx.attr.deps + [ctx.attr.grpc_library])

py_grpc_library = rule(
    implementation = _py_grpc_library_impl,
    attrs = {
        "deps": attr.label_list(allow_empty = False, mandatory = True, providers = [PyInfo]),
        "grpc_library": attr.label(default = "@grpc//src/python/grpcio/grpc:grpcio"),
        "srcs": attr.label_list(allow_empty = False, mandatory = True, providers = [ProtoInfo]),
        "strip_prefixes": attr.string_list(),
        "_plugin": program("@grpc//src/compiler:grpc_python_plugin"),
    } | PROTOC,
)
