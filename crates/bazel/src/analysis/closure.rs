//! The targets that the output has: the roots that build something, and all that they need.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use rayon::prelude::*;
use unbazel_ir::{File, Kind, Package, PackageId, Target, TargetId};

use super::analyzer::Analyzer;
use super::node::{Analyzed, Role};
use crate::Workspace;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reason {
    Root { by_default: bool },
    Dependency,
}

/// Why each of the analyzer's targets is in the output, in the analyzer's order.
pub(super) struct Closure(Vec<Option<Reason>>);

impl Closure {
    pub fn of(analyzer: &Analyzer, roots: &HashMap<TargetId, bool>) -> Self {
        let node = |index: usize| analyzer.done[index].as_ref().ok();
        let builds =
            |node: &Arc<Analyzed>| node.role == Role::Build && !node.target.when.is_never();
        let mut reasons = vec![None; analyzer.done.len()];
        let mut pending: Vec<&TargetId> = Vec::new();
        for (id, &by_default) in roots {
            let index = analyzer.done.get_index_of(id);
            if let Some((index, node)) =
                index.and_then(|it| Some((it, node(it).filter(|it| builds(it))?)))
            {
                reasons[index] = Some(Reason::Root { by_default });
                pending.extend(node.target.dependencies());
            }
        }
        while let Some(id) = pending.pop() {
            let index = analyzer.done.get_index_of(id).filter(|index| reasons[*index].is_none());
            if let Some((index, node)) = index.and_then(|it| Some((it, node(it)?))) {
                let root = roots.get(id).map(|&by_default| Reason::Root { by_default });
                reasons[index] = root.or(Some(Reason::Dependency));
                pending.extend(node.target.dependencies());
            }
        }
        Self(reasons)
    }

    /// Whether the target at `index` is in the output only because something needs it.
    pub fn is_dependency(&self, index: usize) -> bool {
        self.0[index] == Some(Reason::Dependency)
    }

    pub fn into_packages(self, analyzer: Analyzer) -> Vec<Package> {
        let Analyzer { workspace, done, custom, .. } = analyzer;
        drop(custom);
        let mut grouped: BTreeMap<PackageId, Vec<Target>> = BTreeMap::new();
        let mut archives = HashSet::new();
        // Dependents come first and let go of what they need, so that little has to be copied.
        for (result, reason) in done.into_values().zip(self.0).rev() {
            let (Ok(node), Some(reason)) = (result, reason) else { continue };
            let is_built_in = node.providers.is_empty();
            let mut target =
                Arc::try_unwrap(node).map_or_else(|it| it.target.clone(), |it| it.target);
            target.by_default = reason == Reason::Root { by_default: true };
            // What a library or its alias stands for is built with it; its archive needs no name.
            if matches!(target.kind, Kind::CcLibrary(_)) && is_built_in {
                target.files = Default::default();
            }
            let files = target.mentioned_files().into_iter();
            archives.extend(files.filter(|file| file.extension() == "a").cloned());
            grouped.entry(target.id.label.package.clone()).or_default().push(target);
        }
        let archives =
            archives.iter().filter_map(|file| Some((file.owner.as_ref()?, file))).collect();
        let grouped = grouped.into_par_iter();
        grouped.map(|(id, targets)| package(workspace, id, targets, &archives)).collect()
    }
}

fn package(
    workspace: &Workspace,
    id: PackageId,
    mut targets: Vec<Target>,
    archives: &HashMap<&TargetId, &File>,
) -> Package {
    // A mapped label must not make us fetch its repository.
    let is_mapped = targets.iter().all(|target| matches!(target.kind, Kind::External(_)));
    let loaded =
        (!is_mapped).then(|| workspace.load_package(&id).ok()).flatten().unwrap_or_default();
    targets.shrink_to_fit();
    targets.sort_by_cached_key(|target| {
        (loaded.rules.get_index_of(&target.id.label.name).unwrap_or(usize::MAX), target.id.clone())
    });
    for target in targets.iter_mut().filter(|target| target.actions.is_empty()) {
        if let (Kind::CcLibrary(library), Some(archive)) =
            (&mut target.kind, archives.get(&target.id))
        {
            library.archive = Some((*archive).clone());
        }
    }
    let build_file = if is_mapped { "BUILD" } else { loaded.build_file };
    Package { id, build_file: build_file.to_owned(), comment: loaded.comment.clone(), targets }
}
