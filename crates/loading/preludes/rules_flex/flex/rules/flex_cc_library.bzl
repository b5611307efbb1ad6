load(":flex.bzl", _flex_cc_library = "flex_cc_library")

flex_cc_library = _flex_cc_library
