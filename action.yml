name: unbazel sync check
description: Fails, with annotations, if the CMake or Cargo build has drifted from the Bazel files.

inputs:
  working-directory:
    description: A folder of the Bazel workspace.
    default: .
  snapshots:
    description: Whether to run `unbazel snapshot --check` too.
    default: "false"
  base:
    description: >-
      The commit to compare with in the job's summary. The default is a pull request's base. If it is
      empty, no summary is written.
    default: ${{ github.event.pull_request.base.sha }}
  allow:
    description: >-
      What the workspace's unbazel.toml may do, as for `--allow`. With `probe`, a pull request can run
      any program on the runner.
    default: none

runs:
  using: composite
  steps:
    - id: prebuilt
      name: Look for a binary of unbazel
      shell: bash
      env:
        UNBAZEL_REPOSITORY: ${{ github.server_url }}/${{ github.action_repository }}
        UNBAZEL_REVISION: ${{ github.action_ref }}
      run: |
        cd "$GITHUB_ACTION_PATH"
        program=$(scripts/install --prebuilt "$RUNNER_TEMP/unbazel")
        echo "program=$program" >> "$GITHUB_OUTPUT"
        if [[ -z "$program" ]]; then
          digest=$(find Cargo.toml Cargo.lock crates -type f | LC_ALL=C sort | git hash-object --stdin-paths | git hash-object --stdin)
          echo "digest=$digest" >> "$GITHUB_OUTPUT"
        fi

    - if: steps.prebuilt.outputs.program == ''
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/unbazel
        key: unbazel-${{ runner.os }}-${{ runner.arch }}-${{ steps.prebuilt.outputs.digest }}

    - id: install
      name: Build unbazel, unless there is a binary
      shell: bash
      run: |
        program=$(CARGO_TARGET_DIR="$RUNNER_TEMP/unbazel-build" "$GITHUB_ACTION_PATH/scripts/install" "$RUNNER_TEMP/unbazel")
        echo "program=$program" >> "$GITHUB_OUTPUT"

    - name: Sum up the changes to the build
      if: inputs.base != ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        BASE: ${{ inputs.base }}
        UNBAZEL: ${{ steps.install.outputs.program }}
        UNBAZEL_ALLOW: ${{ inputs.allow }}
      run: |
        if ! git rev-parse --quiet --verify --end-of-options "$BASE^{commit}" > /dev/null; then
          git fetch --quiet --no-tags --depth=1 -- origin "$BASE" && BASE=FETCH_HEAD
        fi
        # A pull request that mends a broken base must be able to pass.
        "$UNBAZEL" diff --format markdown -- "$BASE" >> "$GITHUB_STEP_SUMMARY" ||
          echo "::warning::unbazel could not compare the build with that of the base."

    - name: Check for drift
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        UNBAZEL: ${{ steps.install.outputs.program }}
        UNBAZEL_ALLOW: ${{ inputs.allow }}
      run: '"$UNBAZEL" sync --check --format github'

    - name: Check the snapshots
      if: inputs.snapshots == 'true'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        UNBAZEL: ${{ steps.install.outputs.program }}
        UNBAZEL_ALLOW: ${{ inputs.allow }}
      run: '"$UNBAZEL" snapshot --check'
