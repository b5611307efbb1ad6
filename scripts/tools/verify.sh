# shellcheck shell=bash
#
# The tests of `unbazel verify` run the Bazel that UNBAZEL_BAZEL names. The default is a Bazel 7
# that installs itself on first use, and then needs no network.

export UNBAZEL_BAZEL="${UNBAZEL_BAZEL:-$PWD/tests/tools/bazel_offline.py}"
