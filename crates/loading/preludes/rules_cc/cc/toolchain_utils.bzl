load(":find_cc_toolchain.bzl", "find_cc_toolchain")

find_cpp_toolchain = find_cc_toolchain
