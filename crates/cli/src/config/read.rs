//! Reads `unbazel.toml`, and gives every fault its line.

use std::collections::BTreeMap;
use std::ops::Range;

use clap::ValueEnum;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IntoDeserializer};
use toml_edit::{Document, Item, Key, TableLike};
use unbazel_bazel::Reachability;
use unbazel_bazel::{Group, IdentityChoices, MappedTo, NameRule, Pattern, did_you_mean};
use unbazel_ir::{CargoChoices, Code, Diagnostic, PackageId, RelPath, Repo, Span};

use super::{Config, FILE_NAME, FlagValue, VERSION, yanked_version};
use crate::back_end::BackEnd;

const KEYS: [&str; 19] = [
    "version",
    "required_version",
    "name",
    "patterns",
    "offline",
    "keep_going",
    "system_options",
    "registries",
    "allow_yanked_versions",
    "distdirs",
    "output",
    "cmake",
    "cargo",
    "override_module",
    "override_repository",
    "repositories",
    "repo_env",
    "flags",
    "map",
];

const CMAKE_KEYS: [&str; 8] =
    ["package", "soversion", "headers", "public", "bundles", "subprojects", "names", "groups"];

pub(super) fn parse(bytes: &[u8]) -> Result<Config, Diagnostic> {
    // A byte that is not UTF-8 is read as Latin-1, so that writing the file back loses nothing.
    let whole: String = (bytes.utf8_chunks())
        .flat_map(|chunk| {
            chunk.valid().chars().chain(chunk.invalid().iter().map(|it| char::from(*it)))
        })
        .collect();
    if let Some(at) = whole.find('\0') {
        let error = Source(&whole).error(Some(at..at), format!("{FILE_NAME} is not UTF-8 text"));
        return Err(error.with_help("save it as UTF-8".to_owned()));
    }
    let source = Source(whole.trim_start_matches('\u{feff}'));
    let document = Document::parse(source.0).map_err(|e| source.error(e.span(), e.message()))?;
    let mut entries = source.entries(document.as_table());
    // A later format may have keys that this one lacks, so its version is the thing to report.
    entries.sort_by_key(|entry| entry.name() != "version");
    let mut config = Config { text: Some(whole.to_string()), ..Config::default() };
    for entry in entries {
        set(&mut config, &entry)?;
    }
    Ok(config)
}

/// Fails if the file asks for another release. Nothing else of it is read, since that release may
/// have other keys.
pub(super) fn check_required_version(bytes: &[u8]) -> Result<(), Diagnostic> {
    const OWN: &str = env!("CARGO_PKG_VERSION");
    let text = String::from_utf8_lossy(bytes);
    let source = Source(text.trim_start_matches('\u{feff}'));
    let Ok(document) = Document::parse(source.0) else { return Ok(()) };
    let entries = source.entries(document.as_table());
    let Some(entry) = entries.iter().find(|it| it.name() == "required_version") else {
        return Ok(());
    };
    let required: String = entry.value()?;
    if !required.starts_with(|c: char| c.is_ascii_digit()) {
        return Err(
            entry.error(format!("expected a version such as \"{OWN}\", or its first parts"))
        );
    }
    if format!("{OWN}.").starts_with(&format!("{required}.")) {
        return Ok(());
    }
    let help = format!(
        "install that version; or, to move the project to this one, write \"{OWN}\" here and run \
         `unbazel sync`"
    );
    Err(entry
        .error(format!("this project needs unbazel {required}, and this is {OWN}"))
        .with_help(help))
}

