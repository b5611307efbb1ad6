//! Libraries that systems commonly have installed, from the table in `well_known.toml`.

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use serde::Deserialize;
use unbazel_ir::{External, FastMap, Label, RelPath};

use super::library::Library;
use crate::pattern::{Pattern, Scope};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Known {
    /// Other names of its module or repository.
    #[serde(default)]
    aliases: Vec<String>,
    /// The accounts on GitHub or similar sites that publish the library. Any other has a fork.
    #[serde(default)]
    owners: Vec<String>,
    /// This is [`External::headers`].
    #[serde(default)]
    headers: Vec<String>,
    /// The labels that the installed library calls by another name than their own.
    #[serde(default)]
    renamed: BTreeMap<String, String>,
    /// For a wildcard that covers only some targets of its package, their names.
    #[serde(default)]
    only: BTreeMap<String, Vec<String>>,
    /// The other well-known libraries that the installed one links.
    #[serde(default)]
    links: Vec<String>,
    /// How many numbers of the module's version the installed library's version shares.
    parts: Option<usize>,
    subproject: Option<OwnBuild>,
    labels: BTreeMap<String, Library>,
    /// The keys of `labels` as patterns, in the same order.
    #[serde(skip)]
    patterns: OnceLock<Vec<Option<Pattern>>>,
}

/// What a library's own CMake needs in order to be a part of another build.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct OwnBuild {
    #[serde(default)]
    pub set: BTreeMap<String, String>,
    pub install: Option<String>,
}

static TABLE: LazyLock<BTreeMap<String, Known>> = LazyLock::new(|| {
    let text = concat!(include_str!("well_known.toml"), include_str!("toolkits.toml"));
    toml_edit::de::from_str(text).expect("a test reads this table")
});

/// Each library by each of its names.
static BY_NAME: LazyLock<FastMap<&str, &Known>> = LazyLock::new(|| {
    let names = |(name, known): (&'static String, &'static Known)| {
        known.aliases.iter().chain([name]).map(move |name| (name.as_str(), known))
    };
    TABLE.iter().flat_map(names).collect()
});

fn find(repo_name: &str) -> Option<&'static Known> {
    // A repository that a module extension makes has the extension's name before its own.
    let toolkit = || repo_name.rsplit('.').next().filter(|name| name.starts_with("local_config_"));
    BY_NAME.get(toolkit().unwrap_or(repo_name)).copied()
}

pub fn is_well_known(module: &str) -> bool {
    find(module).is_some()
}

pub fn owners_of(repo_name: &str) -> &'static [String] {
    find(repo_name).map_or(&[], |known| &known.owners)
}

/// Whether the installed library of one repository links that of another.
pub fn links(repo_name: &str, other: &str) -> bool {
    let is_other =
        |name: &String| find(name).zip(find(other)).is_some_and(|(a, b)| std::ptr::eq(a, b));
    find(repo_name).is_some_and(|known| known.links.iter().any(is_other))
}

pub(crate) fn own_build(repo_name: &str) -> Option<&'static OwnBuild> {
    find(repo_name)?.subproject.as_ref()
}

/// The version that an installed library must have in order to be no older than this version of its module.
pub fn installed_version(repo_name: &str, module_version: &str) -> Option<String> {
    let is_number = |part: &&str| !part.is_empty() && part.bytes().all(|it| it.is_ascii_digit());
    let parts =
        module_version.split('.').take_while(is_number).take(find(repo_name)?.parts.unwrap_or(3));
    Some(Vec::from_iter(parts).join(".")).filter(|version| !version.is_empty())
}

/// The installed library that can replace `label`.
pub fn well_known(label: &Label) -> Option<External> {
    let known = find(label.repo().name())?;
    let parse = |key: &String| Pattern::parse(key, &RelPath::default()).ok();
    let patterns = known.patterns.get_or_init(|| known.labels.keys().map(parse).collect());
    let covering = known.labels.iter().zip(patterns).filter_map(|((key, library), pattern)| {
        let pattern = pattern.as_ref()?;
        let exact = matches!(pattern.scope, Scope::Target(_));
        // A wildcard stands for libraries, and not for the files beside them.
        let covers = pattern.covers(&label.package.path, &label.name)
            && (exact || !label.name.contains('.'))
            && known.only.get(key).is_none_or(|names| names.iter().any(|n| **n == *label.name));
        covers.then_some((exact, library))
    });
    let (_, library) = covering.max_by_key(|(exact, _)| *exact)?;
    let renamed = known.renamed.get(&format!("//{}:{}", label.package.path, label.name));
    let mut external =
        library.external(&label.package.label(renamed.map_or(&*label.name, String::as_str)));
    if !known.headers.is_empty() {
        external.headers.clone_from(&known.headers);
    }
    Some(external)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mapping::tests::label;

    fn targets(text: &str) -> Option<Vec<String>> {
        Some(well_known(&label(text))?.cmake?.targets)
    }

    #[test]
    fn the_table_is_sound() {
        let mut names = std::collections::BTreeSet::new();
        for (name, known) in &*TABLE {
            assert!(known.aliases.iter().chain([name]).all(|name| names.insert(name)), "{name}");
            assert!(known.links.iter().all(|other| TABLE.contains_key(other)), "{name}");
            assert!(known.only.keys().all(|key| known.labels.contains_key(key)), "{name}");
            for (key, library) in &known.labels {
                assert!(Pattern::parse(key, &RelPath::default()).is_ok(), "{key}");
                assert_eq!(library.check(), Ok(()), "{key}");
            }
        }
    }

    #[test]
    fn a_library_answers_to_each_of_its_names() {
        assert_eq!(targets("@abseil-cpp//absl/strings").unwrap(), ["absl::strings"]);
        assert_eq!(targets("@com_google_absl//absl/flags:parse").unwrap(), ["absl::flags_parse"]);
        assert_eq!(well_known(&label("@zlib")).unwrap().link, ["z"]);
    }

    #[test]
    fn only_the_numbers_that_an_installed_library_shares_are_compared() {
        assert_eq!(installed_version("zlib", "1.3.1.bcr.5").unwrap(), "1.3.1");
        assert_eq!(installed_version("com_google_absl", "20240722.1").unwrap(), "20240722");
        assert_eq!(installed_version("re2", "2024-07-02"), None);
        assert_eq!(installed_version("protobuf", "29.0"), None);
    }

    #[test]
    fn what_is_not_installed_has_no_replacement() {
        assert_eq!(targets("@abseil-cpp//absl/base:config.h"), None);
        assert_eq!(targets("@abseil-cpp//absl:windows"), None);
        assert_eq!(targets("@googletest//:gtest_sample_lib"), None);
    }
}
