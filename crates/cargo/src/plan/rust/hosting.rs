//! Which tests can run as Cargo's own tests of another crate's package.

use std::collections::{HashMap, HashSet};

use unbazel_ir::{CrateDep, CrateKind, RustCrate, Target, TargetId};
use unbazel_plan::Targets;

use super::layout::{Home, Script, needs_entry, needs_script};
use super::{crate_of, extern_name};
use crate::plan::Plan;

/// The names that a package has given out, to tests and to dependencies.
#[derive(Default)]
pub struct Taken<'a> {
    has_unit_test: bool,
    tests: HashSet<&'a str>,
    deps: HashSet<&'a CrateDep>,
    names: HashMap<&'a TargetId, Option<String>>,
    targets: HashMap<Option<String>, &'a TargetId>,
}

impl<'a> Taken<'a> {
    pub fn add(&mut self, targets: &Targets, rust: &'a RustCrate) {
        if let CrateKind::Test { of, .. } = &rust.kind {
            self.has_unit_test |= of.is_some();
            self.tests.insert(&rust.name);
        }
        for dep in rust.deps.values().filter(|dep| self.deps.insert(dep)) {
            let name = extern_name(targets, dep);
            self.names.insert(&dep.target, name.clone());
            self.targets.insert(name, &dep.target);
        }
    }

    /// A package has one name for each dependency, and one dependency for each name.
    fn clashes(&self, targets: &Targets, rust: &RustCrate) -> bool {
        rust.deps.values().filter(|dep| !self.deps.contains(dep)).any(|dep| {
            let name = extern_name(targets, dep);
            self.names.get(&dep.target).is_some_and(|other| *other != name)
                || self.targets.get(&name).is_some_and(|other| **other != dep.target)
        })
    }
}

/// The library whose package runs this documentation test. Cargo runs no other crate's.
pub fn documented_library<'a>(targets: &Targets<'a>, rust: &RustCrate) -> Option<&'a Target> {
    let CrateKind::DocTest { of } = &rust.kind else { return None };
    let target = targets.get(of)?;
    matches!(crate_of(target)?.kind, CrateKind::Library | CrateKind::ProcMacro).then_some(target)
}

/// The crate in whose package a test can run.
pub fn host_of<'a>(
    plan: &Plan<'a>,
    homes: &HashMap<&'a TargetId, Home<'a>>,
    target: &'a Target,
    rust: &'a RustCrate,
) -> Option<&'a TargetId> {
    let CrateKind::Test { of, .. } = &rust.kind else {
        return documented_library(&plan.targets, rust).map(|library| &library.id);
    };
    if !plan.reach.is_unconditional(target)
        || needs_entry(plan, target)
        || plan.native.is_linked_with(target)
    {
        return None;
    }
    let fits = |id: &TargetId, is_alike: &dyn Fn(&Home, &RustCrate) -> bool| {
        let found = homes.get(id).and_then(|home| Some((home, crate_of(home.owner)?)));
        found.is_some_and(|(home, host)| {
            (&rust.edition, &rust.rustc_flags) == (&host.edition, &host.rustc_flags)
                && is_alike(home, host)
                && !home.taken.clashes(&plan.targets, rust)
        })
    };
    if let Some(of) = of {
        let is_alike = |home: &Home, host: &RustCrate| {
            !home.taken.has_unit_test
                && (&rust.features, &rust.rustc_env) == (&host.features, &host.rustc_env)
                && (&rust.srcs, &rust.compile_data, &rust.build_script)
                    == (&host.srcs, &host.compile_data, &host.build_script)
        };
        return fits(of, &is_alike).then_some(of);
    }
    if !rust.build_script.is_empty() || needs_script(plan, target, rust, false) {
        return None;
    }
    let is_alike = |home: &Home, host: &RustCrate| {
        matches!(home.script, Script::None)
            && home.owner.id.label.package == target.id.label.package
            && rust.version == host.version
            && !home.taken.tests.contains(rust.name.as_str())
    };
    let deps = rust.deps.iter().filter(|dep| dep.when.is_always() && dep.value.alias.is_none());
    deps.map(|dep| &dep.value.target).find(|id| fits(id, &is_alike))
}
