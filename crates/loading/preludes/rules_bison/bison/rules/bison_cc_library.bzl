load(":bison.bzl", _bison_cc_library = "bison_cc_library")

bison_cc_library = _bison_cc_library
