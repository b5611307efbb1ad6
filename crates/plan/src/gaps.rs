//! The gaps that a back end has beyond those that analysis found, and the targets that they block.
//!
//! A gap keeps the conditions of the edges that it travels along. So a target that needs an
//! untranslatable library in one branch of a `select()` can still be built in the other branches.

use std::sync::Arc;

use unbazel_ir::graph::pre_order;
use unbazel_ir::{
    Condition, FastMap, Gap, Guarded, Label, List, Outcome, Project, Status, Subject, Target,
    TargetId, Truths,
};

use crate::{Dependency, Edge, Graph};

/// What one back end cannot express.
pub trait Limits {
    /// The gaps in the target itself, each with the condition under which it applies.
    fn of_target(&self, target: &Target) -> List<Arc<Gap>>;

    /// The gap, if the back end can build `dependency` but cannot let it be used in this way.
    fn of_edge(&self, _edge: Edge, _dependency: &Target) -> Option<Arc<Gap>> {
        None
    }

    /// The gap, if the back end cannot have the cycle that these two targets are on.
    fn of_cycle(&self, _target: &Target, _dependency: &Target) -> Option<Arc<Gap>> {
        None
    }
}

/// The gaps of each target that has any.
#[derive(Default)]
pub struct Gaps<'a>(FastMap<&'a TargetId, TargetGaps>);

struct TargetGaps {
    /// What [`Limits::of_target`] gave.
    own: List<Arc<Gap>>,
    /// The target's own gaps, followed by those that it gets from its dependencies.
    all: List<Arc<Gap>>,
}

impl<'a> Gaps<'a> {
    /// Finds the gaps of every target, and passes each on to the targets that depend on it.
    pub fn spread(graph: &Graph<'_, 'a>, limits: &impl Limits) -> Self {
        let targets = &graph.targets.all;
        let (mut gaps, mut is_done) = (Self::default(), vec![false; targets.len()]);
        for &index in &graph.order {
            let target = targets[index];
            let own = limits.of_target(target);
            let mut all = own.clone();
            for Guarded { when, value: Dependency { edge, index } } in &graph.dependencies[index] {
                let other = targets[*index];
                if !is_done[*index] {
                    match limits.of_cycle(target, other) {
                        Some(gap) => all.push(Condition::ALWAYS, gap),
                        None => all.extend_when(when, &at_or_below(graph, *index, limits)),
                    }
                }
                all.extend(limits.of_edge(*edge, other).map(|gap| (when.clone(), gap)));
                if let Some(inherited) = gaps.0.get(&other.id) {
                    all.extend_when(when, &inherited.all);
                }
            }
            all.retain(|gap| !gap.when.excludes(&target.when.buildable));
            if !all.is_empty() {
                gaps.0.insert(&target.id, TargetGaps { own, all: all.merged() });
            }
            is_done[index] = true;
        }
        gaps
    }

    /// Whether the target has a gap in any configuration.
    pub fn has_any(&self, target: &Target) -> bool {
        self.0.contains_key(&target.id)
    }

    /// The condition under which the back end can build the target.
    pub fn buildable(&self, target: &Target) -> Condition {
        match self.0.get(&target.id) {
            Some(gaps) => target.when.buildable.and(&!gaps.all.when_any()).simplified(),
            None => target.when.buildable.clone(),
        }
    }

    /// The messages with which the generated build says why it leaves the target out. They name
    /// the target's own gaps, and the gaps of its dependencies that the default options run into.
    pub fn messages(&self, project: &Project, target: &Target) -> List<String> {
        let is_named = |gap: &&Guarded<Arc<Gap>>| {
            is_about(&gap.value, &target.id.label) || project.holds_by_default(&gap.when)
        };
        let ours = self.0.get(&target.id).into_iter().flat_map(|gaps| &gaps.all).filter(is_named);
        let all = target.left_out.iter().chain(ours);
        all.map(|gap| (gap.when.clone(), target.left_out_by(&gap.value)))
            .collect::<List<_>>()
            .merged()
    }

    /// The outcomes that replace the project's, for the labels that have gaps. A label keeps its
    /// outcome if `is_harmless` accepts all of its gaps for all of its variants.
    pub fn outcomes(
        &self,
        project: &Project,
        is_harmless: impl Fn(&Target, &Gap) -> bool,
    ) -> Vec<Outcome> {
        if self.0.is_empty() {
            return Vec::new();
        }
        let mut by_label: FastMap<&Label, Vec<&Target>> = FastMap::default();
        project.targets().for_each(|it| by_label.entry(&it.id.label).or_default().push(it));
        let mut known = Truths::default();
        let replace = |outcome: &Outcome| {
            let variants = by_label.get(&outcome.label)?;
            let entries = || variants.iter().filter_map(|target| self.0.get(&target.id));
            let mut gaps = List::new();
            gaps.extend(entries().flat_map(|entry| entry.all.clone()));
            let gaps = gaps.merged();
            if gaps.values().all(|gap| variants.iter().all(|target| is_harmless(target, gap))) {
                return None;
            }
            let is_own = |gap: &&Arc<Gap>| {
                is_about(gap, &outcome.label)
                    || entries().any(|entry| entry.own.values().any(|own| own == *gap))
            };
            let status = match &outcome.status {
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
                Status::Mapped(_) | Status::Excluded(_) => Status::Converted { except: gaps },
            };
            Some(project.counted(Outcome { status, ..outcome.clone() }, &mut known))
        };
        project.outcomes.iter().filter_map(replace).collect()
    }
}

fn is_about(gap: &Gap, label: &Label) -> bool {
    matches!(&gap.subject, Subject::Target(subject) if subject == label)
}

/// Every gap that a target could get in any configuration. The edge that closes a cycle takes these,
/// because the exact gaps of its dependency are not known yet.
fn at_or_below(graph: &Graph, index: usize, limits: &impl Limits) -> List<Arc<Gap>> {
    let targets = &graph.targets.all;
    let direct = |index: usize| {
        let edges = graph.dependencies[index].values();
        let of_edges = edges.filter_map(|it| limits.of_edge(it.edge, targets[it.index]));
        limits.of_target(targets[index]).into_iter().map(|gap| gap.value).chain(of_edges)
    };
    List::always(pre_order([index], |index| graph.successors(index)).into_iter().flat_map(direct))
}
