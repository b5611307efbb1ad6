name: unbazel sync check
description: Fails, with annotations, if the CMake or Cargo build has drifted from the Bazel files.

inputs:
  working-directory:
    description: A folder of the Bazel workspace.
    default: .
  snapshots:
    description: Whether to run `unbazel snapshot --check` too.
    default: "false"
  allow:
    description: >-
      What the workspace's unbazel.toml may do, as for `--allow`. With `probe`, a pull request can run
      any program on the runner.
    default: none

runs:
  using: composite
  steps:
    - id: source
      name: Identify this version of unbazel
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        digest=$(find Cargo.toml Cargo.lock crates -type f | LC_ALL=C sort | git hash-object --stdin-paths | git hash-object --stdin)
        echo "digest=$digest" >> "$GITHUB_OUTPUT"

    - id: cache
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/unbazel
        key: unbazel-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.digest }}

    - name: Build unbazel
      if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        cargo install --locked --path crates/cli --root "$RUNNER_TEMP/unbazel"

    - name: Check for drift
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        UNBAZEL_ALLOW: ${{ inputs.allow }}
      run: '"$RUNNER_TEMP/unbazel/bin/unbazel" sync --check --format github'

    - name: Check the snapshots
      if: inputs.snapshots == 'true'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        UNBAZEL_ALLOW: ${{ inputs.allow }}
      run: '"$RUNNER_TEMP/unbazel/bin/unbazel" snapshot --check'
