load(":defs.bzl", _proto_toolchain = "proto_toolchain")

proto_toolchain = _proto_toolchain
