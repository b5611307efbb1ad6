load("@rules_proto//proto/private:cc.bzl", _cc_proto_aspect = "cc_proto_aspect")

cc_proto_aspect = _cc_proto_aspect
