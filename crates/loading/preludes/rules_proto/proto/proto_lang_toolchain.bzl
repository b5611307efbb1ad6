load(":defs.bzl", _proto_lang_toolchain = "proto_lang_toolchain")

proto_lang_toolchain = _proto_lang_toolchain
