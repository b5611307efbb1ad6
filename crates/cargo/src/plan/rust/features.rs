//! The features of the generated manifests.
//!
//! A crate's own features have Bazel's names. What turns them on is a *switch*: a feature that stands
//! for a condition, and that every package above the crate passes on. Crates of crates.io that only
//! some flags need are optional dependencies, each with a switch too, and so are crates of one name
//! between which a flag chooses.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use unbazel_ir::{
    Condition, ConditionName, CrateDep, CrateKind, Expr, FastSet, Guarded, RustCrate, Setting,
    Target, TargetId, digest,
};

use super::switches::Switchable;
use super::{crate_of, published};
use crate::conditions::{atoms, platform_of};
use crate::names::{self, Names};
use crate::plan::Plan;

/// The switch of the features that a crate always has, where a build may go without `default`.
const ALWAYS: &str = "always";
/// The feature that a program needs if a plain build leaves it out.
pub const MANUAL: &str = "manual";

struct Switch {
    needed: Condition,
    is_default: bool,
}

#[derive(Default)]
pub struct Features<'a> {
    switches: BTreeMap<String, Switch>,
    names: HashMap<Condition, String>,
    /// The features of each crate that are in its manifest. A build script sets the others.
    in_manifest: FastSet<(&'a TargetId, &'a str)>,
    /// The switches of each crate and of all that it depends on.
    passed_on: HashMap<&'a TargetId, BTreeSet<String>>,
    /// Each crate's dependencies that a switch chooses among others of their name.
    rivals: HashMap<&'a TargetId, Vec<&'a Guarded<CrateDep>>>,
    /// The settings that switches stand for, in place of variables.
    pub settings: BTreeSet<Setting>,
}

impl<'a> Features<'a> {
    pub fn new(plan: &Plan<'a>, switchable: &Switchable) -> Self {
        let crates = plan.reach.order.iter().filter(|target| plan.is_buildable(&target.id));
        let crates: Vec<_> = crates.filter_map(|&it| Some((it, crate_of(it)?))).collect();
        let mut features = Self::default();
        // Tests and build scripts may join another package, which cannot leave out what they need.
        for (target, rust) in
            crates.iter().filter(|it| it.0.test.is_none() && it.1.script().is_none())
        {
            let chosen = rust.deps.iter().filter_map(|dep| chosen_by_flags(plan, target, dep));
            // A variable cannot set a feature, so these are all on by default.
            let switch = |name| (name, Switch { needed: Condition::never(), is_default: true });
            features.switches.extend(chosen.map(switch));
        }
        let mut taken = Names::default();
        for &(target, rust) in &crates {
            for dep in switchable.rivals(&plan.targets, target, rust) {
                features.add_switch(plan, &dep.when, &mut taken);
                features.rivals.entry(&target.id).or_default().push(dep);
            }
            let fitting =
                rust.features.iter().filter(|it| fits(target, rust, &it.value, switchable));
            for feature in fitting {
                features.in_manifest.insert((&target.id, &feature.value));
                if !feature.when.is_always() {
                    features.add_switch(plan, &feature.when, &mut taken);
                }
            }
        }
        if features.switches.is_empty() {
            return features;
        }
        for (target, rust) in crates {
            let rivals = features.rivals_of(target).iter();
            let switches = rivals.filter_map(|dep| features.switch_for(&dep.when));
            let mut own = BTreeSet::from_iter(switches.map(str::to_owned));
            for feature in &rust.features {
                if features.is_in_manifest(target, &feature.value) {
                    features.add_switch(plan, &feature.when, &mut taken);
                    own.extend(features.switch_for(&feature.when).map(str::to_owned));
                }
            }
            for dep in &rust.deps {
                own.extend(features.switches_of(&dep.value.target).cloned());
                let name = chosen_by_flags(plan, target, dep);
                if let Some(switch) = name.as_ref().and_then(|it| features.switches.get_mut(it)) {
                    switch.needed = switch.needed.or(&target.when.buildable.and(&dep.when));
                    own.extend(name);
                }
            }
            features.passed_on.insert(&target.id, own);
        }
        features
    }

