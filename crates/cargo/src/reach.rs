//! Where each target can be built with Cargo, and where something needs it.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;
use unbazel_ir::graph::post_order;
use unbazel_ir::{
    Condition, CrateKind, FastMap, Gap, Guarded, Kind, List, Outcome, Project, Status, StatusFile,
    Subject, Target, TargetId,
};

use crate::edges::{self, Need};
use crate::rust::Limits;

/// A condition for being needed that is longer than this is taken to hold.
const MAX_LENGTH: usize = 24;

pub type Index<'a> = FastMap<&'a TargetId, &'a Target>;

pub struct Reach<'a> {
    /// Every target, each after those that it needs.
    pub order: Vec<&'a Target>,
    /// Only targets that have some.
    gaps: FastMap<&'a TargetId, List<Arc<Gap>>>,
    /// Where a plain build makes each target, given that it can be built.
    needed: FastMap<&'a TargetId, Condition>,
}

impl<'a> Reach<'a> {
    pub fn new(project: &'a Project, index: &Index<'a>) -> Self {
        let targets: Vec<&Target> = project.targets().collect();
        let numbers: FastMap<_, _> = targets.iter().map(|target| &target.id).zip(0..).collect();
        let numbered = |target: &&'a Target| -> List<(Need<'a>, usize)> {
            edges::all(target).filter_map(|need| Some((*need, *numbers.get(need.target()?)?)))
        };
        let needs: Vec<_> = targets.par_iter().map(numbered).collect();
        let order = post_order(0..targets.len(), |at| needs[at].values().map(|it| it.1));
        let mut reach = Self {
            order: order.iter().map(|&at| targets[at]).collect(),
            gaps: FastMap::default(),
            needed: FastMap::default(),
        };
        let (limits, mut is_done) = (Limits::new(project, index), vec![false; targets.len()]);
        for &at in &order {
            let target = targets[at];
            let gap = |reason: String| Gap::new(Subject::Target(target.id.label.clone()), reason);
            let mut gaps = limits.of(target).map(|reason| gap(reason.clone()));
            gaps.extend(untranslated(target).map(|reason| gap((*reason).to_owned())));
            for Guarded { when, value: (need, number) } in &needs[at] {
                let other = targets[*number];
                if !is_done[*number] {
                    let reason =
                        format!("it and {} need each other in different configurations", other.id);
                    gaps.push(Condition::ALWAYS, gap(reason + ", and Cargo allows no cycle"));
                }
                gaps.extend(unmet(*need, other).map(|gap| (when.clone(), gap)));
                if let Some(inherited) = reach.gaps.get(&other.id) {
                    gaps.extend_when(when, inherited);
                }
            }
            gaps.retain(|gap| !gap.when.excludes(&target.when));
            if !gaps.is_empty() {
                reach.gaps.insert(&target.id, gaps.merged());
            }
            is_done[at] = true;
        }

