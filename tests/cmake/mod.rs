//! What users of a generated CMake project rely on: packages, presets, stamping, CUDA, cross builds.
