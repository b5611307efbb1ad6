//! Libraries that systems commonly have installed, from the table in `well_known.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use unbazel_ir::{External, Label, RelPath};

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
    /// The labels that the installed library calls by another name than their own.
    #[serde(default)]
    renamed: BTreeMap<String, String>,
    /// For a wildcard that covers only some targets of its package, their names.
    #[serde(default)]
    only: BTreeMap<String, Vec<String>>,
    labels: BTreeMap<String, Library>,
}

static TABLE: LazyLock<BTreeMap<String, Known>> = LazyLock::new(|| {
    let text = concat!(include_str!("well_known.toml"), include_str!("toolkits.toml"));
    toml_edit::de::from_str(text).expect("a test reads this table")
});

fn find(repo_name: &str) -> Option<&'static Known> {
    let aliased = || TABLE.values().find(|known| known.aliases.iter().any(|a| a == repo_name));
    // A repository that a module extension makes has the extension's name before its own.
    let toolkit = || repo_name.rsplit('.').next().filter(|name| name.starts_with("local_config_"));
    TABLE.get(toolkit().unwrap_or(repo_name)).or_else(aliased)
}

pub fn is_well_known(module: &str) -> bool {
    find(module).is_some()
}

pub fn owners_of(repo_name: &str) -> &'static [String] {
    find(repo_name).map_or(&[], |known| &known.owners)
}

/// The installed library that can replace `label`.
pub fn well_known(label: &Label) -> Option<External> {
    let known = find(label.repo().name())?;
    let covering = known.labels.iter().filter_map(|(key, library)| {
        let pattern = Pattern::parse(key, &RelPath::default()).ok()?;
        let exact = matches!(pattern.scope, Scope::Target(_));
        // A wildcard stands for libraries, and not for the files beside them.
        let covers = pattern.covers(&label.package.path, &label.name)
            && (exact || !label.name.contains('.'))
            && known.only.get(key).is_none_or(|names| names.iter().any(|n| **n == *label.name));
        covers.then_some((exact, library))
    });
    let (_, library) = covering.max_by_key(|(exact, _)| *exact)?;
    let renamed = known.renamed.get(&format!("//{}:{}", label.package.path, label.name));
    Some(library.external(&label.package.label(renamed.map_or(&*label.name, String::as_str))))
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
    fn what_is_not_installed_has_no_replacement() {
        assert_eq!(targets("@abseil-cpp//absl/base:config.h"), None);
        assert_eq!(targets("@abseil-cpp//absl:windows"), None);
        assert_eq!(targets("@googletest//:gtest_sample_lib"), None);
    }
}
