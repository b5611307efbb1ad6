# Any file can match a glob, and a deleted file is never passed to a hook, so these always run.
# They use the unbazel on PATH: pre-commit cannot install one crate of a Cargo workspace.
# They run on any branch that is checked out, so they pass over consent in the environment.
- id: unbazel-sync
  name: unbazel sync
  description: Update the CMake and Cargo builds from the Bazel files.
  entry: unbazel sync --allow=none
  language: system
  pass_filenames: false
  always_run: true

- id: unbazel-check
  name: unbazel sync --check
  description: Fail if the CMake or Cargo build has drifted from the Bazel files.
  entry: unbazel sync --check --allow=none
  language: system
  pass_filenames: false
  always_run: true
