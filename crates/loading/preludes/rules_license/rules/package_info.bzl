package_info = unbazel.metadata_rule("package_info")
