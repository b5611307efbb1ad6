//! The targets that the output has: the roots that build something, and all that they need.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use rayon::prelude::*;
use unbazel_ir::{FastSet, File, Kind, Package, PackageId, Target, TargetId};
use unbazel_loading::Loader;

use crate::engine::{Analyzed, Analyzer, Role, archive_file};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reason {
    Root { by_default: bool },
    Dependency,
}

/// Why each of the analyzer's targets is in the output, in the analyzer's order.
pub(crate) struct Closure(Vec<Option<Reason>>);

impl Closure {
    /// Each root is paired with whether the default build includes it.
    pub fn of(analyzer: &Analyzer, roots: &[(TargetId, bool)]) -> Self {
        let done = &analyzer.done;
        let node = |index: usize| done[index].as_ref().ok();
        let builds = |node: &Arc<Analyzed>| {
            node.role == Role::Build && !node.target.when.buildable.is_never()
        };
        let locate = |(id, by_default): &(TargetId, bool)| {
            let index = done.get_index_of(id)?;
            Some((index, *by_default, builds(node(index)?)))
        };
        let (mut as_root, mut reasons) = (vec![None; done.len()], vec![None; done.len()]);
        for (index, by_default, builds) in roots.par_iter().filter_map(locate).collect::<Vec<_>>() {
            as_root[index] = Some(Reason::Root { by_default });
            reasons[index] = as_root[index].filter(|_| builds);
        }
        let needs = |index: usize| {
            let ids = node(index).into_iter().flat_map(|node| node.target.dependencies());
            ids.filter_map(|id| done.get_index_of(id))
        };
        let in_output = (0..done.len()).into_par_iter().filter(|it| reasons[*it].is_some());
        let below_roots = in_output.flat_map_iter(needs);
        let mut pending: Vec<usize> = below_roots.filter(|it| reasons[*it].is_none()).collect();
        while let Some(index) = pending.pop() {
            if reasons[index].is_none() && node(index).is_some() {
                reasons[index] = as_root[index].or(Some(Reason::Dependency));
                pending.extend(needs(index));
            }
        }
        Self(reasons)
    }

    /// Whether the target at `index` is in the output only because something needs it.
    pub fn is_dependency(&self, index: usize) -> bool {
        self.0[index] == Some(Reason::Dependency)
    }

    pub fn into_packages(self, analyzer: Analyzer) -> Vec<Package> {
        let Analyzer { loader, done, starlark, selects, .. } = analyzer;
        drop((starlark, selects));
        let mut runs: Vec<Vec<Target>> = Vec::new();
        // Dropping dependents first releases their references, so few targets have to be cloned.
        for (result, reason) in done.into_values().zip(self.0).rev() {
            let (Ok(node), Some(reason)) = (result, reason) else { continue };
            let is_built_in = node.providers.is_empty();
            let mut target =
                Arc::try_unwrap(node).map_or_else(|it| it.target.clone(), |it| it.target);
            target.by_default = reason == Reason::Root { by_default: true };
            // The back ends build a library's archive with its target, so it needs no file entry.
            if matches!(target.kind, Kind::CcLibrary(_)) && is_built_in {
                target.files = Default::default();
            }
            match runs.last_mut() {
                Some(run) if run[0].id.label.package == target.id.label.package => run.push(target),
                _ => runs.push(vec![target]),
            }
        }
        let files = runs.par_iter().flatten_iter().flat_map_iter(Target::mentioned_files);
        let archives =
            files.filter(|file| file.owner.is_some() && file.extension() == "a").cloned().collect();
        let programs =
            runs.iter().flatten().flat_map(|it| it.executable.values()).cloned().collect();
        let mut grouped: BTreeMap<PackageId, Vec<Target>> = BTreeMap::new();
        for mut run in runs {
            let targets = grouped.entry(run[0].id.label.package.clone()).or_default();
            if targets.is_empty() { *targets = run } else { targets.append(&mut run) }
        }
        let grouped = grouped.into_par_iter();
        grouped.map(|(id, targets)| package(loader, id, targets, &archives, &programs)).collect()
    }
}

fn package(
    loader: &Loader,
    id: PackageId,
    mut targets: Vec<Target>,
    archives: &HashSet<File>,
    programs: &FastSet<File>,
) -> Package {
    // A mapped label must not make us fetch its repository.
    let is_mapped = targets.iter().all(|target| matches!(target.kind, Kind::External(_)));
    let loaded = (!is_mapped).then(|| loader.load_package(&id).ok()).flatten().unwrap_or_default();
    targets.shrink_to_fit();
    for action in targets.iter_mut().flat_map(|target| target.actions.iter_mut()) {
        action.value.mark_paths(|file| programs.contains(file));
    }
    targets.sort_by_cached_key(|target| {
        (loaded.rules.get_index_of(&target.id.label.name).unwrap_or(usize::MAX), target.id.clone())
    });
    for target in targets.iter_mut().filter(|_| !archives.is_empty()) {
        let Kind::CcLibrary(library) = &mut target.kind else { continue };
        let is_made = |file: &File| target.actions.values().any(|it| it.outputs.contains(file));
        let archive = Some(archive_file(&target.id));
        library.archive = archive.filter(|file| archives.contains(file) && !is_made(file));
    }
    let build_file = if is_mapped { "BUILD" } else { loaded.build_file };
    Package { id, build_file: build_file.to_owned(), comment: loaded.comment.clone(), targets }
}
