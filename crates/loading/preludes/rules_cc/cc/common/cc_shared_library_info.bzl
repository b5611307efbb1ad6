load(":builtins.bzl", "builtins")

CcSharedLibraryInfo = builtins.CcSharedLibraryInfo
