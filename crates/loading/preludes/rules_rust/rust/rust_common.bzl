"""Providers that files may name. No converted target has them."""

BuildInfo = provider()
CrateGroupInfo = provider()
CrateInfo = provider()
DepInfo = provider()
DepVariantInfo = provider()
TestCrateInfo = provider()

COMMON_PROVIDERS = [CrateInfo, DepInfo, DefaultInfo]

rust_common = unbazel.unavailable("rust_common")
