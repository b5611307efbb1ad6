"""A flag that each use adds one word to."""

repeated_flag = rule(
    implementation = lambda _: [],
    build_setting = config.string_list(flag = True, repeatable = True),
)
