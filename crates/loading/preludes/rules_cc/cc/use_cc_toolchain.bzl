"""How a rule asks for the C++ toolchain."""

load(":find_cc_toolchain.bzl", _ATTRS = "CC_TOOLCHAIN_ATTRS", _TYPE = "CC_TOOLCHAIN_TYPE", _use = "use_cc_toolchain")

CC_TOOLCHAIN_ATTRS = _ATTRS
CC_TOOLCHAIN_TYPE = _TYPE
use_cc_toolchain = _use
