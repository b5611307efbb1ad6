//! What a comparison found. The names of the fields are those of `unbazel verify --json`.

use std::collections::BTreeSet;
use std::fmt::Display;

use serde::Serialize;

use crate::arguments::without;

/// The part of a target in which the two builds differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Drift,
    Target,
    Edges,
    Sources,
    Macros,
    Includes,
    Options,
    LinkOrder,
    LinkOptions,
    Files,
    Runfiles,
    Command,
    Test,
    Environment,
    Build,
    Toolchain,
    Headers,
    Rebuild,
    Crate,
    Result,
    Bytes,
    Symbols,
}

#[derive(Serialize)]
pub struct Difference {
    /// The target that differs. For drift, it is the file's package, or else the file's path.
    pub label: String,
    pub kind: Kind,
    pub message: String,
    pub bazel: Vec<String>,
    pub unbazel: Vec<String>,
    /// The generated build that differs. Without one, it is the analysis.
    pub build: Option<&'static str>,
    /// What would most likely mend it.
    pub fix: String,
}

impl Difference {
    /// The items that Bazel has and the conversion lacks, counting repeats.
    pub fn only_bazel(&self) -> Vec<String> {
        without(&self.bazel, &self.unbazel)
    }

    pub fn only_unbazel(&self) -> Vec<String> {
        without(&self.unbazel, &self.bazel)
    }
}

/// A target that was not compared, or not in every respect.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Skipped {
    pub label: String,
    pub status: &'static str,
    pub reason: String,
}

/// How many things were compared with Bazel.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Counts {
    pub targets: usize,
    pub compilations: usize,
    pub links: usize,
    pub commands: usize,
    pub tests: usize,
    pub crates: usize,
    pub results: usize,
    pub files: usize,
    pub programs: usize,
}

/// How much of a generated build was compared.
#[derive(Serialize)]
pub struct BuildCounts {
    pub build: &'static str,
    pub compared: Counts,
}

#[derive(Default, Serialize)]
pub struct Findings {
    /// What was compared in the analysis.
    pub compared: Counts,
    pub builds: Vec<BuildCounts>,
    /// The sorts of thing that were left out for all targets.
    pub not_compared: Vec<String>,
    pub differences: Vec<Difference>,
    pub skipped: BTreeSet<Skipped>,
    pub notes: BTreeSet<String>,
}

impl Findings {
    pub fn differ(&mut self, label: impl Display, kind: Kind, message: impl Into<String>) {
        let (label, message) = (label.to_string(), message.into());
        self.push(label, kind, message, Default::default());
    }

    fn push(&mut self, label: String, kind: Kind, message: String, sides: [Vec<String>; 2]) {
        let ([bazel, unbazel], fix) = (sides, String::new());
        self.differences.push(Difference {
            label,
            kind,
            message,
            bazel,
            unbazel,
            build: None,
            fix,
        });
    }

    /// Compares Bazel's list with unbazel's, in order. All sources of a target tend to differ in
    /// the same manner, so a target's repeats of one difference are reported once.
    pub fn sequence(
        &mut self,
        label: impl Display,
        kind: Kind,
        what: &str,
        [bazel, unbazel]: [Vec<String>; 2],
    ) {
        if bazel == unbazel {
            return;
        }
        let label = label.to_string();
        let mut own = self.differences.iter().rev().take_while(|it| it.label == label);
        if !own.any(|it| it.kind == kind && it.bazel == bazel && it.unbazel == unbazel) {
            self.push(label, kind, what.to_owned(), [bazel, unbazel]);
        }
    }

    pub fn set(&mut self, label: impl Display, kind: Kind, what: &str, sides: [Vec<String>; 2]) {
        let sorted = |side: Vec<String>| Vec::from_iter(BTreeSet::from_iter(side));
        self.sequence(label, kind, what, sides.map(sorted));
    }

    pub fn skip(&mut self, label: impl Display, status: &'static str, reason: impl Into<String>) {
        self.skipped.insert(Skipped { label: label.to_string(), status, reason: reason.into() });
    }

    pub fn add(&mut self, other: Self) {
        let Counts { targets, compilations, links, commands, tests, .. } = other.compared;
        self.compared.targets += targets;
        self.compared.compilations += compilations;
        self.compared.links += links;
        self.compared.commands += commands;
        self.compared.tests += tests;
        self.builds.extend(other.builds);
        self.not_compared.extend(other.not_compared);
        self.differences.extend(other.differences);
        self.skipped.extend(other.skipped);
        self.notes.extend(other.notes);
    }
}
