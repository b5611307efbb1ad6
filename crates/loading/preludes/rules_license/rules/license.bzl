license = unbazel.metadata_rule("license")
