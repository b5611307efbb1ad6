//! Root causes: what keeps targets from being converted, and the `unbazel.toml` entry that fixes
//! it.

use std::fmt::{self, Display, Write};
use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;
use unbazel_ir::{
    Cure, FastMap, Gap, Label, Outcome, OutputFile, Ownership, RelPath, Repo, Status, Subject,
};

use crate::back_end::BackEnd;
use crate::config::FILE_NAME;

pub struct Cause {
    pub subject: String,
    pub reason: String,
    /// The targets that it keeps out of every configuration, sorted.
    pub targets: Vec<Label>,
    /// The targets that it keeps out of some.
    pub limited: Vec<Label>,
    pub remedy: Remedy,
    /// What to try first, if the remedy would lose targets.
    pub advice: Option<String>,
}

impl Cause {
    /// Whether the gap belongs to the whole project, and so keeps no target out.
    pub fn is_of_project(&self) -> bool {
        self.targets.is_empty() && self.limited.is_empty()
    }
}

/// An entry for `[map]`. It is displayed as one line of TOML.
pub struct Remedy {
    key: String,
    value: &'static str,
    effect: &'static str,
}

impl Remedy {
    /// Whether the build goes without what the entry names.
    fn loses_targets(&self) -> bool {
        matches!(self.value, "drop" | "exclude")
    }
}

impl Display for Remedy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} = \"{}\"  # {}", toml_edit::Key::new(&self.key), self.value, self.effect)
    }
}

/// The gaps that keep a target out, wholly or under some conditions.
pub fn gaps_of(status: &Status) -> Vec<&Gap> {
    status.gaps().map(AsRef::as_ref).sorted().dedup().collect()
}

/// Why a target has this status. `None` if it was converted in full.
pub fn reason(status: &Status) -> Option<String> {
    let gaps = || gaps_of(status).iter().join("; ");
    match status {
        Status::Converted { except } if except.is_empty() => None,
        Status::Converted { .. } => Some(format!("except under conditions that need {}", gaps())),
        Status::Mapped(text) | Status::Excluded(text) => Some(text.clone()),
        Status::Unsupported(_) => Some(gaps()),
        Status::Blocked(_) => Some(format!("needs {}", gaps())),
    }
}

/// What gaps are grouped by. All labels of an unreachable repository share one fix, so one group.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Group<'a> {
    Repository(&'a Repo),
    Single(&'a Subject),
}

impl<'a> Group<'a> {
    fn of(gap: &'a Gap) -> Self {
        match &gap.subject {
            Subject::Unreachable(label) => Self::Repository(label.repo()),
            Subject::Repository(repo) => Self::Repository(repo),
            subject => Self::Single(subject),
        }
    }
}

/// The gaps of one group, and the outcomes that have any of them. Both are in the order of the outcomes.
#[derive(Default)]
struct Hits<'a> {
    gaps: Vec<&'a Gap>,
    outcomes: Vec<&'a Outcome>,
}

/// The hits of each group, in the order of the groups. A large workspace has few gaps, and names them
/// a million times. So a gap that has been seen is found by its address.
fn hits(outcomes: &[Outcome]) -> Vec<Hits<'_>> {
    let (mut groups, mut known) = (IndexMap::<Group, Hits>::new(), FastMap::default());
    for outcome in outcomes {
        let new = outcome.status.gaps().filter(|gap| !known.contains_key(&Arc::as_ptr(gap)));
        for gap in new.sorted() {
            let group = groups.entry(Group::of(gap));
            known.insert(Arc::as_ptr(gap), group.index());
            group.or_default().gaps.push(gap);
        }
        for gap in outcome.status.gaps() {
            let hit = &mut groups[known[&Arc::as_ptr(gap)]].outcomes;
            if !hit.last().is_some_and(|last| std::ptr::eq(*last, outcome)) {
                hit.push(outcome);
            }
        }
    }
    groups.sort_keys();
    groups.into_values().collect()
}

/// The project's own gaps, then the root causes of `outcomes`, those that block the most first.
pub fn causes(project_gaps: &[Arc<Gap>], outcomes: &[Outcome]) -> Vec<Cause> {
    let mut causes: Vec<Cause> = hits(outcomes).iter().map(cause).collect();
    causes.sort_by_key(|cause| std::cmp::Reverse((cause.targets.len(), cause.limited.len())));
    let of_project = project_gaps.iter().map(|gap| Cause {
        subject: gap.subject.to_string(),
        reason: gap.reason.clone(),
        targets: Vec::new(),
        limited: Vec::new(),
        remedy: acceptance(&gap.subject),
        advice: None,
    });
    of_project.chain(causes).collect()
}

