//! The targets of a build, and the dependencies between them.

use rayon::prelude::*;
use unbazel_ir::graph::{post_order, reachable};
use unbazel_ir::{FastMap, FastSet, List, Target, TargetId};

use crate::edges::{self, Edge, Part};

/// Numbered targets. Other tables use a target's position in [`all`](Self::all) as their index.
pub struct Targets<'a> {
    pub all: Vec<&'a Target>,
    indexes: FastMap<&'a TargetId, usize>,
}

impl<'a> Targets<'a> {
    pub fn new(targets: impl IntoIterator<Item = &'a Target>) -> Self {
        let all = Vec::from_iter(targets);
        Self { indexes: all.iter().map(|target| &target.id).zip(0..).collect(), all }
    }

    pub fn index(&self, id: &TargetId) -> Option<usize> {
        self.indexes.get(id).copied()
    }

    pub fn get(&self, id: &TargetId) -> Option<&'a Target> {
        self.index(id).map(|index| self.all[index])
    }

    /// The roots, and every target that `successors` leads to from them.
    pub fn closure(
        &self,
        roots: impl IntoIterator<Item = &'a TargetId>,
        successors: impl Fn(&'a Target) -> Vec<&'a TargetId>,
    ) -> FastSet<&'a TargetId> {
        reachable(roots, |id| self.get(id).map(&successors).unwrap_or_default())
    }
}

/// An edge that leads to another target of the graph.
#[derive(Clone, Copy)]
pub struct Dependency<'a> {
    pub edge: Edge<'a>,
    pub index: usize,
}

/// The graph can have cycles, although Bazel's has none: two targets can need each other in
/// different configurations, and an aspect adds its actions to the target that it visits.
pub struct Graph<'g, 'a> {
    pub targets: &'g Targets<'a>,
    /// The dependencies of each target, by its index.
    pub dependencies: Vec<List<Dependency<'a>>>,
    /// Every index, each after its dependencies, except for the edge that closes a cycle.
    pub order: Vec<usize>,
}

impl<'g, 'a> Graph<'g, 'a> {
    /// `includes` tells whether a part of the target at an index counts.
    pub fn new(targets: &'g Targets<'a>, includes: impl Fn(usize, Part) -> bool + Sync) -> Self {
        let dependencies_of = |(own, target): (usize, &&'a Target)| {
            let (mut found, includes) = (List::new(), |part: Part| includes(own, part));
            edges::visit(target, includes, |when, edge| {
                let other = edge.target().and_then(|id| targets.index(id)).filter(|it| *it != own);
                if let Some(index) = other {
                    found.push(when.clone(), Dependency { edge, index });
                }
            });
            found
        };
        let dependencies = targets.all.par_iter().enumerate().map(dependencies_of).collect();
        let graph = Self { targets, dependencies, order: Vec::new() };
        Self { order: post_order(0..targets.all.len(), |index| graph.successors(index)), ..graph }
    }

    /// The indexes of a target's dependencies in any configuration, with repeats.
    pub fn successors(&self, index: usize) -> impl Iterator<Item = usize> {
        self.dependencies[index].values().map(|dependency| dependency.index)
    }
}
