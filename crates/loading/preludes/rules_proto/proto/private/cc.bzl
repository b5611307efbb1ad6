"""`cc_proto_library`. The code of `//a:b_proto` is the library `//a:b_proto_cc_code`."""

load(":common.bzl", "ProtoLangToolchainInfo", "is_installed", "proto_common")

_GeneratedInfo = provider(fields = ["files"])

def _cc_code_impl(target, ctx):
    info, toolchain = target[ProtoInfo], ctx.attr._toolchain[ProtoLangToolchainInfo]
    deps = getattr(ctx.rule.attr, "deps", []) + ([toolchain.runtime] if toolchain.runtime else [])
    inherited = cc_common.merge_cc_infos(cc_infos = [dep[CcInfo] for dep in deps if CcInfo in dep])
    if is_installed(info) or not proto_common.experimental_should_generate_code(info, toolchain, "cc_proto_library", ctx.label):
        return [inherited, _GeneratedInfo(files = [])]

    sources, headers = [proto_common.declare_generated_files(ctx.actions, info, end) for end in [".pb.cc", ".pb.h"]]
    proto_common.compile(ctx.actions, info, toolchain, sources + headers, experimental_output_files = "multiple")
    compilation, objects = cc_common.compile(
        srcs = sources,
        public_hdrs = headers,
        includes = [info.proto_source_root] if "_virtual_imports/" in info.proto_source_root else [],
        compilation_contexts = [inherited.compilation_context],
    )
    linking, _ = cc_common.create_linking_context_from_compilation_outputs(
        compilation_outputs = objects,
        linking_contexts = [inherited.linking_context],
    )
    return [CcInfo(compilation_context = compilation, linking_context = linking), _GeneratedInfo(files = sources + headers)]

_cc_code = aspect(
    implementation = _cc_code_impl,
    attr_aspects = ["deps"],
    attrs = {"_toolchain": attr.label(default = "@protobuf//:cc_toolchain")},
    required_providers = [ProtoInfo],
)

cc_proto_aspect = _cc_code

def _cc_proto_library_impl(ctx):
    if len(ctx.attr.deps) != 1:
        fail("deps must have exactly one proto_library")
    dep = ctx.attr.deps[0]
    return [dep[CcInfo], DefaultInfo(files = depset(dep[_GeneratedInfo].files))]

cc_proto_library = rule(
    implementation = _cc_proto_library_impl,
    attrs = {"deps": attr.label_list(aspects = [_cc_code], providers = [ProtoInfo])},
)