    fn add_switch(&mut self, plan: &Plan, when: &Condition, taken: &mut Names) {
        if self.names.contains_key(when) {
            return;
        }
        let formula = format!("{when:?}");
        let name = match when.is_always() {
            true => ALWAYS.to_owned(),
            false => taken.claim(&switch_name(when, &formula), &formula),
        };
        self.settings.extend(atoms(when).into_iter().map(|atom| atom.setting.clone()));
        let switch =
            Switch { needed: when.clone(), is_default: plan.project.holds_by_default(when) };
        self.switches.insert(name.clone(), switch);
        self.names.insert(when.clone(), name);
    }

    pub fn is_in_manifest(&self, target: &Target, feature: &str) -> bool {
        self.in_manifest.contains(&(&target.id, feature))
    }

    pub fn rivals_of(&self, target: &Target) -> &[&'a Guarded<CrateDep>] {
        self.rivals.get(&target.id).map_or(&[], Vec::as_slice)
    }

    /// The switch of a crate's feature. `None` if nothing in the workspace needs a switch.
    pub fn switch_for(&self, when: &Condition) -> Option<&str> {
        self.names.get(when).map(String::as_str)
    }

    pub fn is_default(&self, switch: &str) -> bool {
        self.switches.get(switch).is_some_and(|switch| switch.is_default)
    }

    /// The switch that brings in this dependency, if it is optional.
    pub fn switch_of_dep(
        &self,
        plan: &Plan,
        user: &Target,
        dep: &Guarded<CrateDep>,
    ) -> Option<String> {
        if self.rivals_of(user).contains(&dep) {
            return self.switch_for(&dep.when).map(str::to_owned);
        }
        chosen_by_flags(plan, user, dep).filter(|name| self.switches.contains_key(name))
    }

    pub fn switches_of(&self, id: &TargetId) -> impl Iterator<Item = &String> + use<'_> {
        self.passed_on.get(id).into_iter().flatten()
    }

    /// The arguments of Cargo that turn on the switches whose conditions may hold, and no others.
    pub fn arguments(&self, may_hold: impl Fn(&Condition) -> bool) -> Vec<String> {
        if self.switches.values().all(|switch| may_hold(&switch.needed) == switch.is_default) {
            return Vec::new();
        }
        let on = self.switches.iter().filter(|(_, switch)| may_hold(&switch.needed));
        let features = on.map(|(name, _)| format!("--features={name}"));
        ["--no-default-features".to_owned()].into_iter().chain(features).collect()
    }
}

/// Whether `[features]` can give the crate this feature exactly where Bazel does.
fn fits(target: &Target, rust: &RustCrate, name: &str, switchable: &Switchable) -> bool {
    let is_ours = [ALWAYS, MANUAL].contains(&name)
        || ["if-", "unless-", "with-"].iter().any(|prefix| name.starts_with(prefix));
    let mut listed = rust.features.iter().filter(|it| it.value == name);
    !is_ours
        && name.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-+.".contains(c))
        && listed.all(|it| switchable.allows(target, &it.when))
        // A manifest turns features on through one named `default`, which Bazel does not set.
        && !rust.mentions.default_feature
        && !matches!(rust.kind, CrateKind::BuildScript(_))
}

/// `if-net-tls` for the `config_setting` `//net:tls`, and `unless-net-tls` for its opposite.
fn switch_name(when: &Condition, formula: &str) -> String {
    let (word, inner) = match when.expr() {
        Expr::Not(inner) => ("unless", inner),
        _ => ("if", when),
    };
    match inner.expr() {
        Expr::Named(ConditionName::Setting(label), _) => {
            format!("{word}-{}", names::of_label(label))
        }
        _ => format!("if-{}", digest(formula)),
    }
}

/// The switch for a crate of crates.io that the platform alone does not call for.
fn chosen_by_flags(plan: &Plan, target: &Target, dep: &Guarded<CrateDep>) -> Option<String> {
    let (key, _) = published(&plan.targets, &dep.value)?;
    let when = target.when.compatible.and(&dep.when);
    (!when.is_always() && !platform_of(&when).implies(&when)).then(|| format!("with-{key}"))
}
