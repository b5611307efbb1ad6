//! `.bazelrc` and command lines, expanded into flags. Analysis gives the flags their meaning.

mod file;
mod flag;
mod git;
mod options;
mod spelling;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use camino::Utf8Path;
use unbazel_ir::{Condition, Diagnostic, List, Setting, did_you_mean};

use self::file::{Read, Sections};
use self::flag::Word;

pub use self::flag::{Flag, FlagName, parse_bool};
pub use self::options::{BazelOption, Class};

#[cfg(test)]
mod tests;

/// The sections that `bazel test` reads, in its order.
const COMMANDS: [&str; 4] = ["always", "common", "build", "test"];

/// The configurations of `--enable_platform_specific_config`, with their names in `@platforms//os`.
const PLATFORMS: [(&str, &str); 5] = [
    ("linux", "linux"),
    ("macos", "osx"),
    ("windows", "windows"),
    ("freebsd", "freebsd"),
    ("openbsd", "openbsd"),
];

/// Configurations that each include the next twice grow exponentially without any cycle.
const MAX_FLAGS: usize = 100_000;
const MAX_NESTING: usize = 200;

#[derive(Debug, Default)]
pub struct Bazelrc {
    sections: Sections,
    /// The flags that apply on every platform.
    common: Vec<Flag>,
    /// These are asked for many times, and a large file has hundreds of configurations.
    defaults: OnceLock<Result<List<Flag>, Diagnostic>>,
    configs: OnceLock<Vec<(String, Vec<Flag>)>>,
}

impl Bazelrc {
    /// Reads the workspace's `.bazelrc`, if it has one, and what that imports.
    pub fn read(root: &Utf8Path, read: Read) -> Result<Self, Diagnostic> {
        let mut bazelrc = Self { sections: file::read(root, read)?, ..Self::default() };
        bazelrc.find_common_flags();
        Ok(bazelrc)
    }

    fn find_common_flags(&mut self) {
        (self.defaults, self.configs) = Default::default();
        let defaults = self.defaults().unwrap_or_default().into_iter();
        self.common = defaults.filter(|it| it.when.is_always()).map(|it| it.value).collect();
    }

    /// The flags that `bazel test` gets on every platform.
    pub fn common_flags(&self) -> &[Flag] {
        &self.common
    }

    /// The values that one of Bazel's options gets on every platform.
    pub fn values(&self, option: &str) -> Vec<String> {
        let given = self.common.iter().filter(|flag| flag.is(option));
        given.map(|flag| flag.value.as_deref().unwrap_or("true").to_owned()).collect()
    }

    /// The value that a Boolean option of Bazel's gets on every platform.
    pub fn switch(&self, option: &str) -> Option<bool> {
        flag::parse_bool(self.values(option).last()?)
    }

    /// What `bazel test` gets with no flags of its own.
    pub fn defaults(&self) -> Result<List<Flag>, Diagnostic> {
        self.defaults.get_or_init(|| self.expand_defaults()).clone()
    }

    fn expand_defaults(&self) -> Result<List<Flag>, Diagnostic> {
        let flags = self.section(None)?;
        let switch = flags.iter().rposition(|flag| flag.is("enable_platform_specific_config"));
        // Bazel puts the platform's flags where the last such switch stands.
        let switch = switch.filter(|&index| flags[index].is_on());
        let mut all = List::new();
        for (index, flag) in flags.into_iter().enumerate() {
            all.push(Condition::ALWAYS, flag);
            for (config, os) in PLATFORMS.iter().filter(|_| switch == Some(index)) {
                let when = Condition::is(Setting::Os, *os);
                all.extend(self.section(Some(config))?.into_iter().map(|f| (when.clone(), f)));
            }
        }
        let aliases = aliases(all.values())?;
        Ok(all.map(|flag| flag.clone().unaliased(&aliases)))
    }

    /// Each configuration that expands, in the order of their names. Bazel does not mind a broken
    /// one until it is used.
    pub fn configs(&self) -> &[(String, Vec<Flag>)] {
        self.configs.get_or_init(|| {
            let expanded = |name: &str| self.expand(&[format!("--config={name}")]).ok();
            let names = self.config_names().into_iter();
            names.filter_map(|name| Some((name.to_owned(), expanded(name)?))).collect()
        })
    }

