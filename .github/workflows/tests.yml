# Linux runs the whole suite. Most end-to-end tests need Linux's tools, so macOS and Windows run the unit tests,
# build and test the example, and check that they write the same bytes as Linux.
name: Tests

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  linux:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      - run: scripts/lint
      - run: scripts/test
      - name: Convert the example
        run: |
          cargo run --locked -- -C fixtures/example convert --to cmake --strict
          tar -cf example.tar fixtures/example
      - uses: actions/upload-artifact@v4
        with:
          name: example
          path: example.tar

  other:
    needs: linux
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      - run: cargo test --locked --workspace --exclude unbazel-benchmarks --lib --bins
      - uses: actions/download-artifact@v4
        with:
          name: example
      - name: Check that the output is what Linux wrote
        run: |
          tar -xf example.tar
          cargo run --locked -- -C fixtures/example sync --check
      - name: Build and test the example with the platform's own generator
        working-directory: fixtures/example
        run: |
          cmake -B cmake-build
          cmake --build cmake-build --config Release --parallel
          ctest --test-dir cmake-build -C Release --output-on-failure --no-tests=error
