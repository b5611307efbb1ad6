license_kind = unbazel.metadata_rule("license_kind")
