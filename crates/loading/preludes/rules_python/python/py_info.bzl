load(":builtins.bzl", "builtins")

PyInfo = builtins.PyInfo