fn set(config: &mut Config, entry: &Entry) -> Result<(), Diagnostic> {
    match entry.name() {
        "version" => {
            let version: i64 = entry.value()?;
            if version != VERSION {
                let message = format!("this unbazel reads version {VERSION}, not {version}");
                return Err(entry.error(message).with_help("install a newer unbazel".to_owned()));
            }
        }
        "required_version" => drop(entry.value::<String>()?),
        "name" => config.name = Some(entry.plain_name()?),
        "cmake" => config.identity = identity(entry)?,
        "cargo" => config.cargo = cargo(entry)?,
        "patterns" => {
            for text in entry.value::<Vec<String>>()? {
                let pattern = Pattern::parse(&text, &RelPath::default());
                config.patterns.push(pattern.map_err(|e| entry.error(e.message))?.to_string());
            }
        }
        "offline" => config.offline = entry.value()?,
        "keep_going" => config.keep_going = entry.value()?,
        "system_options" => config.system_options = Some(entry.value()?),
        "registries" => config.registries = entry.value()?,
        "allow_yanked_versions" => {
            for text in entry.value::<Vec<String>>()? {
                config
                    .allow_yanked_versions
                    .push(yanked_version(&text).map_err(|it| entry.error(it))?);
            }
        }
        "distdirs" => config.distdirs = entry.value()?,
        "output" => {
            for output in entry.table()? {
                let back_end = BackEnd::from_str(output.name(), false).map_err(|_| {
                    output.unknown(BackEnd::value_variants().iter().map(|to| to.name()))
                })?;
                config.outputs.insert(back_end, output.value()?);
            }
        }
        "override_module" => config.module_overrides = entry.strings()?,
        "override_repository" => {
            config.repository_overrides = entry.strings()?;
            let with_span = |entry: &Entry| (entry.name().to_owned(), entry.span());
            config.override_spans = entry.table()?.iter().map(with_span).collect();
        }
        "repositories" => {
            for (name, text) in entry.strings()? {
                let known = Reachability::ALL.into_iter().find(|it| it.name() == text);
                config.downloads.extend(known.map(|known| (name, known)));
            }
            if let Some(odd) =
                entry.table()?.iter().find(|it| !config.downloads.contains_key(it.name()))
            {
                return Err(odd.error("expected \"downloaded\" or \"unreachable\""));
            }
        }
        "repo_env" => config.repo_env = entry.strings()?,
        "flags" => {
            for flag in entry.table()? {
                let lines = command_lines(&flag)?.into_iter();
                config
                    .flag_values
                    .extend(lines.map(|words| FlagValue { words, span: flag.span() }));
            }
        }
        "map" => {
            for mapping in entry.table()? {
                let value = match mapping.item.as_str() {
                    Some(word) => MappedTo::Word(word.to_owned()),
                    None if mapping.item.is_table_like() => MappedTo::Library(mapping.value()?),
                    None if KEYS.contains(&mapping.name()) => return Err(mapping.unknown([])),
                    None => return Err(mapping.error("expected a string or a table")),
                };
                config.mappings.add(mapping.name(), value, mapping.span())?;
                if config.probe_span.is_none() && config.mappings.allows_probing() {
                    config.probe_span = Some(mapping.span());
                }
            }
        }
        _ => return Err(entry.unknown(KEYS)),
    }
    Ok(())
}

fn identity(table: &Entry) -> Result<IdentityChoices, Diagnostic> {
    let pattern = |entry: &Entry, text: &str| match Pattern::parse(text, &RelPath::default()) {
        Ok(pattern) if pattern.repo.is_none() => Ok(pattern),
        Ok(_) => Err(entry.error(format!("'{text}' is not in the main repository"))),
        Err(error) => Err(entry.error(error.message)),
    };
    let patterns = |entry: &Entry, texts: Vec<String>| {
        texts.iter().map(|text| pattern(entry, text)).collect::<Result<Vec<_>, _>>()
    };
    let mut choices = IdentityChoices::default();
    for entry in table.table()? {
        match entry.name() {
            "package" => choices.package = Some(entry.plain_name()?),
            "soversion" => {
                let number = entry.item.as_integer().map(|number| Ok(number.to_string()));
                choices.soversion = Some(number.unwrap_or_else(|| entry.plain_name())?);
            }
            "headers" => choices.headers = entry.value()?,
            "public" => choices.public = Some(patterns(&entry, entry.value()?)?),
            "bundles" => {
                let all = patterns(&entry, entry.value()?)?;
                choices.bundles = all.into_iter().map(|it| (it, entry.span())).collect();
            }
            "subprojects" => {
                let named = |it: String| (it.trim_start_matches('@').to_owned(), entry.span());
                choices.subprojects =
                    entry.value::<Vec<String>>()?.into_iter().map(named).collect();
            }
            "groups" => {
                for group in entry.table()? {
                    let Grouping { targets, default, help } = match group.item.is_array() {
                        true => Grouping { targets: group.value()?, default: None, help: None },
                        false => group.value()?,
                    };
                    let name = group.name().to_owned();
                    let is_plain =
                        |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_';
                    if name.is_empty() || !name.chars().all(is_plain) {
                        return Err(group.error("the name of a group has only a-z, digits and _"));
                    } else if ["testing", "tag_filters", "tests_only"].contains(&name.as_str()) {
                        return Err(
                            group.error(format!("the build has an option build_{name} already"))
                        );
                    }
                    let (targets, default) = (patterns(&group, targets)?, default.unwrap_or(true));
                    choices.groups.push(Group { name, targets, default, help, span: group.span() });
                }
            }
            "names" => {
                for name in entry.table()? {
                    let Naming { alias, file } = match name.item.as_str() {
                        Some(alias) => Naming { alias: alias.to_owned(), file: None },
                        None => name.value()?,
                    };
                    let pattern = pattern(&name, name.name())?;
                    let rule = NameRule { pattern, alias, file, span: name.span() };
                    rule.check().map_err(|problem| name.error(problem))?;
                    choices.names.push(rule);
                }
            }
            _ => return Err(entry.unknown(CMAKE_KEYS)),
        }
    }
    Ok(choices)
}