        let mut wanted = vec![Vec::new(); targets.len()];
        for &at in order.iter().rev() {
            let target = targets[at];
            let reasons = Condition::any(std::mem::take(&mut wanted[at]));
            let needed = match is_always_built(target) || reasons.length() > MAX_LENGTH {
                true => Condition::ALWAYS,
                false if target.by_default => reasons.or(&!&target.skipped).given(&target.when),
                false => reasons.given(&target.when),
            };
            let built = reach.buildable(target).and(&needed);
            for need in needs[at].iter().filter(|need| !is_always_built(targets[need.value.1])) {
                wanted[need.value.1].push(built.and(&need.when));
            }
            reach.needed.insert(&target.id, needed);
        }
        reach
    }

    pub fn buildable(&self, target: &Target) -> Condition {
        match self.gaps.get(&target.id) {
            Some(gaps) => target.when.and(&!gaps.when_any()).simplified(),
            None => target.when.clone(),
        }
    }

    /// The gaps that the target's script must name where they keep it out.
    pub fn left_out(&self, project: &Project, target: &Target) -> List<Arc<Gap>> {
        let is_named = |gap: &&Guarded<Arc<Gap>>| {
            gap.value.subject == Subject::Target(target.id.label.clone())
                || project.holds_by_default(&gap.when)
        };
        let mut gaps = target.left_out.clone();
        gaps.extend(self.gaps.get(&target.id).into_iter().flatten().filter(is_named).cloned());
        gaps
    }

    pub fn has_gaps(&self, target: &Target) -> bool {
        self.gaps.contains_key(&target.id)
    }

    pub fn needed(&self, target: &Target) -> &Condition {
        &self.needed[&target.id]
    }

    pub fn is_unconditional(&self, target: &Target) -> bool {
        self.buildable(target).is_always() && self.needed(target).is_always()
    }

    pub fn shortfalls(&self, project: &Project) -> Vec<Outcome> {
        if self.gaps.is_empty() {
            return Vec::new();
        }
        let mut by_label: BTreeMap<_, Vec<&Target>> = BTreeMap::new();
        project
            .targets()
            .for_each(|target| by_label.entry(&target.id.label).or_default().push(target));
        let is_of_a_crate = |gap: &Arc<Gap>| {
            let Subject::Target(label) = &gap.subject else { return false };
            let mut variants = by_label.get(label).into_iter().flatten();
            variants
                .any(|it| matches!(&it.kind, Kind::External(external) if external.cargo.is_some()))
        };
        let shortfall = |outcome: &Outcome| {
            let variants = by_label.get(&outcome.label)?;
            let ours = variants.iter().filter_map(|target| self.gaps.get(&target.id));
            let gaps = ours.flatten().map(|gap| (gap.when.clone(), gap.value.clone()));
            let gaps = gaps.collect::<List<_>>().merged();
            let is_own = |gap: &&Arc<Gap>| gap.subject == Subject::Target(outcome.label.clone());
            let status = match &outcome.status {
                _ if gaps.is_empty() => return None,
                // An alias of a crate looks like a C library, and Rust targets see through it.
                _ if variants.iter().all(|target| edges::only_forwards(target))
                    && gaps.values().all(is_of_a_crate) =>
                {
                    return None;
                }
                _ if variants.iter().all(|target| self.buildable(target).is_never()) => {
                    match gaps.values().find(is_own) {
                        Some(gap) => Status::Unsupported(gap.clone()),
                        None => Status::Blocked(gaps.values().cloned().collect()),
                    }
                }
                Status::Converted { except } => {
                    let mut except = except.clone();
                    except.extend(gaps);
                    Status::Converted { except }
                }
                Status::Unsupported(_) | Status::Blocked(_) => return None,
                _ => Status::Converted { except: gaps },
            };
            Some(project.counted(Outcome { status, ..outcome.clone() }))
        };
        project.outcomes.iter().filter_map(shortfall).collect()
    }
}

fn is_always_built(target: &Target) -> bool {
    target.by_default && (target.skipped.is_never() || target.test.is_some())
}

/// What only the CMake back end can build, and where the target asks for it.
fn untranslated(target: &Target) -> List<&'static str> {
    let is_status =
        |need: &Need| matches!(need, Need::File(file) if StatusFile::of(file).is_some());
    let reason = "it reads the workspace status, which only the CMake back end provides";
    let mut reasons = edges::all(target).filter_map(|need| is_status(need).then_some(reason));
    if target.kind.cc().is_some_and(|cc| cc.cuda.is_some()) {
        reasons.push(Condition::ALWAYS, "it is CUDA code, which only the CMake back end builds");
    }
    reasons
}

/// Why Cargo cannot supply what is needed of `other`.
fn unmet(need: Need, other: &Target) -> Option<Arc<Gap>> {
    let reason = match (need, &other.kind) {
        (Need::Library(_), Kind::External(external))
            if external.pkg_config.is_empty() && external.link.is_empty() =>
        {
            match (&external.cargo, &external.cmake) {
                (Some(_), _) => "it is a Rust crate, and C or C++ needs it",
                (None, Some(_)) => "its mapping has no 'pkg_config' or 'link', which Cargo needs",
                (None, None) => return None,
            }
        }
        (Need::File(file), Kind::Rust(rust)) if *file == rust.output => match rust.kind {
            CrateKind::Binary | CrateKind::StaticLibrary | CrateKind::SharedLibrary => return None,
            _ => "another target reads its output as a file, which Cargo does not provide",
        },
        (Need::Tool(_), Kind::Rust(rust)) if rust.kind != CrateKind::Binary => {
            "another target runs it, and Cargo provides only the programs of binaries"
        }
        _ => return None,
    };
    Some(Gap::new(Subject::Target(other.id.label.clone()), reason))
}
