"""The older home of the extension."""

load(":extensions.bzl", _crate = "crate")

crate = _crate