fn cargo(table: &Entry) -> Result<CargoChoices, Diagnostic> {
    let name = |entry: &Entry| {
        let name = entry.plain_name()?;
        let is_valid = name.starts_with(|c: char| c.is_ascii_alphabetic()) && !name.contains('.');
        let problem = "the name of a package begins with a letter, and has no dot";
        if is_valid { Ok(name) } else { Err(entry.error(problem)) }
    };
    let version = |entry: &Entry| {
        let text: String = entry.value()?;
        let is_valid = unbazel_cargo::is_semantic_version(&text);
        if is_valid { Ok(text) } else { Err(entry.error("expected a version such as \"1.2.3\"")) }
    };
    let by_label = |table: &Entry, value: &dyn Fn(&Entry) -> Result<String, Diagnostic>| {
        let pair = |entry: &Entry| {
            let rest = entry.name().strip_prefix("//").unwrap_or("/");
            let (path, target) =
                rest.split_once(':').unwrap_or((rest, rest.rsplit('/').next().unwrap_or(rest)));
            let path = if path.is_empty() { Some(RelPath::default()) } else { RelPath::new(path) };
            let path = path.filter(|_| !matches!(target, "" | "..."));
            let path =
                path.ok_or_else(|| entry.error("expected a label such as \"//net:http\""))?;
            Ok((PackageId { repo: Repo::MAIN, path }.label(target), value(entry)?))
        };
        table.table()?.iter().map(pair).collect::<Result<BTreeMap<_, _>, Diagnostic>>()
    };
    let mut choices = CargoChoices::default();
    for entry in table.table()? {
        match entry.name() {
            "adopt" => choices.adopt = entry.value()?,
            "version" => choices.version = Some(version(&entry)?),
            "names" => choices.names = by_label(&entry, &name)?,
            "versions" => choices.versions = by_label(&entry, &version)?,
            "sys" => choices.sys_crates = by_label(&entry, &name)?,
            _ => return Err(entry.unknown(["adopt", "version", "names", "versions", "sys"])),
        }
    }
    Ok(choices)
}

/// The long form of an entry of `[cmake.names]`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Naming {
    alias: String,
    file: Option<String>,
}

/// The long form of an entry of `[cmake.groups]`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Grouping {
    targets: Vec<String>,
    default: Option<bool>,
    help: Option<String>,
}

/// One value of a flag. That of a repeated flag is its whole sequence.
#[derive(Deserialize)]
#[serde(untagged, expecting = "a value is a string, or a list of strings for a repeated flag")]
enum Written {
    One(String),
    Number(i64),
    Many(Vec<String>),
}

fn command_lines(flag: &Entry) -> Result<Vec<Vec<String>>, Diagnostic> {
    if !flag.item.is_array() {
        let error = flag.error("expected a list of the flag's values");
        return Err(error.with_help(flag.misplaced()));
    }
    let name = flag.name().trim_start_matches("--");
    let line = |value| match value {
        Written::One(text) => vec![format!("--{name}={text}")],
        Written::Number(number) => vec![format!("--{name}={number}")],
        Written::Many(texts) => texts.iter().map(|text| format!("--{name}={text}")).collect(),
    };
    Ok(flag.value::<Vec<Written>>()?.into_iter().map(line).collect())
}

#[derive(Clone, Copy)]
struct Source<'a>(&'a str);

impl<'a> Source<'a> {
    fn span(self, bytes: Option<Range<usize>>) -> Span {
        let bytes = bytes.unwrap_or_default();
        let before = &self.0[..self.0.floor_char_boundary(bytes.start)];
        let line_start = before.rfind('\n').map_or(0, |at| at + 1);
        let text = self.0[line_start..].lines().next().unwrap_or_default();
        let column =
            |byte| text.char_indices().take_while(|(at, _)| line_start + at < byte).count();
        Span {
            file: FILE_NAME.to_owned(),
            line: before.matches('\n').count() + 1,
            columns: (column(bytes.start), column(bytes.end)),
            text: text.to_owned(),
        }
    }

    fn error(self, bytes: Option<Range<usize>>, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(Code::InvalidConfiguration, message).at(self.span(bytes))
    }

    fn entries(self, table: &'a dyn TableLike) -> Vec<Entry<'a>> {
        let pairs = table.iter().filter_map(|(name, _)| table.get_key_value(name));
        pairs.map(|(key, item)| Entry { source: self, key, item }).collect()
    }
}

struct Entry<'a> {
    source: Source<'a>,
    key: &'a Key,
    item: &'a Item,
}

