load("@rules_proto//proto/private:python.bzl", _py_proto_library = "py_proto_library")

py_proto_library = _py_proto_library
