load(":builtins.bzl", "builtins")

DebugPackageInfo = builtins.DebugPackageInfo
