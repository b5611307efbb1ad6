//! Crates of crates.io that only some flags need.
//!
//! Each is an optional dependency with a feature, which every package above it passes on. Features
//! can only add and a variable cannot set one, so all are on by default: then any flag can be
//! chosen. Without the default features, a build gets only the crates that it names.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use unbazel_ir::{Condition, CrateDep, CrateKind, Guarded, Target, TargetId};

use super::{crate_of, published};
use crate::conditions::platform_of;
use crate::plan::Plan;

#[derive(Default)]
pub struct Optional<'a> {
    /// Where each feature is needed.
    needed: BTreeMap<String, Condition>,
    /// The features of each crate that has some.
    features: HashMap<&'a TargetId, BTreeSet<String>>,
}

impl<'a> Optional<'a> {
    pub fn new(plan: &Plan<'a>) -> Self {
        let crates = plan.reach.order.iter().filter(|target| plan.is_buildable(&target.id));
        let crates: Vec<_> = crates.filter_map(|&it| Some((it, crate_of(it)?))).collect();
        let mut optional = Self::default();
        // Tests and build scripts may join another package, which cannot leave out what they need.
        for (target, rust) in crates.iter().filter(|(it, _)| it.test.is_none()) {
            if !matches!(rust.kind, CrateKind::BuildScript(_)) {
                let chosen = rust.deps.iter().filter_map(|dep| chosen_by_flags(plan, target, dep));
                optional.needed.extend(chosen.map(|feature| (feature, Condition::never())));
            }
        }
        if optional.needed.is_empty() {
            return optional;
        }
        for (target, rust) in crates {
            let mut features = BTreeSet::new();
            for dep in &rust.deps {
                features.extend(optional.features_of(&dep.value.target).cloned());
                if let Some(feature) = optional.feature_for(plan, target, dep) {
                    let needed = optional.needed.entry(feature.clone()).or_default();
                    *needed = needed.or(&target.when.buildable.and(&dep.when));
                    features.insert(feature);
                }
            }
            optional.features.insert(&target.id, features);
        }
        optional
    }

    /// The feature that brings in this dependency, if it is optional.
    pub fn feature_for(
        &self,
        plan: &Plan,
        target: &Target,
        dep: &Guarded<CrateDep>,
    ) -> Option<String> {
        chosen_by_flags(plan, target, dep).filter(|feature| self.needed.contains_key(feature))
    }

    pub fn features_of(&self, id: &TargetId) -> impl Iterator<Item = &String> + use<'_> {
        self.features.get(id).into_iter().flatten()
    }

    /// The arguments of Cargo that leave out the crates whose conditions cannot hold.
    pub fn arguments(&self, may_hold: impl Fn(&Condition) -> bool) -> Vec<String> {
        let needed: Vec<_> = self.needed.iter().filter(|(_, when)| may_hold(when)).collect();
        if needed.len() == self.needed.len() {
            return Vec::new();
        }
        let features = needed.into_iter().map(|(feature, _)| format!("--features={feature}"));
        ["--no-default-features".to_owned()].into_iter().chain(features).collect()
    }
}

/// The feature for a crate of crates.io that the platform alone does not call for.
fn chosen_by_flags(plan: &Plan, target: &Target, dep: &Guarded<CrateDep>) -> Option<String> {
    let (key, _) = published(&plan.targets, &dep.value)?;
    let when = target.when.buildable.and(&dep.when);
    (!when.is_always() && !platform_of(&when).implies(&when)).then(|| format!("with-{key}"))
}
