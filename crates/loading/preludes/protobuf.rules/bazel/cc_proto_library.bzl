load("@rules_proto//proto/private:cc.bzl", _cc_proto_library = "cc_proto_library")

cc_proto_library = _cc_proto_library
