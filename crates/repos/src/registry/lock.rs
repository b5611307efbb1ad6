//! `unbazel.lock`: all that a conversion read from registries, so that later runs need none.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use unbazel_fetch::{public_address, without_secrets};
use unbazel_ir::{Code, Diagnostic, Span};

pub const LOCK_FILE: &str = "unbazel.lock";

/// The format that this release reads and writes.
const VERSION: u32 = 1;

const HEADER: &str = "\
# What unbazel read from module registries. Commit this file, and do not edit it.
# `unbazel sync` repeats it; `unbazel convert` asks the registries again.
";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Lock {
    version: u32,
    /// The registries in the order that they are asked.
    pub registries: Vec<String>,
    /// The `bazel_registry.json` of each registry that gave a source.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub settings: BTreeMap<String, String>,
    /// Every version that some module asks for, by `name@version`.
    pub modules: BTreeMap<String, Entry>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Entry {
    #[serde(skip_serializing_if = "is_default")]
    pub absent: Option<Absence>,
    #[serde(skip_serializing_if = "is_default")]
    pub registry: String,
    #[serde(skip_serializing_if = "is_default")]
    pub selected: bool,
    /// The registry's reason for yanking this version.
    #[serde(skip_serializing_if = "is_default")]
    pub yanked: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub compatibility_level: i32,
    /// Each `bazel_dep`, as `name@version`.
    #[serde(skip_serializing_if = "is_default")]
    pub dependencies: Vec<String>,
    /// The dependencies with `repo_name = None`, which only set a minimum version.
    #[serde(skip_serializing_if = "is_default")]
    pub lowest_versions: Vec<String>,
    /// The `max_compatibility_level` of each dependency that has one.
    #[serde(skip_serializing_if = "is_default")]
    pub max_compatibility_levels: BTreeMap<String, i32>,
    /// The text of those files in its folder of the registry that the conversion needs.
    #[serde(skip_serializing_if = "is_default")]
    pub files: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Absence {
    /// Each registry said that it lacks this version.
    Missing,
    Unreachable,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Lock {
    pub fn new(registries: Vec<String>) -> Self {
        Self { version: VERSION, registries, ..Self::default() }
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, Diagnostic> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        // A checkout may have changed the line ends, but not the escaped ones in stored files.
        let text = String::from_utf8_lossy(bytes).replace("\r\n", "\n");
        let invalid = |at: usize, message: &str, help: &str| {
            let line = text.bytes().take(at).filter(|byte| *byte == b'\n').count();
            let text = text.lines().nth(line).unwrap_or_default().to_owned();
            let columns = (0, text.chars().count());
            Diagnostic::error(Code::InvalidLock, message.trim())
                .at(Span { file: LOCK_FILE.to_owned(), line: line + 1, columns, text })
                .with_help(help.to_owned())
        };
        let damaged = |error: toml_edit::de::Error| {
            let help = "restore it from version control, or delete it and run `unbazel convert`";
            invalid(error.span().unwrap_or_default().start, error.message(), help)
        };
        let Versioned { version } = toml_edit::de::from_str(&text).map_err(damaged)?;
        if version != VERSION {
            let message = format!("this unbazel reads version {VERSION}, not {version}");
            let at = text.find("\nversion").map_or(0, |at| at + 1);
            return Err(invalid(at, &message, "install a newer unbazel"));
        }
        toml_edit::de::from_str(&text).map_err(damaged)
    }

    /// The lock as it may be committed. Overlays and patches stay as they are, since each has its
    /// integrity, and they are sources and not addresses.
    pub fn without_secrets(&self) -> Self {
        let mut lock = self.clone();
        lock.registries = self.registries.iter().map(|name| public_address(name)).collect();
        let public =
            |(name, text): (&String, &String)| (public_address(name), without_secrets(text));
        lock.settings = self.settings.iter().map(public).collect();
        for entry in lock.modules.values_mut() {
            entry.registry = public_address(&entry.registry);
            let described = entry.files.iter_mut().filter(|(path, _)| !path.contains('/'));
            described.for_each(|(_, text)| *text = without_secrets(text));
        }
        lock
    }

    pub fn text(&self) -> String {
        let body = toml_edit::ser::to_string_pretty(self).expect("TOML can hold these types");
        format!("{HEADER}{body}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_survives_a_checkout_that_changes_line_ends() {
        let text = "\n'''\"\"\" \\ \r\n\t\0é\n".to_owned();
        let mut lock = Lock::new(vec!["https://example.com".to_owned()]);
        let entry = Entry { files: [("a.patch".to_owned(), text)].into(), ..Entry::default() };
        lock.modules.insert("a@1.0".to_owned(), entry);
        assert_eq!(Lock::parse(lock.text().replace('\n', "\r\n").as_bytes()), Ok(lock));
    }
}
