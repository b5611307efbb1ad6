# A tag such as v0.2.0 makes a GitHub release with a binary and a wheel for each platform.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04 }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
          - { target: x86_64-pc-windows-msvc, runner: windows-2025, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
      PROGRAM: target/${{ matrix.target }}/dist/unbazel${{ matrix.suffix }}
    steps:
      - uses: actions/checkout@v4

      # On Linux this builds in a container with an old C library, so that the binary runs widely.
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          rust-toolchain: stable
          manylinux: "2_28"
          args: --profile dist --strip --out wheels

      - name: Check that the tag is the program's version
        run: test "$("$PROGRAM" --version)" = "unbazel ${GITHUB_REF_NAME#v}"

      - name: Build the example with the wheel
        if: runner.os == 'Linux'
        run: scripts/test-wheel wheels/*.whl

      - name: Pack the binary
        run: |
          scripts/package "$PROGRAM" "$TARGET" release
          cp wheels/*.whl release

      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: release

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: release
          merge-multiple: true

      - env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --notes "See CHANGELOG.md." release/*
