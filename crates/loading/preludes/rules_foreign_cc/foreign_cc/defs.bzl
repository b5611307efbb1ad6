"""The rules that run another build system."""

load(":cmake.bzl", _cmake = "cmake")
load(":configure.bzl", _configure_make = "configure_make")
load(":make.bzl", _make = "make")

cmake = _cmake
configure_make = _configure_make
make = _make
