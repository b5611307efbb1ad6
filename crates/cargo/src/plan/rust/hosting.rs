//! Which tests and programs can be further targets of another crate's package.

use std::collections::{HashMap, HashSet};

use unbazel_ir::{CrateDep, CrateKind, RustCrate, Target, TargetId};
use unbazel_plan::Targets;

use super::layout::{Constants, Home, Script};
use super::needs::{is_default, is_staged, is_wanted, needs_entry, package_version};
use super::runner::without_wrapper;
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
    pub fn clashes(&self, targets: &Targets, rust: &RustCrate) -> bool {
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

/// Whether a test or a program is built in the package `home` as Bazel builds it.
pub fn can_join<'a>(
    plan: &Plan<'a>,
    home: &Home<'a>,
    target: &'a Target,
    rust: &'a RustCrate,
) -> bool {
    let Some(host) = crate_of(home.owner) else { return false };
    // Cargo builds all the dependencies of a package for any of its targets.
    let deps = rust.deps.iter().filter(|dep| plan.project.holds_by_default(&dep.when));
    let mut crates = deps.filter_map(|dep| plan.targets.get(&dep.value.target));
    let adds_no_work = !home.is_member
        || is_default(plan, target)
        || crates.all(|dep| crate_of(dep).is_none() || is_default(plan, dep));
    let is_alike = adds_no_work
        && target.id.variant == home.owner.id.variant
        && (&rust.edition, &rust.rustc_flags, &rust.lints)
            == (&host.edition, &host.rustc_flags, &host.lints)
        && package_version(plan, target, rust) == package_version(plan, home.owner, host)
        && required_features(plan, home, target, rust).is_some()
        && !home.taken.clashes(&plan.targets, rust)
        && plan
            .features
            .rivals_of(target)
            .iter()
            .all(|it| plan.features.rivals_of(home.owner).contains(it))
        && !needs_entry(plan, target)
        && !plan.native.needs_script(target);
    is_alike
        && match &rust.kind {
            CrateKind::Test { of: Some(_), .. } => is_unit_test_of(plan, home, host, target, rust),
            _ => {
                suits(plan, home, host, target, rust)
                    && shares_script(plan, home, host, target, rust)
            }
        }
}

fn is_unit_test_of(
    plan: &Plan,
    home: &Home,
    host: &RustCrate,
    target: &Target,
    rust: &RustCrate,
) -> bool {
    let buildable = |target| plan.reach.gaps.buildable(target);
    !home.taken.has_unit_test
        && (&rust.features, &rust.rustc_env) == (&host.features, &host.rustc_env)
        && (&rust.srcs, &rust.compile_data, &rust.build_script)
            == (&host.srcs, &host.compile_data, &host.build_script)
        && !rust.mentions.read().package_name
        && is_staged(plan, target, rust) == home.is_staged
        && (without_wrapper(&target.when.translated).is_always()
            || target.when.translated == home.owner.when.translated)
        && (!home.is_staged
            || (is_wanted(plan, target) && buildable(home.owner).implies(&buildable(target))))
}

/// Whether a program needs a package of its own. A second run of Cargo builds one that is used as a
/// file, and must not need its user.
pub fn is_apart(plan: &Plan, target: &Target) -> bool {
    plan.is_delegated
        || plan.used_as_files.contains(&target.id)
        || plan.project.rust.choices.names.contains_key(&target.id.label)
        || crate_of(target).is_some_and(|rust| rust.is_published)
}

/// Whether the package is the right kind for a program, or for a test with sources of its own.
fn suits<'a>(
    plan: &Plan<'a>,
    home: &Home,
    host: &RustCrate,
    target: &Target,
    rust: &'a RustCrate,
) -> bool {
    // The targets of a package see its library under the library's own name.
    let uses_host = rust.deps.iter().any(|dep| {
        dep.value.target == home.owner.id && dep.when.is_always() && dep.value.alias.is_none()
    });
    // A test that reaches the library through other crates is not harmed by seeing it too.
    let reaches_host = || {
        let is_namesake = |dep| extern_name(&plan.targets, dep).as_ref() == Some(&host.name);
        let sure = |rust: &'a RustCrate| {
            let deps = rust.deps.iter().filter(|dep| dep.when.is_always());
            deps.map(|dep| &dep.value.target)
        };
        let below = |it: &'a Target| crate_of(it).into_iter().flat_map(sure).collect();
        !rust.deps.values().any(is_namesake)
            && rust.deps.values().all(|dep| dep.target != home.owner.id)
            && plan.targets.closure(sure(rust), below).contains(&home.owner.id)
    };
    let is_free = !home.taken.tests.contains(rust.name.as_str());
    match (&rust.kind, &host.kind) {
        (CrateKind::Test { .. }, CrateKind::Library | CrateKind::ProcMacro) => {
            is_free && (uses_host || reaches_host())
        }
        (CrateKind::Test { .. }, CrateKind::Test { of: None, .. }) => is_free,
        (CrateKind::Binary, CrateKind::Binary) => {
            !is_apart(plan, target)
                && !host.is_published
                && !plan.used_as_files.contains(&home.owner.id)
                && is_default(plan, home.owner) == is_default(plan, target)
        }
        (CrateKind::Binary, CrateKind::Library) => {
            let root = rust.root.location.path.below(&target.id.label.package.path);
            // Whoever depends on the library would have to build any other dependency too.
            let is_known = |dep: &unbazel_ir::Guarded<CrateDep>| {
                dep.value.target == home.owner.id || host.deps.iter().any(|own| own == dep)
            };
            uses_host
                && !is_apart(plan, target)
                && root.is_some_and(|root| root == "src/main.rs" || root.starts_with("src/bin/"))
                && rust.deps.iter().all(is_known)
        }
        _ => false,
    }
}

/// Whether the package's build script, which acts on all its targets, suits this one.
fn shares_script(
    plan: &Plan,
    home: &Home,
    host: &RustCrate,
    target: &Target,
    rust: &RustCrate,
) -> bool {
    let needed = Constants::of(plan, target, rust, home.site_of(target));
    let (Script::Constants(given), Some(needed)) = (&home.script, needed) else { return false };
    let is_library = !matches!(host.kind, CrateKind::Binary | CrateKind::Test { .. });
    let adds_nothing =
        (given.sets_folder || !needed.sets_folder) && needed.watched.is_subset(&given.watched);
    rust.build_script.is_empty()
        && needed.settings == given.settings
        && !needed.sets_name
        && (adds_nothing || !is_library)
}

/// The features that a target always has, and that its package has only by default. `None` if the
/// package's features differ from the target's in any other way.
pub fn required_features<'a>(
    plan: &Plan,
    home: &Home,
    target: &Target,
    rust: &'a RustCrate,
) -> Option<Vec<&'a str>> {
    let host = crate_of(home.owner)?;
    if rust.features.len() != host.features.len() {
        return None;
    }
    let mut required = Vec::new();
    for feature in &rust.features {
        let given = host.features.iter().find(|it| it.value == feature.value)?;
        let in_manifest =
            [target, home.owner].map(|it| plan.features.is_in_manifest(it, &given.value));
        if in_manifest[0] != in_manifest[1] {
            return None;
        } else if given.when != feature.when {
            let is_usual = feature.when.is_always() && plan.project.holds_by_default(&given.when);
            (is_usual && in_manifest[0]).then(|| required.push(feature.value.as_str()))?;
        }
    }
    Some(required)
}
