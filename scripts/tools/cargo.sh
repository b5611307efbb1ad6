# shellcheck shell=bash
#
# What the ignored tests of tests/cargo need.

need_debian libclang1-19 libprotobuf-dev protobuf-compiler

# rustup has a program of this name even where the component is missing.
if ! rust-analyzer --version >/dev/null 2>&1; then
  need_debian rust-web-analyzer
  # shellcheck disable=SC2154 # scripts/tools.sh sets it.
  mkdir -p "$tools/analyzer"
  ln -sf /usr/bin/rust-analyzer "$tools/analyzer"
  PATH="$tools/analyzer:$PATH"
fi

UNBAZEL_WINDOWS_RUST=$(rustc --print sysroot)
if [[ ! -d "$UNBAZEL_WINDOWS_RUST/lib/rustlib/x86_64-pc-windows-msvc" ]]; then
  need_conda windows --no-deps "rust-std-x86_64-pc-windows-msvc=$(rustc --version | cut -d' ' -f2)"
  UNBAZEL_WINDOWS_RUST="$tools/windows"
fi
export UNBAZEL_WINDOWS_RUST

if ! cargo nextest --version >/dev/null 2>&1; then
  need_conda nextest cargo-nextest
  PATH="$PATH:$tools/nextest/bin"
fi
