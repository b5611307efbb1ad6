//! The names of the files that say what their folder is.

pub(crate) const BUILD_FILES: [&str; 2] = ["BUILD.bazel", "BUILD"];
pub(crate) const CMAKE_CACHE: &str = "CMakeCache.txt";
/// The folders that our CMake output makes in its build trees, each if the project needs it.
pub(crate) const CMAKE_STATE: [&str; 2] = ["unbazel-cmake", "execroot"];
/// Cargo writes one or both of these in its target folder.
pub(crate) const CARGO_FILES: [&str; 2] = [".rustc_info.json", "CACHEDIR.TAG"];
/// Cargo locks this file in the folder of each profile that it has built.
pub(crate) const CARGO_LOCK: &str = ".cargo-lock";

/// Whether an entry of this name decides if its folder is a package, or is seen at all.
pub(crate) fn marks_folder(name: &str) -> bool {
    [BUILD_FILES, CMAKE_STATE, CARGO_FILES, [CMAKE_CACHE, CARGO_LOCK]]
        .as_flattened()
        .contains(&name)
}
