//! The repositories that are built into the program, one folder of `preludes/` each.
//!
//! A prelude replaces a well-known rule set, so that nothing is downloaded for it.

use std::sync::LazyLock;

use include_dir::{Dir, include_dir};
use unbazel_ir::FastMap;

static PRELUDES: Dir<'static> = include_dir!("$CARGO_MANIFEST_DIR/preludes");

/// Names under which workspaces declared these repositories before Bzlmod settled them.
const OLDER_NAMES: &[(&str, &str)] = &[
    ("bazel_platforms", "platforms"),
    ("build_bazel_rules_cc", "rules_cc"),
    ("com_github_bazelbuild_bazel_skylib", "bazel_skylib"),
    ("com_github_bazelbuild_rules_proto", "rules_proto"),
    ("host_platform", "local_config_platform"),
    ("io_bazel_rules_python", "rules_python"),
    ("io_bazel_rules_rust", "rules_rust"),
    ("io_bazel_skylib", "bazel_skylib"),
];

/// Where Google's monorepo keeps a prelude's packages: its folder, the prelude, the package.
const INTERNAL_FOLDERS: &[(&str, &str, &str)] = &[
    ("third_party/bazel_platforms", "platforms", ""),
    ("third_party/bazel_skylib", "bazel_skylib", ""),
    ("tools/build_defs/build_test", "bazel_skylib", "rules"),
    ("tools/build_defs/license", "rules_license", "rules"),
];

/// The folder of Google's monorepo that holds each rule set under its public name.
const INTERNAL_RULE_SETS: &str = "third_party/bazel_rules/";

/// The prelude that answers to a module or repository name, older names included.
pub fn find(repo_name: &str) -> Option<&'static str> {
    let older = OLDER_NAMES.iter().find(|(older, _)| *older == repo_name);
    root(older.map_or(repo_name, |(_, name)| name))?.path().to_str()
}

/// The names other than its own that a prelude answers to.
pub fn older_names(prelude: &str) -> impl Iterator<Item = &'static str> {
    OLDER_NAMES.iter().filter(move |(_, name)| *name == prelude).map(|(older, _)| *older)
}

/// The files of a prelude. Their paths begin with `<prelude>/`.
pub fn root(prelude: &str) -> Option<&'static Dir<'static>> {
    static BY_NAME: LazyLock<FastMap<&str, &Dir>> = LazyLock::new(|| {
        PRELUDES.dirs().filter_map(|dir| Some((dir.path().to_str()?, dir))).collect()
    });
    BY_NAME.get(prelude).copied()
}

/// The public name of a package that is named by its path in Google's monorepo, such as
/// `@bazel_skylib//lib` for `third_party/bazel_skylib/lib`.
pub fn internal_name(path: &str) -> Option<String> {
    if let Some(rest) = path.strip_prefix(INTERNAL_RULE_SETS) {
        let (rule_set, package) = rest.split_once('/').unwrap_or((rest, ""));
        return Some(format!("@{}//{package}", find(rule_set)?));
    }
    INTERNAL_FOLDERS.iter().find_map(|(folder, prelude, package)| {
        let below = path.strip_prefix(folder).filter(|it| it.is_empty() || it.starts_with('/'))?;
        let package = format!("{package}{below}");
        Some(format!("@{prelude}//{}", package.trim_start_matches('/')))
    })
}

/// Libraries that preludes name or add to: the module, its usual name in WORKSPACE, other names.
const LIBRARIES: &[&[&str]] = &[
    &["abseil-py", "absl_py", "com_google_absl_py", "io_abseil_py"],
    &["bazel_lib", "bazel_lib", "aspect_bazel_lib"],
    &["grpc", "com_github_grpc_grpc"],
    &["protobuf", "com_google_protobuf", "com_github_protocolbuffers_protobuf"],
    &["pybind11", "pybind11"],
    &["rules_java", "rules_java"],
    &["rules_perl", "rules_perl"],
];

/// All the names of the library that has this one: first its module's, then that of WORKSPACE.
pub fn library_names(name: &str) -> Option<&'static [&'static str]> {
    LIBRARIES.iter().copied().find(|names| names.contains(&name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prelude_answers_to_its_name_and_its_older_names() {
        assert_eq!(find("platforms"), Some("platforms"));
        assert_eq!(find("io_bazel_rules_python"), Some("rules_python"));
        assert_eq!(find("platforms/os"), None);
        assert_eq!(find("rules_java"), None);
        assert_eq!(find(""), None);
    }

    #[test]
    fn paths_inside_a_prelude_begin_with_its_name() {
        assert!(root("platforms").unwrap().get_file("platforms/os/BUILD.bazel").is_some());
    }

    #[test]
    fn internal_paths_name_public_packages() {
        for (path, expected) in [
            ("third_party/bazel_skylib", Some("@bazel_skylib//")),
            ("third_party/bazel_skylib/lib", Some("@bazel_skylib//lib")),
            ("third_party/bazel_platforms/os", Some("@platforms//os")),
            ("third_party/bazel_rules/rules_cc/cc/common", Some("@rules_cc//cc/common")),
            ("tools/build_defs/license", Some("@rules_license//rules")),
            ("third_party/bazel_skylib_fork/lib", None),
            ("third_party/bazel_rules/rules_java/java", None),
        ] {
            assert_eq!(internal_name(path).as_deref(), expected, "{path}");
        }
    }
}
