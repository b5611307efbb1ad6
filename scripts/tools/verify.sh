# shellcheck shell=bash
#
# The tests of `unbazel verify` run the Bazel that UNBAZEL_BAZEL names. The default, beside the
# checkout, is a Bazel 7 that needs no network.

export UNBAZEL_BAZEL="${UNBAZEL_BAZEL:-$PWD/../shared/tools/bazel-offline}"
