//! Analyses packages side by side, each in a fork of the analyzer.
//!
//! A fork sees what its parent had before it began, and may add targets only to its own package. So no
//! fork sees the work of another, and no target is analysed twice. A fork that needs anything else has
//! *strayed*: its work is dropped, and left to the parent. None of that depends on the threads.

use rayon::prelude::*;
use unbazel_dialect::Problem;
use unbazel_ir::{PackageId, Subject};

use super::analyzer::{Analyzer, Done};
use super::memo::StarlarkMemo;
use super::node::Analysis;
use super::select::Selects;

/// The package of a fork, and the results of its parent.
#[derive(Clone, Copy)]
pub(crate) struct Fork<'w> {
    package: &'w PackageId,
    pub(super) done: &'w Done,
    pub(super) selects: &'w Selects,
    pub starlark: &'w StarlarkMemo,
}

impl Analyzer<'_> {
    /// Runs each job in a fork for its package, and takes over the results in the order of the jobs.
    /// Returns the jobs that have strayed.
    pub(crate) fn in_parallel<'j, J: Sync>(
        &mut self,
        jobs: Vec<(&'j PackageId, J)>,
        run: impl Fn(&mut Analyzer, &J) + Sync,
    ) -> Vec<(&'j PackageId, J)> {
        let Self {
            loader,
            implementation,
            settings,
            workspace_name,
            done,
            selects,
            starlark,
            repos,
            ..
        } = &*self;
        let results = Vec::from_par_iter(jobs.par_iter().map(|(package, job)| {
            let mut fork =
                Analyzer::new(loader, settings.clone(), workspace_name.clone(), *implementation);
            (fork.fork, fork.repos) =
                (Some(Fork { package, done, selects, starlark }), repos.clone());
            run(&mut fork, job);
            let Analyzer {
                done, redirected, repos, selects, starlark, traces, has_strayed, ..
            } = fork;
            (!has_strayed).then_some((done, redirected, repos, selects, starlark, traces))
        }));
        let mut strayed = Vec::new();
        for (job, result) in jobs.into_iter().zip(results) {
            let Some((done, redirected, repos, selects, starlark, traces)) = result else {
                strayed.push(job);
                continue;
            };
            self.done.extend(done);
            self.redirected.extend(redirected);
            self.repos.extend(repos);
            self.selects.extend(selects);
            self.starlark.extend(starlark);
            self.traces.extend(traces);
        }
        strayed
    }

    /// Fails in a fork that may not add to `package`, or to what no package owns.
    pub(crate) fn stay_in(&mut self, package: Option<&PackageId>) -> Analysis<()> {
        match self.fork {
            Some(fork) if self.has_strayed || Some(fork.package) != package => {
                self.has_strayed = true;
                let subject = Subject::Package(fork.package.clone());
                Err(Problem::gap(subject, "it is analysed later").into())
            }
            _ => Ok(()),
        }
    }

    /// Looks something up in the caches of Starlark rules, those of a fork's parent included.
    pub(crate) fn recall<T>(&self, find: impl Fn(&StarlarkMemo) -> Option<T>) -> Option<T> {
        self.fork.and_then(|fork| find(fork.starlark)).or_else(|| find(&self.starlark))
    }
}
