//! What a CMake build cannot express.

use std::sync::Arc;

use rayon::prelude::*;
use unbazel_ir::{
    Command, ExecPath, FastMap, File, Gap, Kind, List, Project, Subject, Target, TargetId,
};
use unbazel_plan::{Gaps, Graph, Limits, Targets};

use super::runfiles::owns;
use crate::item;

struct CMakeLimits<'a> {
    conflicts: FastMap<&'a TargetId, Arc<Gap>>,
}

impl Limits for CMakeLimits<'_> {
    fn of_target(&self, target: &Target) -> List<Arc<Gap>> {
        List::always(gap(target).or_else(|| self.conflicts.get(&target.id).cloned()))
    }
}

pub fn gaps(project: &Project) -> Gaps<'_> {
    let limits = CMakeLimits { conflicts: prefix_conflicts(project) };
    // Most projects have no such gap, and are spared a second graph.
    let targets = project.packages.par_iter().flat_map_iter(|package| &package.targets);
    if limits.conflicts.is_empty() && !targets.any(|target| gap(target).is_some()) {
        return Gaps::default();
    }
    Gaps::spread(&Graph::new(&Targets::new(project.targets()), |_, _| true), &limits)
}

/// Bazel can build the program `//net:io` or the programs of `//net/io`, but never both at once, since
/// `bazel-bin/net/io` is either a file or a folder. One CMake build has all targets, so one side gets a gap:
/// the one that is not part of `all`, or else the one that needs the file.
fn prefix_conflicts(project: &Project) -> FastMap<&TargetId, Arc<Gap>> {
    let generated = || {
        project.targets().flat_map(|target| {
            let outputs = target.actions.values().flat_map(|action| &action.outputs);
            let files = target.executable.values().chain(outputs);
            files.filter(|it| owns(target, it)).map(move |it| (it, target))
        })
    };
    let mut makers: FastMap<&str, Vec<(&ExecPath, &Target)>> = FastMap::default();
    for (File { location, .. }, target) in generated().filter(|(file, _)| !file.is_directory) {
        makers.entry(&location.path).or_default().push((location, target));
    }
    let mut gaps = FastMap::default();
    for (File { location, .. }, inner) in generated() {
        let folders = location.path.match_indices('/').map(|(at, _)| &location.path[..at]);
        for &(file, outer) in folders.filter_map(|folder| makers.get(folder)).flatten() {
            if (&file.root, &file.repo) != (&location.root, &location.repo)
                || outer.id == inner.id
                || outer.when.buildable.excludes(&inner.when.buildable)
            {
                continue;
            }
            let (left_out, kept) =
                if outer.by_default && !inner.by_default { (inner, outer) } else { (outer, inner) };
            gaps.entry(&left_out.id).or_insert_with(|| {
                let reason = format!(
                    "it cannot be in one build with {}, since '{}' would be a file and a folder",
                    kept.id.label, file.path
                );
                Gap::new(Subject::Target(left_out.id.label.clone()), reason)
            });
        }
    }
    gaps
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
        Command::Write { content } => content.to_string().contains('\0'),
        Command::Shell { script } => script.values().any(|text| text.to_string().contains('\0')),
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
