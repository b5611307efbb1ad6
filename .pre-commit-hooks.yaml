# Any file can match a glob, and a deleted file is never passed to a hook, so these always run.
# A script installs unbazel, since pre-commit's own languages would compile it even for a release.
- id: unbazel-sync
  name: unbazel sync
  description: Update the CMake and Cargo builds from the Bazel files, and fail until they are staged.
  entry: scripts/hook sync --staged
  language: script
  pass_filenames: false
  always_run: true

- id: unbazel-check
  name: unbazel sync --check
  description: Fail if the CMake or Cargo build has drifted from the Bazel files, or is not staged.
  entry: scripts/hook sync --check --staged
  language: script
  pass_filenames: false
  always_run: true
