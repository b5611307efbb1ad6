"""The rules and providers of protocol buffers that belong to no language."""

load("//proto/private:builtins.bzl", "builtins")
load("//proto/private:common.bzl", _proto_common = "proto_common")
load(
    "//proto/private:library.bzl",
    _proto_descriptor_set = "proto_descriptor_set",
    _proto_lang_toolchain = "proto_lang_toolchain",
    _proto_library = "proto_library",
)

proto_descriptor_set = _proto_descriptor_set
proto_lang_toolchain = _proto_lang_toolchain
proto_library = _proto_library
proto_toolchain = unbazel.metadata_rule("proto_toolchain")

ProtoInfo = builtins.ProtoInfo
proto_common = _proto_common
