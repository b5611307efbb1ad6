//! Where Cargo can build each target, and where a plain build needs it.

use std::sync::Arc;

use unbazel_ir::{
    Condition, CrateKind, FastMap, FastSet, Gap, Kind, List, Outcome, Project, StatusFile, Subject,
    Target, TargetId,
};
use unbazel_plan::{Edge, Gaps, Graph, Limits, Reasons, Targets, edges, where_needed};

use super::rust::limits::RustLimits;
use super::rust::switches::Switchable;
use crate::lock::Pins;

/// A target counts as always needed if the exact condition has more atoms than this.
const MAX_LENGTH: usize = 24;

pub struct Reach<'a> {
    /// Every target, each after its dependencies.
    pub order: Vec<&'a Target>,
    pub gaps: Gaps<'a>,
    /// For each target, the condition under which a plain build makes it if it can be built.
    needed: FastMap<&'a TargetId, Condition>,
}

impl<'a> Reach<'a> {
    pub fn new(
        project: &'a Project,
        targets: &Targets<'a>,
        switchable: &Switchable,
        pins: &Pins,
    ) -> Self {
        let (graph, all) = (Graph::new(targets, |_, _| true), &targets.all);
        let gaps =
            Gaps::spread(&graph, &CargoLimits(RustLimits::new(project, targets, switchable, pins)));
        let buildable: Vec<_> = all.iter().map(|target| gaps.buildable(target)).collect();
        let mut needed = FastMap::default();
        let combine = |index: usize, reasons: Reasons| {
            let (target, reasons) = (all[index], Condition::any(reasons.iter().cloned()));
            let when = match reasons.length() > MAX_LENGTH {
                true => Condition::ALWAYS,
                false if target.by_default => {
                    reasons.or(&!&target.skipped).given(&target.when.buildable)
                }
                false => reasons.given(&target.when.buildable),
            };
            buildable[index].and(needed.entry(&target.id).or_insert(when))
        };
        where_needed(&graph, &buildable, |index| is_always_built(all[index]), combine);
        Self { order: graph.order.iter().map(|&index| all[index]).collect(), gaps, needed }
    }

    pub fn needed(&self, target: &Target) -> &Condition {
        self.needed.get(&target.id).unwrap_or(&Condition::ALWAYS)
    }

    /// The outcomes of the targets that have gaps under Cargo.
    pub fn outcomes(&self, project: &Project) -> Vec<Outcome> {
        let is_crate = |it: &&Target| matches!(&it.kind, Kind::External(it) if it.cargo.is_some());
        let crates: FastSet<_> =
            project.targets().filter(is_crate).map(|it| &it.id.label).collect();
        // An alias of a crate looks like a C library that cannot link it. That does no harm, because
        // Rust targets see through the alias.
        self.gaps.outcomes(project, |target, gap| {
            only_forwards(target)
                && matches!(&gap.subject, Subject::Target(label) if crates.contains(label))
        })
    }
}

fn is_always_built(target: &Target) -> bool {
    target.by_default && (target.skipped.is_never() || target.test.is_some())
}

/// Whether the target is a library with no files or actions of its own, as an alias is.
pub fn only_forwards(target: &Target) -> bool {
    let Kind::CcLibrary(library) = &target.kind else { return false };
    let cc = &library.cc;
    [&cc.srcs, &cc.hdrs, &cc.other_hdrs].iter().all(|files| files.is_empty())
        && (cc.src_globs.is_empty() && cc.prebuilt.is_empty() && target.actions.is_empty())
}

struct CargoLimits<'a>(RustLimits<'a>);

fn gap(target: &Target, reason: &str) -> Arc<Gap> {
    Gap::new(Subject::Target(target.id.label.clone()), reason)
}

impl Limits for CargoLimits<'_> {
    fn of_target(&self, target: &Target) -> List<Arc<Gap>> {
        let mut gaps = self.0.of(target).map(|reason| gap(target, reason));
        gaps.extend(edges::of(target, |_| true).filter_map(|edge| {
            let reason = "it reads the workspace status, which only the CMake back end provides";
            let is_status = matches!(edge, Edge::File(file) if StatusFile::of(file).is_some());
            is_status.then(|| gap(target, reason))
        }));
        if target.kind.cc().is_some_and(|cc| cc.cuda.is_some()) {
            let reason = "it is CUDA code, which only the CMake back end builds";
            gaps.push(Condition::ALWAYS, gap(target, reason));
        }
        if let Some(cc) = target.kind.cc() {
            let reason = "it is Objective-C, which only the CMake back end builds";
            let sources = cc.srcs.filter_map(|it| it.is_objective_c().then_some(()));
            gaps.push(sources.when_any(), gap(target, reason));
        }
        gaps
    }

    fn of_edge(&self, edge: Edge, dependency: &Target) -> Option<Arc<Gap>> {
        let reason = match (edge, &dependency.kind) {
            (Edge::Library(_), Kind::External(external))
                if external.pkg_config.is_empty() && external.link.is_empty() =>
            {
                match (&external.cargo, &external.cmake) {
                    (Some(_), _) => "it is a Rust crate, and C or C++ needs it",
                    (_, Some(_)) => "its mapping has no 'pkg_config' or 'link', which Cargo needs",
                    (None, None) => return None,
                }
            }
            (Edge::File(file), Kind::Rust(rust)) if *file == rust.output => match rust.kind {
                CrateKind::Binary | CrateKind::StaticLibrary | CrateKind::SharedLibrary => {
                    return None;
                }
                _ => "another target reads its output as a file, which Cargo does not provide",
            },
            (Edge::Tool(_), Kind::Rust(rust)) if rust.kind != CrateKind::Binary => {
                "another target runs it, and Cargo provides only the programs of binaries"
            }
            _ => return None,
        };
        Some(gap(dependency, reason))
    }

    fn of_cycle(&self, target: &Target, dependency: &Target) -> Option<Arc<Gap>> {
        let cause = format!("it and {} need each other in different configurations", dependency.id);
        Some(gap(target, &(cause + ", and Cargo allows no cycle")))
    }
}
