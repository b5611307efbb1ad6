//! Where each target can be built with Cargo, and where something needs it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use unbazel_ir::{
    Condition, CrateKind, Gap, Kind, List, Outcome, Project, Status, Subject, Target, TargetId,
};

use crate::edges::{self, Need};
use crate::rust;

/// A condition for being needed that is longer than this is taken to hold.
const MAX_LENGTH: usize = 24;

const ONLY_A_CRATE: &str = "it is a Rust crate, and C or C++ needs it";

pub type Index<'a> = HashMap<&'a TargetId, &'a Target>;

pub struct Reach<'a> {
    /// Only targets that have some.
    gaps: HashMap<&'a TargetId, List<Arc<Gap>>>,
    /// Where a plain build makes each target, given that it can be built.
    needed: HashMap<&'a TargetId, Condition>,
}

impl<'a> Reach<'a> {
    pub fn new(project: &'a Project, index: &Index<'a>) -> Self {
        let needs: HashMap<_, _> =
            project.targets().map(|target| (&target.id, edges::all(target))).collect();
        let order = dependencies_first(project, index, &needs);
        let mut reach = Self { gaps: HashMap::new(), needed: HashMap::new() };
        let place: HashMap<_, _> =
            order.iter().enumerate().map(|(at, target)| (&target.id, at)).collect();
        for target in &order {
            let gap = |reason: String| Gap::new(Subject::Target(target.id.label.clone()), reason);
            let mut gaps = rust::limits(project, index, target).map(|reason| gap(reason.clone()));
            for need in &needs[&target.id] {
                let Some(other) = need.value.target().and_then(|id| index.get(id)) else {
                    continue;
                };
                if place[&other.id] > place[&target.id] {
                    let reason =
                        format!("it and {} need each other in different configurations", other.id);
                    gaps.push(Condition::ALWAYS, gap(reason + ", and Cargo allows no cycle"));
                }
                gaps.extend(unmet(need.value, other).map(|gap| (need.when.clone(), gap)));
                if let Some(inherited) = reach.gaps.get(&other.id) {
                    gaps.extend_when(&need.when, inherited);
                }
            }
            gaps.retain(|gap| !gap.when.excludes(&target.when));
            if !gaps.is_empty() {
                reach.gaps.insert(&target.id, gaps.merged());
            }
        }

        let mut wanted: HashMap<&TargetId, Vec<Condition>> = HashMap::new();
        for target in order.iter().rev() {
            let reasons = Condition::any(wanted.remove(&target.id).unwrap_or_default());
            let needed = match target.by_default || reasons.length() > MAX_LENGTH {
                true => Condition::ALWAYS,
                false => reasons.given(&target.when),
            };
            let built = reach.buildable(target).and(&needed);
            for need in &needs[&target.id] {
                if let Some(id) = need.value.target() {
                    wanted.entry(id).or_default().push(built.and(&need.when));
                }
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
        let mut by_label: BTreeMap<_, Vec<&Target>> = BTreeMap::new();
        project
            .targets()
            .for_each(|target| by_label.entry(&target.id.label).or_default().push(target));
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
                    && gaps.values().all(|gap| gap.reason == ONLY_A_CRATE) =>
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
                _ => Status::Converted { except: gaps },
            };
            Some(Outcome { status, ..outcome.clone() })
        };
        project.outcomes.iter().filter_map(shortfall).collect()
    }
}

/// Why Cargo cannot supply what is needed of `other`.
fn unmet(need: Need, other: &Target) -> Option<Arc<Gap>> {
    let reason = match (need, &other.kind) {
        (Need::Library(_), Kind::External(external))
            if external.pkg_config.is_empty() && external.link.is_empty() =>
        {
            match (&external.cargo, &external.cmake) {
                (Some(_), _) => ONLY_A_CRATE,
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

/// Without recursion, since chains of dependencies can be long. A cycle is cut where it closes.
fn dependencies_first<'a>(
    project: &'a Project,
    index: &Index<'a>,
    needs: &HashMap<&TargetId, edges::Needs<'a>>,
) -> Vec<&'a Target> {
    let mut seen = std::collections::HashSet::new();
    let mut order = Vec::new();
    let mut pending: Vec<(&Target, bool)> =
        project.targets().map(|target| (target, false)).collect();
    pending.reverse();
    while let Some((target, is_finished)) = pending.pop() {
        if is_finished {
            order.push(target);
        } else if seen.insert(&target.id) {
            pending.push((target, true));
            let others = needs[&target.id].values().filter_map(|need| index.get(need.target()?));
            pending.extend(others.map(|other| (*other, false)));
        }
    }
    order
}
