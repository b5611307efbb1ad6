//! Which conditions a feature of Cargo's can stand for.

use std::collections::HashMap;

use unbazel_ir::{
    Condition, CrateDep, FastSet, Guarded, Project, RustCrate, Setting, SettingType, Target,
    TargetId,
};
use unbazel_plan::Targets;

use super::crate_of;
use crate::conditions::{atoms, platform_of};
use crate::plan::Variables;

pub struct Switchable<'a, 'v> {
    project: &'a Project,
    variables: &'v Variables,
    /// The crates that are built with their default features, whatever the builder asks for.
    on_defaults: FastSet<&'a TargetId>,
}

impl<'a, 'v> Switchable<'a, 'v> {
    pub fn new(
        project: &'a Project,
        targets: &Targets<'a>,
        used_as_files: &FastSet<&'a TargetId>,
        variables: &'v Variables,
    ) -> Self {
        // No feature reaches a build script's dependencies, or what a second run of Cargo builds.
        let is_script = |it: &&Target| crate_of(it).is_some_and(|rust| rust.script().is_some());
        let scripts = project.targets().filter(is_script).map(|it| &it.id);
        let on_defaults = targets.closure(scripts.chain(used_as_files.iter().copied()), |it| {
            let deps = crate_of(it).into_iter().flat_map(|rust| rust.deps.values());
            deps.map(|dep| &dep.target).collect()
        });
        Self { project, variables, on_defaults }
    }

    /// Whether a feature of the target's package can be on exactly where the condition holds.
    pub fn allows(&self, target: &Target, when: &Condition) -> bool {
        let is_free = |setting: &Setting| {
            matches!(setting, Setting::Define(_) | Setting::Flag(_))
                && matches!(self.variables, Variables::Some(read) if !read.contains(setting))
                && !self.on_defaults.contains(&target.id)
                && self.project.setting(setting).is_some_and(|info| {
                    info.kind != SettingType::List
                        && info.default.iter().all(|it| it.when.is_always())
                })
        };
        atoms(when).iter().all(|atom| is_free(&atom.setting))
    }

    /// The dependencies that share one crate name, and of which flags choose at most one. Each can be
    /// optional, because Cargo knows it by its package and rustc by its crate.
    pub fn rivals<'r>(
        &self,
        targets: &Targets,
        target: &Target,
        rust: &'r RustCrate,
    ) -> Vec<&'r Guarded<CrateDep>> {
        let mut by_name: HashMap<&str, Vec<&Guarded<CrateDep>>> = HashMap::new();
        for dep in rust.deps.iter().filter(|dep| !dep.when.is_always()) {
            let other = targets.get(&dep.value.target).and_then(crate_of);
            if let Some(other) = other.filter(|_| dep.value.alias.is_none()) {
                by_name.entry(&other.name).or_default().push(dep);
            }
        }
        let is_choice = |group: &Vec<&Guarded<CrateDep>>| {
            let pairs = group.iter().flat_map(|a| group.iter().map(move |b| (a, b)));
            let mut pairs = pairs.filter(|(a, b)| a.value != b.value);
            pairs.clone().any(|(a, b)| !platform_of(&a.when).excludes(&platform_of(&b.when)))
                && pairs.all(|(a, b)| a.when.excludes(&b.when))
                && group.iter().all(|dep| self.allows(target, &dep.when))
        };
        let mut rivals = Vec::from_iter(by_name.into_values().filter(is_choice).flatten());
        rivals.sort_by_key(|dep| &dep.value.target);
        rivals
    }
}
