# shellcheck shell=bash
#
# What the ignored tests of tests/cargo need.

need_debian libprotobuf-dev protobuf-compiler

if ! cargo nextest --version >/dev/null 2>&1; then
  need_conda nextest cargo-nextest
  # shellcheck disable=SC2154 # scripts/tools.sh sets it.
  PATH="$PATH:$tools/nextest/bin"
fi
