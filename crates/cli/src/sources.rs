//! Chooses the modules that are converted from their source, although something else could stand for them.
//!
//! A well-known library comes from the source that the workspace pins, if that is at hand and converts
//! as well. A module whose installed library or prelude lacks something does, if more converts with it.
//! The choice goes into `unbazel.toml`, so that `sync` repeats it and people can undo it.

use std::collections::BTreeSet;

use unbazel_bazel::{lacking_rule_set, lacking_source, links};
use unbazel_ir::{Gap, Project, Status, Subject};

use crate::config::FILE_NAME;
use crate::gaps::gaps_of;
use crate::pipeline::Analysis;
use crate::terminal;

/// A source may lack a part of the next module, or be out of reach. Each costs an analysis.
const MAX_TRIES: usize = 4;

/// The analysis with the sources that are chosen, which may be `first`.
pub fn complete(first: Analysis) -> Analysis {
    let completed = with_supplements(with_lacking(first));
    let lacking = completed.config.chosen_sources.len();
    let best = with_pinned(completed);
    for (index, (key, word)) in best.config.chosen_sources.iter().enumerate() {
        let change = match *word {
            _ if index >= lacking => "is converted from the source that the workspace pins",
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
        if best.config.mappings.repository(name).is_none()
            && let Some(analysis) = choosing(&best, [name], "supplement")
            && left_out(&analysis.project) < left_out(&best.project)
        {
            best = analysis;
        }
    }
    best
}

/// The analysis with each of these repositories mapped to `word`. `None` if that has an error, which must
/// not stop the conversion, since nobody has asked for those sources.
fn choosing(
    first: &Analysis,
    names: impl IntoIterator<Item = impl AsRef<str>>,
    word: &'static str,
) -> Option<Analysis> {
    let mut config = first.config.clone();
    names.into_iter().try_for_each(|name| config.choose(name.as_ref(), word)).ok()?;
    Analysis::run(&first.root, config).ok()
}

/// The analysis with the source of each well-known library that brings no gap.
fn with_pinned(first: Analysis) -> Analysis {
    let mut installed = first.workspace.installed_modules(&first.project);
    let mut best = None;
    for _ in 0..2 * MAX_TRIES {
        // An installed library would bring a second copy of each library that it links.
        let is_linked =
            |name: &str| installed.iter().any(|(it, is_open)| !is_open && links(it, name));
        let open = installed.iter().filter(|(name, is_open)| **is_open && !is_linked(name));
        let wanted = BTreeSet::from_iter(open.map(|(name, _)| name.clone()));
        if wanted.is_empty() {
            break;
        }
        let mut failed = BTreeSet::new();
        if let Some(analysis) = choosing(&first, &wanted, "source") {
            let known = installed.len();
            for (name, is_open) in analysis.workspace.installed_modules(&analysis.project) {
                failed.extend(wanted.get(&name).cloned());
                installed.entry(name).or_insert(is_open);
            }
            let with_gaps =
                analysis.project.outcomes.iter().filter(|it| !gaps_of(&it.status).is_empty());
            failed.extend(with_gaps.filter_map(|it| wanted.get(it.label.repo().name()).cloned()));
            if failed.is_empty() && installed.len() == known {
                best =
                    Some(analysis).filter(|it| shortfall(&it.project) <= shortfall(&first.project));
                break;
            }
        } else {
            let is_alone = wanted.len() == 1;
            failed.extend(
                wanted
                    .into_iter()
                    .filter(|it| is_alone || choosing(&first, [it], "source").is_none()),
            );
            if failed.is_empty() {
                break;
            }
        }
        installed.extend(failed.into_iter().map(|name| (name, false)));
    }
    best.unwrap_or(first)
}

/// How many gaps the project has of its own, and how many of the targets that were asked for have one.
fn shortfall(project: &Project) -> usize {
    let requested = project.outcomes.iter().filter(|it| it.requested);
    project.gaps.len() + requested.filter(|it| !gaps_of(&it.status).is_empty()).count()
}

/// The analysis with the sources that have what a substitute lacks, if more converts with them.
fn with_lacking(first: Analysis) -> Analysis {
    let open = |analysis: &Analysis| {
        let mut names = lacking(&analysis.project);
        names.retain(|name| first.config.mappings.repository(name).is_none());
        names
    };
    let (mut wanted, mut failed) = (open(&first), BTreeSet::new());
    let mut best: Option<Analysis> = None;
    for _ in 0..MAX_TRIES {
        let analysis = (!wanted.is_empty()).then(|| choosing(&first, &wanted, "source"));
        let Some(analysis) = analysis.flatten() else { break };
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
