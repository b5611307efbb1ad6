//! What became of each target, and why.

use std::fmt;
use std::sync::Arc;

use crate::{FastSet, Label, List, Name, PackageId, Repo};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    pub label: Label,
    /// The name of its rule; `package` for a package that could not be loaded.
    pub rule: Name,
    /// Whether the patterns name it. Otherwise it is here because something needs it.
    pub requested: bool,
    pub status: Status,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Status {
    /// Translated, except under the conditions of these gaps.
    Converted { except: List<Arc<Gap>> },
    /// Something outside the build replaces the target, as the text says.
    Mapped(String),
    /// Left out on purpose, as the text says.
    Excluded(String),
    /// The gap is in the target itself.
    Unsupported(Arc<Gap>),
    /// It needs something that has these gaps. The list is never empty. It is shared, because thousands
    /// of targets may have the same long one.
    Blocked(Arc<[Arc<Gap>]>),
}

impl Status {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Converted { .. } => "converted",
            Self::Mapped(_) => "mapped",
            Self::Excluded(_) => "excluded",
            Self::Unsupported(_) => "unsupported",
            Self::Blocked(_) => "blocked",
        }
    }

    /// The gaps that keep the target out, wholly or under some conditions. One may come twice.
    pub fn gaps(&self) -> impl Iterator<Item = &Arc<Gap>> {
        let (except, whole) = match self {
            Self::Converted { except } => (Some(except), &[][..]),
            Self::Unsupported(gap) => (None, std::slice::from_ref(gap)),
            Self::Blocked(gaps) => (None, &gaps[..]),
            Self::Mapped(_) | Self::Excluded(_) => (None, &[][..]),
        };
        except.into_iter().flat_map(List::values).chain(whole)
    }
}

/// The gaps of `outcomes`. One that many of them share comes once.
pub fn shared_gaps(outcomes: &[Outcome]) -> impl Iterator<Item = &Arc<Gap>> {
    let mut seen = FastSet::default();
    let all = outcomes.iter().flat_map(|outcome| outcome.status.gaps());
    all.filter(move |gap| seen.insert(Arc::as_ptr(gap)))
}

/// A root cause: something that Bazel accepts and we cannot translate.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Gap {
    pub subject: Subject,
    /// A clause that names no path of the machine, since lists of gaps are committed.
    pub reason: String,
    /// What would do away with it, where its subject does not tell.
    pub cure: Option<Cure>,
}

/// A choice in `unbazel.toml` with which a gap may be gone.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cure {
    /// The rule of its repository is allowed to look at the machine.
    Probe,
    /// This repository is converted from its source, in place of the installed library.
    Source(Repo),
    /// The source of this rule set supplements its prelude.
    Supplement(Repo),
}

impl Gap {
    pub fn new(subject: Subject, reason: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { subject, reason: reason.into(), cure: None })
    }

    pub fn with_cure(subject: Subject, reason: impl Into<String>, cure: Cure) -> Arc<Self> {
        Arc::new(Self { subject, reason: reason.into(), cure: Some(cure) })
    }

    /// The gap of a repository whose rule probes the machine. `how` is a phrase like "runs
    /// python3".
    pub fn probing(repo: Repo, how: &str) -> Arc<Self> {
        let reason = format!("it would probe the machine: it {how}");
        Self::with_cure(Subject::Repository(repo), reason, Cure::Probe)
    }

    /// A gap with the same reason and another subject.
    pub fn about(&self, subject: Subject) -> Arc<Self> {
        Arc::new(Self { subject, ..self.clone() })
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.subject, self.reason)
    }
}

/// What a gap is about. This decides which `unbazel.toml` entry fixes it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Subject {
    /// A label in a repository that is out of reach. Gaps of one repository share their reason.
    Unreachable(Label),
    /// A repository that is out of reach.
    Repository(Repo),
    /// A repository that the workspace patches or forks, while a prelude or an installed library
    /// takes its place. This is always a gap of the project.
    Pin(Repo),
    /// A .bzl file that is out of reach.
    Load(Label),
    /// A rule that has no translation, by name.
    Rule(String),
    /// A package that could not be loaded.
    Package(PackageId),
    /// One target or source file.
    Target(Label),
    /// An option that `.bazelrc` sets, such as `--strip` or `--@rules_rust//rust/settings:lto`.
    Option(String),
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreachable(label) | Self::Load(label) | Self::Target(label) => label.fmt(f),
            Self::Repository(repo) | Self::Pin(repo) => repo.fmt(f),
            Self::Rule(name) | Self::Option(name) => name.fmt(f),
            Self::Package(package) => package.fmt(f),
        }
    }
}
