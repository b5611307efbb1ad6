//! Analyses packages in parallel, ahead of the walk over the requested targets.
//!
//! A wave is the set of packages that depend only on earlier waves. A package runs in parallel if
//! it has only simple built-in rules and its dependencies are finished, because it then reads
//! nothing that the others write. That choice and the order of the results are deterministic.

use std::sync::Arc;

use rayon::prelude::*;
use unbazel_ir::{FastMap, FastSet, Label, PackageId, TargetId, Variant};
use unbazel_loading::{Package, Purpose, Rule};
use unbazel_options::Progress;

use crate::engine::{Analyzer, Edge, inspects};

/// Fewer packages are not worth waking a thread for.
const MIN_WAVE: usize = 4;

struct Job<'a> {
    roots: &'a [(Label, bool)],
    is_plain: bool,
    /// The targets of other packages that this package depends on.
    needs: Vec<TargetId>,
    /// The indexes of the jobs of those packages.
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
        let needs: FastSet<&Label> = labels.filter(|label| label.package != package.id).collect();
        let start = roots.partition_point(|(label, _)| label.package < package.id);
        let count =
            roots[start..].iter().take_while(|(label, _)| label.package == package.id).count();
        Job {
            roots: &roots[start..start + count],
            is_plain: package.rules.values().all(|rule| is_plain(rule)),
            after: needs.iter().filter_map(|label| indexes.get(&label.package).copied()).collect(),
            needs: needs.into_iter().map(|label| label.clone().into()).collect(),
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
        let mut parallel = Vec::new();
        for job in wave.iter().map(|index| &jobs[*index]) {
            let is_ready = || job.needs.iter().all(|id| analyzer.done.contains_key(id));
            if wave.len() >= MIN_WAVE && job.is_plain && is_ready() {
                parallel.push(job);
            } else {
                job.run(analyzer);
            }
        }
        analyzer.in_parallel(&parallel, |fork, job| job.run(fork));
        let released = wave.iter().flat_map(|index| &followers[*index]).copied().filter(|index| {
            waiting[*index] -= 1;
            waiting[*index] == 0
        });
        wave = released.collect();
        wave.sort_unstable();
    }
}

/// Whether its analysis runs no Starlark and declares no setting.
fn is_plain(rule: &Rule) -> bool {
    !inspects(rule, &Variant::default())
        && matches!(rule.class.purpose, Purpose::Build | Purpose::Alias | Purpose::TestSuite)
}
