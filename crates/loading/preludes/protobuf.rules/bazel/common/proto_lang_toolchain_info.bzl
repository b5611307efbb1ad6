load("@rules_proto//proto/private:common.bzl", _ProtoLangToolchainInfo = "ProtoLangToolchainInfo")

ProtoLangToolchainInfo = _ProtoLangToolchainInfo
