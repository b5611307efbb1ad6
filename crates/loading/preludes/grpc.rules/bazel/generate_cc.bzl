"""`generate_cc`: the C++ of some proto_library targets' services, or of their messages."""

load("@rules_proto//proto/private:common.bzl", "PROTOC", "proto_common")

def _generate_cc_impl(ctx):
    generator, options, endings = "cpp", list(ctx.attr.flags), [".pb.cc", ".pb.h"]
    if ctx.attr.plugin:
        generator, endings = "grpc", [".grpc.pb.cc", ".grpc.pb.h"]
        if ctx.attr.generate_mocks:
            options.append("generate_mock_code=true")
            endings.append("_mock.grpc.pb.h")
        if ctx.attr.allow_deprecated:
            options.append("allow_deprecated=true")
    options = ",".join(options).replace("%", "%%") + ":" if options else ""
    toolchain = struct(
        out_replacement_format_flag = "--" + generator + "_out=" + options + "%s",
        output_files = "multiple",
        plugin = ctx.attr.plugin.files_to_run if ctx.attr.plugin else None,
        plugin_format_flag = "--plugin=protoc-gen-grpc=%s",
        proto_compiler = ctx.executable._protoc,
    )
    files = []
    for info in [source[ProtoInfo] for source in ctx.attr.srcs]:
        outputs = [file for end in endings for file in proto_common.declare_generated_files(ctx.actions, info, end)]
        proto_common.compile(ctx.actions, info, toolchain, outputs)
        files += outputs
    return [DefaultInfo(files = depset(files))]

generate_cc = rule(
    implementation = _generate_cc_impl,
    attrs = {
        "allow_deprecated": attr.bool(),
        "flags": attr.string_list(),
        "generate_mocks": attr.bool(),
        "plugin": attr.label(allow_files = True, cfg = "exec", executable = True),
        "srcs": attr.label_list(allow_empty = False, mandatory = True, providers = [ProtoInfo]),
        "well_known_protos": attr.bool(),
    } | PROTOC,
)
