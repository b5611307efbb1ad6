"""Where the extensions were at first."""

load("//python/extensions:pip.bzl", _pip = "pip")
load("//python/extensions:python.bzl", _python = "python")

pip = _pip
python = _python
