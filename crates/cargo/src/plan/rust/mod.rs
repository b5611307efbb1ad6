//! How Rust targets map to Cargo packages, and what Cargo cannot express about them.

pub mod features;
pub mod flags;
pub mod hosting;
pub mod layout;
pub mod limits;
pub mod lints;
mod naming;
pub mod native;
pub mod needs;
pub mod runner;
pub mod switches;

use unbazel_ir::{CargoDependency, CrateDep, Kind, RustCrate, Target};
use unbazel_plan::Targets;

use crate::lock::Pins;

pub fn crate_of(target: &Target) -> Option<&RustCrate> {
    match &target.kind {
        Kind::Rust(rust) => Some(rust),
        _ => None,
    }
}

/// The key in a manifest and the source of a dependency that comes from outside the build.
pub fn published<'a>(
    targets: &Targets<'a>,
    dep: &'a CrateDep,
) -> Option<(&'a str, &'a CargoDependency)> {
    let Kind::External(external) = &targets.get(&dep.target)?.kind else { return None };
    let cargo = external.cargo.as_ref()?;
    Some((dep.alias.as_ref().unwrap_or(&cargo.package), cargo))
}

/// What tells one published crate from another to Cargo: its key, its name, its source and its version.
pub type Published<'a> =
    (&'a str, &'a str, Option<(&'a str, &'a Option<(&'static str, String)>)>, Option<String>);

pub fn identity<'a>(
    targets: &Targets<'a>,
    pins: &Pins,
    dep: &'a CrateDep,
) -> Option<Published<'a>> {
    let (key, cargo) = published(targets, dep)?;
    let git = cargo.git.as_ref().map(|git| (git.url.as_str(), &git.reference));
    Some((key, &cargo.package, git, pins.requirement(cargo)))
}

/// Whether two dependencies are one published crate to Cargo, though they come from different hubs.
pub fn are_twins(targets: &Targets, pins: &Pins, deps: [&CrateDep; 2]) -> bool {
    let [first, second] = deps.map(|dep| identity(targets, pins, dep));
    first.is_some() && first == second
}

/// The name under which a crate's code knows a dependency.
pub fn extern_name(targets: &Targets, dep: &CrateDep) -> Option<String> {
    match crate_of(targets.get(&dep.target)?) {
        Some(rust) => Some(dep.alias.as_ref().unwrap_or(&rust.name).clone()),
        None => Some(published(targets, dep)?.0.replace('-', "_")),
    }
}
