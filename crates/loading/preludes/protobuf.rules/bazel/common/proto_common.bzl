load("@rules_proto//proto:defs.bzl", _proto_common = "proto_common")

proto_common = _proto_common
