load(":builtins.bzl", "builtins")

CcSharedLibraryHintInfo = builtins.CcSharedLibraryHintInfo
