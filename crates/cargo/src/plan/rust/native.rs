//! The C and C++ libraries that are linked with a crate.

use std::cmp::Reverse;
use std::collections::HashMap;

use unbazel_ir::graph::pre_order;
use unbazel_ir::{
    Condition, CrateKind, FastSet, Kind, Linkage, List, Project, RustCrate, Target, TargetId,
};
use unbazel_plan::edges::cc_libraries;

use super::crate_of;

/// The crates that link such a library, directly or through other crates.
#[derive(Default)]
pub struct Native<'a>(HashMap<&'a TargetId, Entry<'a>>);

struct Entry<'a> {
    /// A crate's position is after those of its dependencies.
    position: usize,
    rust: &'a RustCrate,
    /// Whether rustc itself passes all its libraries on to the crate that is linked.
    is_passed_on: bool,
}

/// Whether rustc itself links the crate, rather than leaving that to a dependent.
pub fn is_linked(rust: &RustCrate) -> bool {
    !matches!(rust.kind, CrateKind::Library | CrateKind::StaticLibrary)
}

/// Whether `-l` options say all there is to say about linking the library, its dependencies aside.
fn is_plain(target: &Target) -> bool {
    let Kind::CcLibrary(library) = &target.kind else { return false };
    let is_name =
        |text: &str| text.len() > 2 && text.starts_with("-l") && !text.contains([':', '/']);
    library.alwayslink.is_never()
        && library
            .cc
            .prebuilt
            .values()
            .all(|it| matches!(it.linkage, Linkage::Object | Linkage::Static))
        && library.cc.linkopts.values().all(|word| word.as_text().is_some_and(is_name))
}

impl<'a> Native<'a> {
    /// `order` has each target after its dependencies.
    pub fn new(project: &Project, order: &[&'a Target]) -> Self {
        let (mut native, mut plain) = (Self::default(), FastSet::default());
        for (position, target) in order.iter().enumerate() {
            if is_plain(target) && cc_libraries(target).all(|id| plain.contains(id)) {
                plain.insert(&target.id);
            }
            let Some(rust) = crate_of(target) else { continue };
            if !rust.native_deps.is_empty() || native.below(rust).next().is_some() {
                let is_passed_on = project.baseline.linkopts.is_empty()
                    && rust.native_deps.values().all(|id| plain.contains(id))
                    && native.below(rust).all(|(_, id)| native.0[id].is_passed_on);
                native.0.insert(&target.id, Entry { position, rust, is_passed_on });
            }
        }
        native
    }

    /// Whether the crate needs a build script of its own to name libraries.
    pub fn needs_script(&self, target: &Target) -> bool {
        self.0.get(&target.id).is_some_and(|Entry { rust, is_passed_on, .. }| {
            !rust.native_deps.is_empty() || (is_linked(rust) && !is_passed_on)
        })
    }

    /// The libraries of the crate and of all the crates that are linked with it. Only programs need
    /// this, and storing it for each crate of a long chain would take quadratic space.
    pub fn closure(&self, target: &'a Target) -> List<&'a TargetId> {
        let root = Some(&target.id).filter(|id| self.0.contains_key(id));
        let crates = pre_order(root, |id| self.below(self.0[id].rust).map(|(_, other)| other));
        let mut users_first = crates.clone();
        users_first.sort_by_key(|id| Reverse(self.0[id].position));
        let mut linked = HashMap::from([(&target.id, Condition::ALWAYS)]);
        for id in users_first {
            let when = linked.entry(id).or_insert_with(Condition::never);
            *when = when.simplified();
            let when = when.clone();
            for (edge, other) in self.below(self.0[id].rust) {
                let known = linked.entry(other).or_insert_with(Condition::never);
                *known = known.or(&when.and(edge));
            }
        }
        let mut libraries = List::new();
        for id in crates {
            let own = self.0[id].rust.native_deps.iter().map(|dep| (dep.when.clone(), &dep.value));
            libraries.extend_when(&linked[id], &own.collect());
        }
        libraries.merged()
    }

    fn below(&self, rust: &'a RustCrate) -> impl Iterator<Item = (&'a Condition, &'a TargetId)> {
        let deps = rust.deps.iter().map(|dep| (&dep.when, &dep.value.target));
        deps.filter(|(_, id)| self.0.get(id).is_some_and(|it| it.rust.kind != CrateKind::ProcMacro))
    }
}
