"""`cc_grpc_library`. Its inner targets have the names that gRPC gives them, which others rely on."""

load("@rules_proto//proto:defs.bzl", "proto_library")
load("@rules_proto//proto/private:cc.bzl", "cc_proto_library")
load(":generate_cc.bzl", "generate_cc")

_WELL_KNOWN = "any api compiler_plugin descriptor duration empty field_mask source_context struct timestamp type wrappers"

def _protos_of(library):
    package, colon, name = library.rpartition(":")
    return package + colon + "_" + name + "_only"

def cc_grpc_library(
        name,
        srcs,
        deps,
        proto_only = False,
        well_known_protos = False,
        generate_mocks = False,
        allow_deprecated = False,
        use_external = False,  # @unused
        grpc_only = False,
        plugin_flags = [],
        **kwargs):
    """The C++ of a service, and unless `grpc_only`, of its messages too."""
    if len(srcs) > 1:
        fail("srcs must have only one item")
    if grpc_only and proto_only:
        fail("grpc_only and proto_only exclude each other")
    if not grpc_only:
        imported = [_protos_of(dep) for dep in deps]
        if well_known_protos:
            imported += [Label("@protobuf//:%s_proto" % file) for file in _WELL_KNOWN.split(" ")]
        messages = name if proto_only else "_" + name + "_cc_proto"
        proto_library(name = _protos_of(name), srcs = srcs, deps = imported, **kwargs)
        srcs, deps = [":" + _protos_of(name)], deps + [":" + messages]
        cc_proto_library(name = messages, deps = srcs, **kwargs)
    if proto_only:
        return
    code = "_" + name + "_grpc_codegen"
    generate_cc(
        name = code,
        srcs = srcs,
        allow_deprecated = allow_deprecated,
        flags = plugin_flags,
        generate_mocks = generate_mocks,
        plugin = Label("@grpc//src/compiler:grpc_cpp_plugin"),
        **kwargs
    )
    native.cc_library(
        name = name,
        srcs = [code],
        hdrs = [code],
        deps = deps + [Label("@grpc//:grpc++_codegen_proto")],
        **kwargs
    )
