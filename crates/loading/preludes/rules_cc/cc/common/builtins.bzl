"""Built-in globals. A file cannot both read a global and export one of the same name."""

builtins = struct(
    CcInfo = CcInfo,
    CcSharedLibraryHintInfo = CcSharedLibraryHintInfo,
    CcSharedLibraryInfo = CcSharedLibraryInfo,
    CcToolchainConfigInfo = CcToolchainConfigInfo,
    DebugPackageInfo = DebugPackageInfo,
    cc_common = cc_common,
)
