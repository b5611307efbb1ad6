//! What a comparison found, and how it is printed.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};

use serde::Serialize;

use super::toolchain::remove_first;
use crate::paint::{BOLD, diff_style};
use crate::render::printable;
use crate::terminal::count;

/// The version of the JSON format.
const VERSION: u32 = 1;

/// The text names so many labels for each reason to leave targets out. The JSON has all.
const MAX_LABELS: usize = 3;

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
}

#[derive(Serialize)]
pub struct Difference {
    /// A target, or for drift the package that the file translates, else the file.
    pub label: String,
    pub kind: Kind,
    pub message: String,
    pub bazel: Vec<String>,
    pub unbazel: Vec<String>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Skipped {
    pub label: String,
    pub status: &'static str,
    pub reason: String,
}

/// How much was held against Bazel.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Counts {
    pub targets: usize,
    pub compilations: usize,
    pub links: usize,
    pub commands: usize,
    pub tests: usize,
}

#[derive(Default, Serialize)]
pub struct Findings {
    pub compared: Counts,
    pub differences: Vec<Difference>,
    pub skipped: BTreeSet<Skipped>,
    pub notes: BTreeSet<String>,
}

impl Findings {
    pub fn differ(&mut self, label: impl Display, kind: Kind, message: impl Into<String>) {
        let (label, message) = (label.to_string(), message.into());
        self.differences.push(Difference { label, kind, message, bazel: vec![], unbazel: vec![] });
    }

    /// Compares two lists whose order matters. The sources of a target mostly differ alike, so the
    /// same two lists are reported once.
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
            self.differences.push(Difference {
                label,
                kind,
                message: what.to_owned(),
                bazel,
                unbazel,
            });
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
        let Counts { targets, compilations, links, commands, tests } = other.compared;
        self.compared.targets += targets;
        self.compared.compilations += compilations;
        self.compared.links += links;
        self.compared.commands += commands;
        self.compared.tests += tests;
        self.differences.extend(other.differences);
        self.skipped.extend(other.skipped);
        self.notes.extend(other.notes);
    }
}

#[derive(Serialize)]
pub struct Report {
    version: u32,
    /// Bazel's version.
    bazel: String,
    #[serde(flatten)]
    pub findings: Findings,
}

impl Report {
    pub fn new(bazel: String, mut findings: Findings) -> Self {
        findings.differences.sort_by(|a, b| (&a.label, a.kind).cmp(&(&b.label, b.kind)));
        Self { version: VERSION, bazel, findings }
    }
}

impl Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{BOLD}{}{BOLD:#}: {}", printable(&self.label), printable(&self.message))?;
        let (mut theirs, mut ours) = (self.bazel.clone(), self.unbazel.clone());
        remove_first(&mut theirs, &self.unbazel);
        remove_first(&mut ours, &self.bazel);
        let sides = match theirs.is_empty() && ours.is_empty() {
            true => [("Bazel's order:  ", &self.bazel), ("unbazel's order:", &self.unbazel)],
            false => [("only Bazel:  ", &theirs), ("only unbazel:", &ours)],
        };
        for ((title, items), style) in sides.into_iter().zip(["-", "+"].map(diff_style)) {
            if !items.is_empty() {
                writeln!(f, "  {title} {style}{}{style:#}", printable(&items.join("  ")))?;
            }
        }
        Ok(())
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Findings { compared, differences, skipped, notes } = &self.findings;
        differences.iter().try_for_each(|difference| difference.fmt(f))?;
        let mut reasons: BTreeMap<_, Vec<&str>> = BTreeMap::new();
        for Skipped { label, status, reason } in skipped {
            reasons.entry((status, reason)).or_default().push(label);
        }
        if !reasons.is_empty() {
            writeln!(f, "{BOLD}Not compared{BOLD:#}")?;
        }
        for ((status, reason), labels) in reasons {
            let (shown, rest) = labels.split_at(labels.len().min(MAX_LABELS));
            let more =
                if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
            writeln!(
                f,
                "{}",
                printable(&format!("  {status}: {}{more} ({reason})", shown.join(", ")))
            )?;
        }
        for note in notes {
            writeln!(f, "{BOLD}note{BOLD:#}: {}", printable(note))?;
        }
        writeln!(
            f,
            "Compared {} with Bazel {} ({}, {}, {}, {}): {}.",
            count(compared.targets, "target"),
            printable(&self.bazel),
            count(compared.compilations, "compilation"),
            count(compared.links, "link"),
            count(compared.commands, "command"),
            count(compared.tests, "test"),
            match differences.len() {
                0 => "no difference".to_owned(),
                number => count(number, "difference"),
            }
        )
    }
}
