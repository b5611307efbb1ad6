//! The targets that a CMake build cannot have, and those that they block.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use rayon::prelude::*;
use unbazel_ir::{Command, File, Gap, Kind, Outcome, Project, Status, Subject, Target, TargetId};

use crate::item;

/// The targets that CMake can build, in the project's order, and the outcomes of the others.
pub fn find(project: &Project) -> (Vec<&Target>, Vec<Outcome>) {
    let targets = project.packages.par_iter().flat_map_iter(|package| &package.targets);
    let gaps: HashMap<_, _> = targets.filter_map(|t| Some((&t.id, gap(t)?))).collect();
    if gaps.is_empty() {
        return (project.targets().collect(), Vec::new());
    }
    let mut dependents: HashMap<&TargetId, Vec<&TargetId>> = HashMap::new();
    for target in project.targets() {
        for dependency in target.dependencies() {
            dependents.entry(dependency).or_default().push(&target.id);
        }
    }
    let mut causes: BTreeMap<&TargetId, BTreeSet<Arc<Gap>>> = BTreeMap::new();
    let mut pending: Vec<_> = gaps.iter().map(|(id, gap)| (*id, gap)).collect();
    while let Some((id, gap)) = pending.pop() {
        if causes.entry(id).or_default().insert(gap.clone()) {
            pending.extend(dependents.get(id).into_iter().flatten().map(|id| (*id, gap)));
        }
    }

    let mut statuses = HashMap::new();
    for (id, causes) in causes.iter().rev() {
        let blocked = || Status::Blocked(causes.iter().cloned().collect());
        statuses.insert(&id.label, gaps.get(id).cloned().map_or_else(blocked, Status::Unsupported));
    }
    let outcomes = project.outcomes.iter().filter_map(|outcome| {
        Some(Outcome { status: statuses.remove(&outcome.label)?, ..outcome.clone() })
    });
    let kept = project.targets().filter(|target| !causes.contains_key(&target.id));
    (kept.collect(), outcomes.collect())
}

fn gap(target: &Target) -> Option<Arc<Gap>> {
    let own = |reason: String| Some(Gap::new(Subject::Target(target.id.label.clone()), reason));
    match &target.kind {
        Kind::Rust(_) => {
            let subject = Subject::Rule(target.rule.to_string());
            return Some(Gap::new(subject, "CMake does not build Rust; convert it to Cargo"));
        }
        Kind::External(external) if external.is_only_a_crate() => {
            return own("it is mapped to a Cargo dependency only".into());
        }
        _ => {}
    }
    let unlisted = |file: &&File| {
        let path = &file.location.path;
        looks_like_a_reference(path) || !item::is_safe(path)
    };
    let unnamed =
        |file: &&File| unlisted(file) || file.location.path.contains(['#', '<', '>', '|']);
    let mut compiled = target.kind.cc().into_iter().flat_map(|cc| cc.srcs.values());
    let mut outputs = target.actions.values().flat_map(|action| &action.outputs);
    if let Some(file) = compiled.find(unlisted).or_else(|| outputs.find(unnamed)) {
        return own(format!("CMake cannot name the file '{}'", file.location.path));
    }
    let has_nul = target.actions.values().any(|action| match &action.command {
        Command::Write { content } => content.contains('\0'),
        Command::Shell { script } => script.values().any(|text| text.contains('\0')),
        _ => false,
    });
    if has_nul { own("CMake cannot hold text with a NUL character".into()) } else { None }
}

/// No escape keeps CMake from reading `$<` in a source's path as a generator expression, `$(` as a
/// variable of Make's, or, before CMake 4, `${a}` and `$ENV{a}` as variables of its own.
fn looks_like_a_reference(path: &str) -> bool {
    path.split('$').skip(1).any(|rest| {
        let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
        rest.starts_with(['<', '(']) || rest.trim_start_matches(is_word).starts_with('{')
    })
}
