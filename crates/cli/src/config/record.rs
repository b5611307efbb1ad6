//! Records the choices of `convert` in `unbazel.toml`, and leaves the rest as people wrote it.

use toml_edit::{DocumentMut, Item, Table, TableLike, Value};
use unbazel_bazel::{MappedTo, without_secrets};
use unbazel_ir::{Code, Diagnostic, Span};

use super::{Config, FILE_NAME, VERSION, read};

const TEMPLATE: &str = r#"# How unbazel converts this workspace. Commit this file, and run `unbazel sync` after editing it.
version = 1

# More values for flags that Starlark reads, such as
#   "//config:backend" = ["cuda", "rocm"]
[flags]

# What becomes of labels, repositories, loads and rules, such as
#   "@zlib" = { cmake = "ZLIB", targets = ["ZLIB::ZLIB"] }
#   "//docs/..." = "exclude"
[map]
"#;

impl Config {
    /// Maps a repository to "source", in this run and in the text that it records.
    pub fn choose(&mut self, repository: &str, word: &'static str) -> Result<(), Diagnostic> {
        let key = format!("@{repository}");
        self.mappings.add(&key, MappedTo::Word(word.to_owned()), Span::default())?;
        self.chosen_sources.push((key, word));
        Ok(())
    }

    /// The text that makes the file say what `self` does. `None` if it says so already.
    pub fn new_text(&self) -> Result<Option<String>, Diagnostic> {
        let text = self.text.as_deref().unwrap_or(TEMPLATE);
        let old = read::parse(text.as_bytes())?;
        let body = text.trim_start_matches('\u{feff}');
        let mut document: DocumentMut = body.parse().map_err(|error| {
            Diagnostic::error(Code::InvalidConfiguration, format!("{FILE_NAME}: {error}"))
        })?;
        let untouched = document.to_string();

        let top = document.as_table_mut();
        if !top.contains_key("version") {
            set(top, "version", VERSION);
        }
        let registries: Vec<String> =
            self.registries.iter().map(|it| without_secrets(it)).collect();
        for (key, was, is) in [
            ("patterns", &old.patterns, &self.patterns),
            ("registries", &old.registries, &registries),
            ("allow_yanked_versions", &old.allow_yanked_versions, &self.allow_yanked_versions),
            ("distdirs", &old.distdirs, &self.distdirs),
        ] {
            if was != is {
                set(top, key, Value::from_iter(is));
            }
        }
        for (key, was, is) in [
            ("offline", old.offline, self.offline),
            ("keep_going", old.keep_going, self.keep_going),
            ("system_options", old.system_options == Some(true), self.system_options == Some(true)),
        ] {
            if was != is {
                set(top, key, is);
            }
        }
        if self.cargo.adopt && !old.cargo.adopt {
            let cargo = top.entry("cargo").or_insert(Item::Table(Table::new()));
            cargo.as_table_like_mut().into_iter().for_each(|cargo| set(cargo, "adopt", true));
        }
        set_table(top, "repositories", self.downloads.iter().map(|(name, it)| (name, it.name())));
        if old.downloads != self.downloads {
            // Two branches that add to a sorted table seldom touch the same lines.
            top.get_mut("repositories")
                .and_then(Item::as_table_mut)
                .into_iter()
                .for_each(Table::sort_values);
        }
        set_table(top, "override_repository", &self.repository_overrides);
        set_table(top, "override_module", &self.module_overrides);
        set_table(top, "output", self.outputs.iter().map(|(to, folder)| (to.name(), folder)));
        for (key, word) in &self.chosen_sources {
            if let Some(map) = top.entry("map").or_insert(toml_edit::table()).as_table_like_mut() {
                set(map, key, *word);
            }
        }

        let mut edited = document.to_string();
        if !document.contains_key("map") {
            // The lines that the summary suggests are added at the end, so they need their heading.
            edited.push_str("\n[map]\n");
        }
        if self.text.is_some() && edited == untouched && !self.is_unmerged {
            return Ok(None);
        }
        Ok(Some(format!("{}{edited}", &text[..text.len() - body.len()])))
    }
}

/// Keeps the comments around an entry that is there already.
fn set(table: &mut dyn TableLike, key: &str, value: impl Into<Value>) {
    let mut value = value.into();
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => drop(table.insert(key, Item::Value(value))),
    }
}

/// Makes the table `name` hold exactly `entries`. A new table goes above all the others.
fn set_table(
    top: &mut Table,
    name: &str,
    entries: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
) {
    let entries: Vec<_> = entries.into_iter().collect();
    if !entries.is_empty() && !top.contains_key(name) {
        let first = top.iter().filter_map(|(_, item)| item.as_table()?.position()).min();
        let mut table = Table::new();
        table.set_position(Some(first.unwrap_or(1).min(1)));
        top.insert(name, Item::Table(table));
        // Of tables in one position, those that come first among the keys are printed first.
        top.sort_values_by(|a, _, b, _| (a.get() != name).cmp(&(b.get() != name)));
    }
    let Some(table) = top.get_mut(name).and_then(Item::as_table_like_mut) else { return };
    let keys: Vec<String> = table.iter().map(|(key, _)| key.to_owned()).collect();
    for key in keys.iter().filter(|key| entries.iter().all(|(own, _)| own.as_ref() != *key)) {
        table.remove(key);
    }
    for (key, value) in entries {
        if table.get(key.as_ref()).and_then(Item::as_str) != Some(value.as_ref()) {
            set(table, key.as_ref(), value.as_ref());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::back_end::BackEnd;

    fn converted(mut config: Config) -> Option<String> {
        config.offline = true;
        config.outputs.insert(BackEnd::Cmake, "out".to_owned());
        config.module_overrides.insert("re2".to_owned(), "../re2".to_owned());
        config.new_text().unwrap()
    }

    #[test]
    fn a_new_file_ends_with_the_table_of_mappings() {
        let text = converted(Config::default()).unwrap();
        insta::assert_snapshot!(text, @r#"
        # How unbazel converts this workspace. Commit this file, and run `unbazel sync` after editing it.
        version = 1
        offline = true

        [output]
        cmake = "out"

        [override_module]
        re2 = "../re2"

        # More values for flags that Starlark reads, such as
        #   "//config:backend" = ["cuda", "rocm"]
        [flags]

        # What becomes of labels, repositories, loads and rules, such as
        #   "@zlib" = { cmake = "ZLIB", targets = ["ZLIB::ZLIB"] }
        #   "//docs/..." = "exclude"
        [map]
        "#);
        assert_eq!(converted(read::parse(text.as_bytes()).unwrap()), None);
    }

    #[test]
    fn comments_survive() {
        let text =
            "\u{feff}# Ours.\r\nname = 'x'\r\n\r\n[output]\r\n# Why.\r\ncmake = '.'  # Here.\r\n";
        let edited = converted(read::parse(text.as_bytes()).unwrap()).unwrap();
        assert!(edited.starts_with('\u{feff}'));
        insta::assert_snapshot!(edited.replace(['\r', '\u{feff}'], ""), @r#"
        # Ours.
        name = 'x'
        version = 1
        offline = true

        [override_module]
        re2 = "../re2"

        [output]
        # Why.
        cmake = "out"  # Here.

        [map]
        "#);
    }
}
