load("@rules_proto//proto:defs.bzl", _proto_descriptor_set = "proto_descriptor_set")

proto_descriptor_set = _proto_descriptor_set
