//! Rust targets, as ordinary packages.

mod flags;
mod layout;
mod package;
mod script;

use unbazel_ir::{Condition, CrateKind, Kind, List, Project, RustCrate, Target};

use crate::conditions::platform_of;
use crate::reach::Index;

pub use layout::{Crates, source_path};
pub use package::emit;
pub use script::artifact;

pub fn crate_of(target: &Target) -> Option<&RustCrate> {
    match &target.kind {
        Kind::Rust(rust) => Some(rust),
        _ => None,
    }
}

/// The name under which a crate's code knows a dependency.
fn extern_name(index: &Index, dep: &unbazel_ir::CrateDep) -> Option<String> {
    let own = || match &index.get(&dep.target)?.kind {
        Kind::Rust(rust) => Some(rust.name.clone()),
        Kind::External(external) => Some(external.cargo.as_ref()?.package.replace('-', "_")),
        _ => None,
    };
    dep.alias.clone().or_else(own)
}

/// What Cargo cannot express about a Rust target, and where that matters.
pub fn limits(project: &Project, index: &Index, target: &Target) -> List<String> {
    let Some(rust) = crate_of(target) else { return List::new() };
    let mut limits = flags::Flags::of(rust).unsupported;
    for (profile, when) in flags::aborts(rust) {
        let programs =
            project.targets().filter_map(crate_of).filter(|other| other.kind == CrateKind::Binary);
        if rust.kind != CrateKind::Binary
            || programs
                .into_iter()
                .any(|other| !flags::aborts(other).any(|found| found.0 == profile))
        {
            limits.push(when, "Cargo sets -Cpanic=abort for all programs or for none".to_owned());
        }
    }
    let deps: Vec<_> = rust.deps.iter().map(|dep| (dep, extern_name(index, &dep.value))).collect();
    for (at, (dep, name)) in deps.iter().enumerate() {
        for (other, other_name) in deps[..at].iter().filter(|(other, _)| other.value != dep.value) {
            let is_ambiguous =
                (name.is_some() && name == other_name) || dep.value.target == other.value.target;
            if is_ambiguous && !platform_of(&dep.when).excludes(&platform_of(&other.when)) {
                let (first, second) = (&other.value.target, &dep.value.target);
                let reason = format!(
                    "Cargo cannot let a flag choose between {first} and {second} for one name"
                );
                limits.push(Condition::ALWAYS, reason);
            }
        }
    }
    if let CrateKind::DocTest { of } = &rust.kind {
        let library = index.get(of).filter(|library| {
            crate_of(library)
                .is_some_and(|rust| matches!(rust.kind, CrateKind::Library | CrateKind::ProcMacro))
        });
        let reason = match library {
            None => Some("Cargo runs the documentation of libraries only"),
            Some(library) if !target.by_default || !library.when.implies(&target.when) => {
                Some("Cargo runs a library's documentation whenever it tests the library")
            }
            Some(_) => None,
        };
        limits.extend(reason.map(|reason| (Condition::ALWAYS, reason.to_owned())));
    }
    limits
}
