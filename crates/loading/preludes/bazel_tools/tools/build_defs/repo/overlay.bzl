"""The attributes with which a rule lays files and patches over what it fetched."""

OVERLAY_ATTRS = {
    "build_file": attr.label(allow_single_file = True),
    "build_file_content": attr.string(),
    "patch_args": attr.string_list(),
    "patch_cmds": attr.string_list(),
    "patch_cmds_win": attr.string_list(),
    "patch_strip": attr.int(),
    "patch_tool": attr.string(),
    "patches": attr.label_list(),
    "remote_module_file_integrity": attr.string(),
    "remote_module_file_urls": attr.string_list(),
    "remote_patch_strip": attr.int(),
    "remote_patches": attr.string_dict(),
    "strip_prefix": attr.string(),
    # Bazel reads the WORKSPACE file of no repository but the main one.
    "workspace_file": attr.label(),
    "workspace_file_content": attr.string(),
}
