//! What we know of each of Bazel's options, from the table in `options.txt`.

use std::sync::LazyLock;

use unbazel_ir::FastMap;

use super::flag::parse_bool;

/// What happens to an option that `.bazelrc` sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Translated,
    Harmless,
    /// The option is not translated. The text says what it would change.
    Gap(&'static str),
}

pub struct BazelOption {
    /// The option's name in the newest Bazel.
    pub name: &'static str,
    /// Whether the next word is its value, if its own word has none.
    pub takes_value: bool,
    class: Class,
    /// The values with which Bazel does what the converted build does, separated by spaces.
    harmless_values: &'static str,
}

struct Table {
    options: FastMap<&'static str, BazelOption>,
    /// The present name for each older name and abbreviation.
    renamed: FastMap<&'static str, &'static str>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut table = Table { options: FastMap::default(), renamed: FastMap::default() };
    let mut class = Class::Translated;
    for line in include_str!("options.txt").lines() {
        let (name, rest) = line.split_once(' ').unwrap_or((line, ""));
        match (name, rest.strip_prefix("= ")) {
            ("" | "#" | "[renamed]", _) => {}
            ("[translated]", _) => class = Class::Translated,
            ("[harmless]", _) => class = Class::Harmless,
            ("[gap]", _) => class = Class::Gap(rest),
            (_, Some(present)) => drop(table.renamed.insert(name, present)),
            (_, None) => {
                let (syntax, harmless_values) = rest.split_once(' ').unwrap_or((rest, ""));
                let takes_value = syntax == "value";
                let option = BazelOption { name, takes_value, class, harmless_values };
                table.options.insert(name, option);
            }
        }
    }
    table
});

impl BazelOption {
    /// The option with this name, which may be an older one or an abbreviation such as `-c`.
    pub fn find(name: &str) -> Option<&'static Self> {
        TABLE.options.get(TABLE.renamed.get(name).map_or(name, |present| present))
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        TABLE.options.keys().copied()
    }

    /// The default in this major version of Bazel: `*` if repeatable, and `None` if unset.
    pub fn default(&self, bazel_version: u32) -> Option<&'static str> {
        let mut lines =
            include_str!("defaults.txt").lines().filter_map(|line| line.split_once(' '));
        let Some((_, values)) = lines.find(|(name, _)| *name == self.name) else {
            return (!self.takes_value).then_some("false");
        };
        let (newer, older) = values.split_once(' ').unwrap_or((values, values));
        Some(if bazel_version >= 8 { newer } else { older }.trim_matches('"'))
    }

    /// The class of one use of the option. `None` is the value of a bare switch.
    pub fn class(&self, value: Option<&str>) -> Class {
        let text = match value.unwrap_or("true") {
            "" => "\"\"",
            text if self.takes_value || text == "auto" => text,
            text if parse_bool(text) == Some(false) => "false",
            _ => "true",
        };
        let is_harmless = self.harmless_values.split(' ').any(|harmless| harmless == text);
        if is_harmless { Class::Harmless } else { self.class }
    }
}
