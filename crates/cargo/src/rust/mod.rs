//! Rust targets, as ordinary packages.

mod flags;
mod hosting;
mod layout;
mod limits;
mod native;
mod optional;
mod package;
mod script;

use unbazel_ir::{CargoDependency, CrateDep, Kind, RustCrate, Target};

use crate::reach::Index;

pub use layout::{Crates, source_path};
pub use limits::Limits;
pub use native::Native;
pub use optional::Optional;
pub use package::emit;
pub use script::artifact;

pub fn crate_of(target: &Target) -> Option<&RustCrate> {
    match &target.kind {
        Kind::Rust(rust) => Some(rust),
        _ => None,
    }
}

/// The key in a manifest and the source of a dependency that comes from outside the build.
fn published<'a>(index: &Index<'a>, dep: &'a CrateDep) -> Option<(&'a str, &'a CargoDependency)> {
    let Kind::External(external) = &index.get(&dep.target)?.kind else { return None };
    let cargo = external.cargo.as_ref()?;
    Some((dep.alias.as_ref().unwrap_or(&cargo.package), cargo))
}

/// The name under which a crate's code knows a dependency.
fn extern_name(index: &Index, dep: &CrateDep) -> Option<String> {
    match crate_of(index.get(&dep.target)?) {
        Some(rust) => Some(dep.alias.as_ref().unwrap_or(&rust.name).clone()),
        None => Some(published(index, dep)?.0.replace('-', "_")),
    }
}