/// The entry that accepts a gap of the project.
fn acceptance(subject: &Subject) -> Remedy {
    let (key, value) = match subject {
        Subject::Option(_) | Subject::Rule(_) => (subject.to_string(), "ignore"),
        Subject::Pin(_) => (subject.to_string(), "substitute"),
        Subject::Package(package) => (format!("{package}:all"), "exclude"),
        _ => (subject.to_string(), "exclude"),
    };
    Remedy { key, value, effect: "builds without it" }
}

/// Sums up one group of gaps.
fn cause(hits: &Hits) -> Cause {
    let labels = |converted: bool| {
        let hit = hits.outcomes.iter();
        let hit = hit.filter(|o| matches!(o.status, Status::Converted { .. }) == converted);
        hit.map(|outcome| outcome.label.clone()).collect()
    };
    let first = hits.gaps[0];
    let subject = match &first.subject {
        Subject::Unreachable(label) if hits.gaps.iter().any(|gap| gap.subject != first.subject) => {
            Subject::Repository(label.repo().clone())
        }
        subject => subject.clone(),
    };
    let remedy = remedy(&subject, hits);
    Cause {
        subject: subject.to_string(),
        reason: first.reason.clone(),
        targets: labels(false),
        limited: labels(true),
        advice: advice(first).filter(|_| remedy.loses_targets()),
        remedy,
    }
}

/// How to keep what has this gap.
fn advice(gap: &Gap) -> Option<String> {
    if matches!(gap.subject, Subject::Unreachable(_) | Subject::Repository(_)) {
        return Some("name a copy with --override_module or --override_repository".to_owned());
    }
    let rule_set = unbazel_bazel::lacking_rule_set(gap)?;
    Some(format!("try \"@{rule_set}\" = \"supplement\", with that rule set's source at hand"))
}

fn remedy(subject: &Subject, hits: &Hits) -> Remedy {
    let entry = |key: &dyn Display, value, effect| Remedy { key: key.to_string(), value, effect };
    let exclude = |key: &dyn Display| entry(key, "exclude", "leaves out all that needs it");
    let drop = |key: &dyn Display| entry(key, "drop", "builds without this dependency");
    let probe =
        |repo: &Repo| entry(repo, "probe", "lets it inspect this machine, under --allow=probe");
    let probes = hits.gaps.iter().any(|gap| gap.cure == Some(Cure::Probe));
    // A gap in the repository as a whole comes from a `load`, which dropping labels cannot mend.
    let is_loaded = hits.gaps.iter().any(|gap| matches!(gap.subject, Subject::Repository(_)));
    if let Some(repo) = hits.gaps.iter().find_map(|gap| unbazel_bazel::lacking_source(gap)) {
        return entry(repo, "source", "builds it from its source, if that is at hand");
    }
    match subject {
        Subject::Unreachable(label) if probes => probe(label.repo()),
        Subject::Repository(repo) if probes => probe(repo),
        Subject::Repository(repo) if is_loaded => exclude(repo),
        Subject::Repository(repo) => drop(repo),
        Subject::Target(label) if hits.outcomes.iter().any(|hit| hit.label == *label) => {
            exclude(label)
        }
        Subject::Unreachable(label) | Subject::Target(label) => drop(label),
        Subject::Load(file) => exclude(file),
        Subject::Rule(rule) => entry(rule, "ignore", "leaves out such targets"),
        Subject::Package(package) => exclude(&format_args!("{package}:all")),
        Subject::Option(_) | Subject::Pin(_) => acceptance(subject),
    }
}

pub fn list_name(back_end: BackEnd) -> RelPath {
    RelPath::default().child(&format!("unbazel-gaps-{}.txt", back_end.name()))
}

/// The list that is committed with the output, so that a new gap is drift. `None` without gaps.
pub fn list(back_end: BackEnd, causes: &[Cause]) -> Option<(RelPath, OutputFile)> {
    /// A gap in one branch of a basic library limits nearly every target of a large workspace.
    const MAX_LIMITED: usize = 100;
    let mut causes = Vec::from_iter(causes);
    // Unlike the ranking, this order stays put when a target is added.
    causes.sort_by(|a, b| a.subject.cmp(&b.subject));
    let mut text = format!(
        "# What Bazel builds and the {} build does not, by root cause.\n\
         # To settle one, add its line under [map] in {FILE_NAME}.\n",
        back_end.title()
    );
    for Cause { subject, reason, targets, limited, remedy, .. } in &causes {
        let _ = writeln!(text, "\n{subject}: {reason}\n  {remedy}");
        targets.iter().for_each(|label| _ = writeln!(text, "    {label}"));
        let named = limited.iter().take(MAX_LIMITED);
        text.extend(named.map(|label| format!("    {label} (under some conditions)\n")));
        if limited.len() > MAX_LIMITED {
            text.push_str("    and others under some conditions, which `unbazel status` lists\n");
        }
    }
    let file = OutputFile::new(text, Ownership::Marked("#"));
    (!causes.is_empty()).then(|| (list_name(back_end), file))
}
