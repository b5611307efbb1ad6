//! Turns to the source of a module when its installed library or its prelude lacks something.
//!
//! The choice goes into `unbazel.toml`, so that `sync` repeats it and people can undo it.

use std::collections::BTreeSet;

use unbazel_bazel::{lacking_rule_set, lacking_source};
use unbazel_ir::{Gap, Project, Status, Subject};

use crate::config::FILE_NAME;
use crate::gaps::gaps_of;
use crate::pipeline::Analysis;
use crate::terminal;

/// A source may lack a part of the next module, or be out of reach. Each costs an analysis.
const MAX_TRIES: usize = 4;

/// The analysis with the sources that are at hand, if more converts with them. Else `first`.
pub fn complete(first: Analysis) -> Analysis {
    let best = with_supplements(with_sources(first));
    for (key, word) in &best.config.chosen_sources {
        let change = match *word {
            "source" => "is converted from its source, since its substitute lacks something",
            _ => "gets what its prelude lacks from its source",
        };
        terminal::note(format!("{key} {change}; see {FILE_NAME}\n"));
    }
    best
}

/// Tries the source of each rule set whose prelude lacks something, behind that prelude.
fn with_supplements(mut best: Analysis) -> Analysis {
    for name in BTreeSet::from_iter(blocking(&best.project).filter_map(lacking_rule_set)) {
        let mut config = best.config.clone();
        if config.mappings.repository(name).is_none()
            && config.choose(name, "supplement").is_ok()
            && let Ok(analysis) = Analysis::run(&best.root, config)
            && left_out(&analysis.project) < left_out(&best.project)
        {
            best = analysis;
        }
    }
    best
}

/// Tries the sources of the modules that can do without their substitutes.
fn with_sources(first: Analysis) -> Analysis {
    let open = |analysis: &Analysis| {
        let mut names = lacking(&analysis.project);
        names.retain(|name| first.config.mappings.repository(name).is_none());
        names
    };
    let (mut wanted, mut failed) = (open(&first), BTreeSet::new());
    let mut best: Option<Analysis> = None;
    for _ in 0..MAX_TRIES {
        let mut config = first.config.clone();
        if wanted.is_empty() || wanted.iter().any(|name| config.choose(name, "source").is_err()) {
            break;
        }
        // An error in a source that nobody has asked for must not stop the conversion.
        let Ok(analysis) = Analysis::run(&first.root, config) else { break };
        let lost = out_of_reach(&analysis.project, &wanted);
        if !lost.is_empty() {
            wanted.retain(|name| !lost.contains(name));
            failed.extend(lost);
            continue;
        }
        let more = &(&open(&analysis) - &failed) - &wanted;
        if left_out(&analysis.project) < left_out(&best.as_ref().unwrap_or(&first).project) {
            best = Some(analysis);
        }
        if more.is_empty() {
            break;
        }
        wanted.extend(more);
    }
    best.unwrap_or(first)
}

fn is_left_out(status: &Status) -> bool {
    matches!(status, Status::Blocked(_) | Status::Unsupported(_))
}

fn left_out(project: &Project) -> usize {
    project.outcomes.iter().filter(|it| it.requested && is_left_out(&it.status)).count()
}

fn blocking(project: &Project) -> impl Iterator<Item = &Gap> {
    project.outcomes.iter().filter(|it| is_left_out(&it.status)).flat_map(|it| gaps_of(&it.status))
}

fn lacking(project: &Project) -> BTreeSet<String> {
    blocking(project).filter_map(lacking_source).map(|repo| repo.name().to_owned()).collect()
}

/// Those of the `wanted` repositories whose source could not be had.
fn out_of_reach(project: &Project, wanted: &BTreeSet<String>) -> BTreeSet<String> {
    let gaps = blocking(project).chain(project.gaps.iter().map(AsRef::as_ref));
    let repos = gaps.filter_map(|gap| match &gap.subject {
        Subject::Unreachable(label) => Some(label.repo()),
        Subject::Repository(repo) | Subject::Pin(repo) => Some(repo),
        _ => None,
    });
    repos.map(|repo| repo.name().to_owned()).filter(|name| wanted.contains(name)).collect()
}
