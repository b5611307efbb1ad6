//! Learns which options are the toolchain's own, by asking how Bazel builds empty programs.
//!
//! Each such program is a *probe*, and has a marker as its only option. Everything else in its
//! commands comes from the toolchain, except for the values of `--copt`, `--linkopt` and the like.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::json;
use unbazel_ir::{Diagnostic, Label, Language, PackageId, RelPath};

use crate::actions::{Action, Actions};
use crate::arguments::{Argument, parse, remove_first, remove_last};
use crate::bazel::{Bazel, PACKAGE};

pub const ANCHOR: &str = "//unbazel-verify:anchor";
pub const PROBES: &str = "//unbazel-verify/probes:all";

const MARKER: &str = "-unbazel-marker";

/// The sources of a probe, one for each language that is compiled differently.
const SOURCES: [&str; 4] = ["c.c", "cxx.cc", "preprocessed.S", "assembly.s"];

/// The `features` of a target, after those of its package.
pub type Features = Vec<String>;

#[derive(Clone, Copy, Debug)]
pub enum Link {
    Static,
    Dynamic,
    Shared,
}

impl Link {
    pub fn of(linkshared: bool, linkstatic: bool) -> Self {
        match (linkshared, linkstatic) {
            (true, _) => Self::Shared,
            (false, true) => Self::Static,
            (false, false) => Self::Dynamic,
        }
    }
}

pub fn anchor() -> Label {
    PackageId { path: RelPath::default().child(PACKAGE), ..PackageId::default() }.label("anchor")
}

pub fn write_anchor(bazel: &Bazel) -> Result<(), Diagnostic> {
    bazel.write(&format!("{PACKAGE}/BUILD"), "filegroup(name = \"anchor\")\n").map(drop)
}

/// The name that `select()` has for the toolchain's compiler, such as `gcc`.
pub fn compiler(bazel: &Bazel) -> Result<Option<String>, Diagnostic> {
    // The flag is asked for alone, since newer versions of Bazel answer under the label of an alias.
    let value = "--starlark:expr=providers(target)['FeatureFlagInfo'].value";
    let answer =
        bazel.ask("cquery", &["--output=starlark", value], "@bazel_tools//tools/cpp:compiler")?;
    Ok(answer.lines().find(|line| !line.is_empty()).map(str::to_owned))
}

/// The arguments that the toolchain puts before and after a target's own options.
pub struct Frame<T> {
    pub before: Vec<T>,
    pub after: Vec<T>,
}

impl<T: PartialEq> Frame<T> {
    fn around(mut words: Vec<T>, marker: &T) -> Option<Self> {
        let at = words.iter().position(|word| word == marker)?;
        let after = words.split_off(at + 1);
        words.pop();
        Some(Self { before: words, after })
    }

    pub fn has(&self, word: &T) -> bool {
        self.before.contains(word) || self.after.contains(word)
    }
}

/// The file that an action compiles.
pub fn source_of<'a>(actions: &'a Actions, action: &Action) -> Option<&'a str> {
    let inputs = actions.inputs(action);
    let named = |word: &String| inputs.iter().copied().find(|input| input == word);
    action.arguments.iter().rev().find_map(named)
}

/// The arguments of a compilation, with placeholders for the names of its own files.
pub fn compile_arguments(action: &Action, source: &str) -> Vec<Argument> {
    let stem = action.output().rsplit_once('.').map_or(action.output(), |(stem, _)| stem);
    let general = |word: &String| match word.strip_suffix(source) {
        Some(flag) if flag.is_empty() || !flag.contains('=') && flag.starts_with('/') => {
            format!("{flag}SOURCE")
        }
        _ => word.replace(stem, "OUTPUT"),
    };
    parse(action.arguments.iter().map(general))
}

pub struct Probes {
    /// The number in the names of the probes that have these features.
    numbers: BTreeMap<Features, usize>,
}

