//! Analyses packages in parallel, ahead of the walk over the requested targets.
//!
//! A wave is the set of packages that depend only on earlier waves. Those that declare no setting
//! are analysed in forks. Which they are, and the order of the results, follow from the workspace alone.

use std::sync::Arc;

use rayon::prelude::*;
use unbazel_ir::{FastMap, FastSet, Label, PackageId, Variant};
use unbazel_loading::{Package, Purpose, Rule};
use unbazel_options::Progress;

use crate::engine::{Analyzer, Edge, inspects};

/// Fewer packages are not worth waking a thread for.
const MIN_WAVE: usize = 4;
/// How many forks a package gets, if it strays from each.
const MAX_ROUNDS: usize = 2;

struct Job<'a> {
    roots: &'a [(Label, bool)],
    can_fork: bool,
    /// The indexes of the jobs of the packages that this one depends on.
    after: Vec<usize>,
}

impl Job<'_> {
    fn run(&self, analyzer: &mut Analyzer) {
        for (label, _) in self.roots {
            // The walk asks again, and gets the same answer.
            let _ = analyzer.dep(label, &Variant::default(), Edge::PLAIN);
        }
    }
}

/// `roots` must be sorted. Packages in a cycle, and their dependents, are left to the main walk.
pub(crate) fn analyze(analyzer: &mut Analyzer, packages: &[Arc<Package>], roots: &[(Label, bool)]) {
    let indexes: FastMap<&PackageId, usize> = packages.iter().map(|it| &it.id).zip(0..).collect();
    let job = |package: &Arc<Package>| {
        let labels = package.rules.values().flat_map(|rule| rule.dependencies());
        let needs: FastSet<_> =
            labels.map(|label| &label.package).filter(|id| **id != package.id).collect();
        let start = roots.partition_point(|(label, _)| label.package < package.id);
        let count =
            roots[start..].iter().take_while(|(label, _)| label.package == package.id).count();
        Job {
            roots: &roots[start..start + count],
            can_fork: package.rules.values().all(|rule| can_fork(rule)),
            after: needs.iter().filter_map(|id| indexes.get(id).copied()).collect(),
        }
    };
    let jobs: Vec<Job> = packages.par_iter().map(job).collect();
    let mut waiting: Vec<usize> = jobs.iter().map(|job| job.after.len()).collect();
    let mut followers = vec![Vec::new(); jobs.len()];
    for (index, job) in jobs.iter().enumerate() {
        job.after.iter().for_each(|earlier| followers[*earlier].push(index));
    }
    analyzer.done.reserve(roots.len());
    let mut wave: Vec<usize> = (0..jobs.len()).filter(|index| waiting[*index] == 0).collect();
    while !wave.is_empty() {
        let done = analyzer.done.len().min(roots.len());
        analyzer.loader.options.report(Progress::Analysing { done, total: roots.len() });
        let mut forked = Vec::new();
        for &index in &wave {
            match jobs[index].can_fork {
                true => forked.push((&packages[index].id, &jobs[index])),
                false => jobs[index].run(analyzer),
            }
        }
        for _ in 0..MAX_ROUNDS {
            if forked.len() >= MIN_WAVE {
                forked = analyzer.in_parallel(forked, |fork, job| job.run(fork));
                // Most packages stray for the same tool or toolchain, which the first one now analyses for all.
                forked.drain(..forked.len().min(1)).for_each(|(_, job)| job.run(analyzer));
            }
        }
        forked.into_iter().for_each(|(_, job)| job.run(analyzer));
        let released = wave.iter().flat_map(|index| &followers[*index]).copied().filter(|index| {
            waiting[*index] -= 1;
            waiting[*index] == 0
        });
        wave = released.collect();
        wave.sort_unstable();
    }
}

/// Whether its analysis declares no `--define`, which other rules could see.
fn can_fork(rule: &Rule) -> bool {
    let is_known = rule.class.starlark().is_some() || !inspects(rule, &Variant::default());
    is_known && matches!(rule.class.purpose, Purpose::Build | Purpose::Alias | Purpose::TestSuite)
}
