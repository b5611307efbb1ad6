"""What one of these rules tells another about the files that it has installed."""

ForeignCcArtifactInfo = provider(fields = ["bin_dir_name", "dll_dir_name", "gen_dir", "include_dir_name", "lib_dir_name"])
ForeignCcDepsInfo = provider(fields = ["artifacts"])