impl Probes {
    pub fn write(
        bazel: &Bazel,
        version: &str,
        sets: BTreeSet<Features>,
    ) -> Result<Self, Diagnostic> {
        let major = version.split('.').next().and_then(|major| major.parse::<u32>().ok());
        let mut text = String::new();
        if major.is_none_or(|major| major >= 9) {
            text += "load(\"@rules_cc//cc:defs.bzl\", \"cc_binary\", \"cc_library\")\n";
        }
        // These libraries make a link show which arguments surround each kind of library.
        text += "cc_library(name = \"plain\", srcs = [\"c.c\", \"plain.a\"], linkstatic = True)\n";
        text += "cc_library(name = \"whole\", srcs = [\"c.c\", \"whole.lo\"], alwayslink = True)\n";
        let numbers: BTreeMap<Features, usize> = sets.into_iter().zip(0..).collect();
        for (features, number) in &numbers {
            for (link, attribute) in [
                (Link::Static, "linkstatic = True"),
                (Link::Dynamic, "linkstatic = False"),
                (Link::Shared, "linkshared = True"),
            ] {
                text += &format!(
                    "cc_binary(name = \"{link:?}{number}\", srcs = {}, features = {}, {attribute}, \
                     deps = [\"plain\", \"whole\"], copts = [{MARKER:?}], linkopts = [{MARKER:?}])\n",
                    json!(SOURCES),
                    json!(features),
                );
            }
        }
        bazel.write(&format!("{PACKAGE}/probes/BUILD"), &text)?;
        Ok(Self { numbers })
    }
}

pub struct Toolchain<'a> {
    pub probes: &'a Probes,
    pub actions: &'a Actions,
    pub configuration: &'a str,
    /// The values of `--copt`, `--linkopt` and the like, by the name of the option.
    pub options: HashMap<String, Vec<String>>,
}

impl Toolchain<'_> {
    fn actions(&self, features: &[String], link: Link, mnemonic: &str) -> Vec<&Action> {
        let package =
            PackageId { path: anchor().package.path.child("probes"), ..PackageId::default() };
        let Some(number) = self.probes.numbers.get(features) else { return Vec::new() };
        let label = package.label(&format!("{link:?}{number}"));
        self.actions.of(&label, self.configuration).filter(|it| it.mnemonic == mnemonic).collect()
    }

    fn option(&self, name: &str) -> impl Iterator<Item = String> {
        self.options.get(name).into_iter().flatten().cloned()
    }

    /// The frame of the probe that has the language of `source`, and is as PIC as `action`.
    pub fn compile(
        &self,
        features: &[String],
        action: &Action,
        source: &str,
    ) -> Option<Frame<Argument>> {
        let extension = source.rsplit_once('.')?.1;
        let (probe, for_language) = match Language::of(extension)? {
            Language::C => (SOURCES[0], "conlyopt"),
            Language::Cxx => (SOURCES[1], "cxxopt"),
            Language::Assembly if extension == "S" => (SOURCES[2], ""),
            Language::Assembly => (SOURCES[3], ""),
        };
        let probe = format!("{PACKAGE}/probes/{probe}");
        let is_pic = |action: &Action| action.output().contains(".pic.");
        let all =
            [Link::Static, Link::Shared].map(|link| self.actions(features, link, "CppCompile"));
        let alike = all.iter().flatten().filter(|it| source_of(self.actions, it) == Some(&probe));
        let best = alike.min_by_key(|other| is_pic(other) != is_pic(action))?;
        let marker = Argument::Option(MARKER.to_owned());
        let mut frame = Frame::around(compile_arguments(best, &probe), &marker)?;
        remove_last(
            &mut frame.before,
            &parse(self.option("copt").chain(self.option(for_language))),
        );
        Some(frame)
    }

    pub fn link(&self, features: &[String], link: Link) -> Option<Frame<String>> {
        let action = *self.actions(features, link, "CppLink").first()?;
        let mut frame = Frame::around(link_words(action), &MARKER.to_owned())?;
        remove_first(&mut frame.after, &self.option("linkopt").collect::<Vec<_>>());
        Some(frame)
    }
}

/// The words of a link, with a placeholder for the name of its result.
pub fn link_words(action: &Action) -> Vec<String> {
    let general = |word: &String| match word.strip_suffix(action.output()) {
        Some(flag) => format!("{flag}OUTPUT"),
        None => word.clone(),
    };
    action.arguments.iter().map(general).collect()
}