impl<'a> Entry<'a> {
    fn name(&self) -> &'a str {
        self.key.get()
    }

    fn span(&self) -> Span {
        self.source.span(self.key.span())
    }

    fn error(&self, message: impl Into<String>) -> Diagnostic {
        self.source.error(self.key.span(), message)
    }

    fn value<T: DeserializeOwned>(&self) -> Result<T, Diagnostic> {
        let value = self.item.clone().into_value().map_err(|_| self.error("expected a value"))?;
        T::deserialize(value.into_deserializer())
            .map_err(|error| self.source.error(error.span().or(self.key.span()), error.message()))
    }

    /// A string that becomes part of the names of targets or files, where anything else would be mangled.
    fn plain_name(&self) -> Result<String, Diagnostic> {
        let name: String = self.value()?;
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        if name.is_empty() || !name.chars().all(is_plain) {
            return Err(self.error("a name has only ASCII letters, digits and - _ ."));
        }
        Ok(name)
    }

    fn table(&self) -> Result<Vec<Entry<'a>>, Diagnostic> {
        let table = self.item.as_table_like().ok_or_else(|| self.error("expected a table"))?;
        Ok(self.source.entries(table))
    }

    /// A table of names, each with a string.
    fn strings(&self) -> Result<BTreeMap<String, String>, Diagnostic> {
        let pair = |entry: &Entry| {
            if entry.is_label() {
                return Err(entry.unknown([]));
            }
            Ok((entry.name().to_owned(), entry.value()?))
        };
        self.table()?.iter().map(pair).collect()
    }

    fn is_label(&self) -> bool {
        self.name().starts_with(['@', '/'])
    }

    /// Where the entry belongs, if it looks like one that was pasted under the wrong heading.
    fn misplaced(&self) -> Option<String> {
        if KEYS.contains(&self.name()) {
            return Some(format!("'{}' belongs above the first [table]", self.name()));
        }
        let is_mapping = self.is_label() || self.item.as_str() == Some("ignore");
        is_mapping.then(|| "a mapping belongs under [map]".to_owned())
    }

    fn unknown(&self, known: impl IntoIterator<Item = &'static str>) -> Diagnostic {
        let known: Vec<&str> = known.into_iter().collect();
        let help = self.misplaced().or_else(|| did_you_mean(self.name(), known.iter().copied()));
        let help = help.unwrap_or_else(|| format!("the keys here are {}", known.join(", ")));
        self.error(format!("unknown key '{}'", self.name())).with_help(help)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fault(text: &str) -> String {
        let error = parse(text.as_bytes()).unwrap_err();
        format!("{error} ({})", error.help.as_deref().unwrap_or_default())
    }

    #[test]
    fn flags_become_command_lines() {
        let text = "\u{feff}[flags]\r\n'//:a' = ['x', ['y', 'z'], 3]\r\n--define = ['K=V']";
        assert_eq!(
            Vec::from_iter(
                parse(text.as_bytes()).unwrap().flag_values.into_iter().map(|it| it.words)
            ),
            [&["--//:a=x"][..], &["--//:a=y", "--//:a=z"], &["--//:a=3"], &["--define=K=V"]]
        );
    }

    #[test]
    fn faults_name_their_line_and_their_cure() {
        let faults = [
            "\nofline = true",
            "novelty = 1\nversion = 2",
            "[output]\ncmake = '.'\n'@a//:b' = 'drop'",
            "[repo_env]\n'@a' = 'drop'",
            "[map]\noffline = true",
            "[map]\n\n'@a' = { cmake = 'A', target = ['A::a'] }",
            "[map]\n'//a' = 'omit'",
            "patterns = '//...'",
            "patterns = ['//a/...:b']",
            "name = 'é\n",
        ];
        insta::assert_snapshot!(faults.map(fault).join("\n"), @r#"
        unbazel.toml:2: unknown key 'ofline' (did you mean 'offline'?)
        unbazel.toml:2: this unbazel reads version 1, not 2 (install a newer unbazel)
        unbazel.toml:3: unknown key '@a//:b' (a mapping belongs under [map])
        unbazel.toml:2: unknown key '@a' (a mapping belongs under [map])
        unbazel.toml:2: unknown key 'offline' ('offline' belongs above the first [table])
        unbazel.toml:3: unknown field `target`, expected one of `cmake`, `components`, `targets`, `cargo`, `version`, `features`, `default_features`, `git`, `rev`, `tag`, `branch`, `pkg_config`, `link`, `headers`, `program` ()
        unbazel.toml:2: '//a' can be mapped to "drop", "exclude", an absolute label or a table that describes a library ()
        unbazel.toml:1: invalid type: string "//...", expected a sequence ()
        unbazel.toml:1: invalid pattern '//a/...:b': only :all, :* or :all-targets can follow '...' ()
        unbazel.toml:1: invalid literal string, expected `'` ()
        "#);
    }
}
