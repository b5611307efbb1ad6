//! What Cargo cannot express about a Rust target, and where that matters.

use std::collections::{HashMap, HashSet};

use unbazel_ir::{Condition, CrateKind, Guarded, List, Project, RustCrate, Setting, Target};
use unbazel_plan::Targets;

use super::flags::{Flags, PROFILES, aborts};
use super::hosting::documented_library;
use super::switches::Switchable;
use super::{are_twins, crate_of, extern_name};
use crate::code;
use crate::conditions::platform_of;
use crate::lock::Pins;

pub struct RustLimits<'a> {
    targets: &'a Targets<'a>,
    switchable: &'a Switchable<'a, 'a>,
    /// The profiles in which every program aborts on a panic.
    aborting: HashSet<&'static str>,
    /// Where `.bazelrc` has tests run under another command.
    wrapped: Condition,
    pins: &'a Pins,
}

impl<'a> RustLimits<'a> {
    pub fn new(
        project: &Project,
        targets: &'a Targets<'a>,
        switchable: &'a Switchable,
        pins: &'a Pins,
    ) -> Self {
        let mut aborting = HashSet::from(PROFILES.map(|(profile, _)| profile));
        for rust in project.targets().filter_map(crate_of) {
            if rust.kind == CrateKind::Binary {
                aborting.retain(|profile| aborts(rust).any(|found| found.0 == *profile));
            }
        }
        let commands = project.setting(&Setting::option("run_under")).map(|info| &info.default);
        let commands = commands.into_iter().flatten().filter(|it| !it.value.to_string().is_empty());
        Self {
            targets,
            switchable,
            aborting,
            pins,
            wrapped: Condition::any(commands.map(|it| it.when.clone())),
        }
    }

    pub fn of(&self, target: &Target) -> List<String> {
        let Some(rust) = crate_of(target) else { return List::new() };
        let mut limits = Flags::of(rust).unsupported;
        for (profile, when) in aborts(rust) {
            if rust.kind != CrateKind::Binary || !self.aborting.contains(profile) {
                let reason = "Cargo sets -Cpanic=abort for all programs or for none";
                limits.push(when, reason.to_owned());
            }
        }
        if target.test.is_some() {
            limits.push(
                self.wrapped.clone(),
                "Cargo starts a Rust test itself, and not as --run_under asks".to_owned(),
            );
        }
        // These reach rustc through a build script, which gives Cargo one instruction a line.
        let values = rust.rustc_env.map(|(_, value)| value.clone()).into_iter();
        for Guarded { when, value } in values.chain(rust.rustc_flags.clone()) {
            if code::word(&value).contains('\n') {
                limits.push(when, "Cargo cannot give rustc a text with a line break".to_owned());
            }
        }
        limits.extend(List::always(self.ambiguities(target, rust)));
        if documented_library(self.targets, rust).is_some_and(|library| {
            !target.by_default || !library.when.buildable.implies(&target.when.buildable)
        }) {
            let reason = "Cargo runs a library's documentation whenever it tests the library";
            limits.push(Condition::ALWAYS, reason.to_owned());
        }
        limits
    }

    /// On one platform, a package has one name for each dependency and one dependency for each name.
    fn ambiguities(&self, target: &Target, rust: &RustCrate) -> Vec<String> {
        let chosen = self.switchable.rivals(self.targets, target, rust);
        let (mut by_name, mut by_target) = (HashMap::new(), HashMap::new());
        let mut reasons = Vec::new();
        for dep in &rust.deps {
            let name = extern_name(self.targets, &dep.value);
            let namesakes = name.map(|name| by_name.entry(name).or_insert_with(Vec::new));
            let aliases = by_target.entry(&dep.value.target).or_insert_with(Vec::new);
            for rivals in namesakes.into_iter().chain([aliases]) {
                rivals.push(dep);
                for other in rivals.iter().filter(|other| other.value != dep.value) {
                    let is_chosen = chosen.contains(&dep) && chosen.contains(other);
                    let is_same = are_twins(self.targets, self.pins, [&dep.value, &other.value]);
                    if !is_chosen
                        && !is_same
                        && !platform_of(&dep.when).excludes(&platform_of(&other.when))
                    {
                        let (first, second) = (&other.value.target, &dep.value.target);
                        reasons.push(format!(
                            "Cargo cannot let a flag choose between {first} and {second} for one name"
                        ));
                    }
                }
            }
        }
        reasons
    }
}