    /// The flags of a command line, without the defaults.
    pub fn expand(&self, words: &[String]) -> Result<Vec<Flag>, Diagnostic> {
        let words = words.iter().map(|text| Word { text: text.clone(), span: None });
        let mut expansion = Expansion::new(self);
        expansion.add_words(&Vec::from_iter(words))?;
        let aliases = aliases(self.defaults()?.values().chain(&expansion.flags))?;
        Ok(expansion.flags.into_iter().map(|flag| flag.unaliased(&aliases)).collect())
    }

    /// Each word as written, with the name of its section.
    pub fn words(&self) -> impl Iterator<Item = (&str, &str)> {
        let sections = self.sections.iter();
        sections.flat_map(|(name, words)| words.iter().map(move |word| (&**name, &*word.text)))
    }

    fn section(&self, config: Option<&str>) -> Result<Vec<Flag>, Diagnostic> {
        let mut expansion = Expansion::new(self);
        expansion.add_section(config)?;
        Ok(expansion.flags)
    }

    fn config_names(&self) -> BTreeSet<&str> {
        let sections = self.sections.keys().filter_map(|name| name.split_once(':'));
        sections.filter(|(command, _)| COMMANDS.contains(command)).map(|(_, name)| name).collect()
    }
}

/// Replaces each `--config` by its flags, where it stands.
struct Expansion<'a> {
    rc: &'a Bazelrc,
    /// The configurations being expanded, outermost first.
    active: Vec<String>,
    /// The number of flags so far. `--config` counts, as a configuration may hold nothing else.
    seen: usize,
    flags: Vec<Flag>,
}

impl<'a> Expansion<'a> {
    fn new(rc: &'a Bazelrc) -> Self {
        Self { rc, active: Vec::new(), seen: 0, flags: Vec::new() }
    }

    fn add_section(&mut self, config: Option<&str>) -> Result<(), Diagnostic> {
        self.active.extend(config.map(str::to_owned));
        for command in COMMANDS {
            let name = config.map_or(command.to_owned(), |config| format!("{command}:{config}"));
            if let Some(words) = self.rc.sections.get(&name) {
                self.add_words(words)?;
            }
        }
        self.active.pop();
        Ok(())
    }

    fn add_words(&mut self, words: &[Word]) -> Result<(), Diagnostic> {
        for flag in flag::parse(words)? {
            self.seen += 1;
            if self.seen > MAX_FLAGS || self.active.len() > MAX_NESTING {
                return Err(flag.error(format!(
                    "the configurations expand to more than {MAX_FLAGS} flags or {MAX_NESTING} levels"
                )));
            }
            match &flag.value {
                Some(config) if flag.is("config") => self.add_config(config, &flag)?,
                _ => self.flags.push(flag),
            }
        }
        Ok(())
    }

    fn add_config(&mut self, config: &str, flag: &Flag) -> Result<(), Diagnostic> {
        if let Some(start) = self.active.iter().position(|active| active == config) {
            let ring = self.active[start..].join(" -> ");
            return Err(flag.error(format!("a --config includes itself: {ring} -> {config}")));
        }
        let defined =
            |command: &&str| self.rc.sections.contains_key(&format!("{command}:{config}"));
        if !COMMANDS.iter().any(defined) {
            let error = flag.error(format!("--config={config} is not defined in .bazelrc"));
            return Err(error.with_help(did_you_mean(config, self.rc.config_names())));
        }
        self.add_section(Some(config))
    }
}

/// The label that each `--flag_alias` gives a name to.
fn aliases<'a>(
    flags: impl Iterator<Item = &'a Flag>,
) -> Result<BTreeMap<String, String>, Diagnostic> {
    let alias = |flag: &Flag| match flag.value.as_deref().and_then(|value| value.split_once('=')) {
        Some((name, label)) => Ok((name.to_owned(), label.to_owned())),
        None => Err(flag.error("--flag_alias takes NAME=LABEL")),
    };
    flags.filter(|flag| flag.is("flag_alias")).map(alias).collect()
}
