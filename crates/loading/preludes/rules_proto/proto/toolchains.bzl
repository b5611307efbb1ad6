load(":repositories.bzl", _rules_proto_toolchains = "rules_proto_toolchains")

rules_proto_toolchains = _rules_proto_toolchains
