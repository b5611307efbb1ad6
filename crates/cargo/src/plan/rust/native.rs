//! The C and C++ libraries that are linked with a crate.

use std::cmp::Reverse;
use std::collections::HashMap;

use unbazel_ir::graph::pre_order;
use unbazel_ir::{Condition, CrateKind, List, RustCrate, Target, TargetId};

use super::crate_of;

/// The crates that link such a library, directly or through other crates.
#[derive(Default)]
pub struct Native<'a>(HashMap<&'a TargetId, Entry<'a>>);

struct Entry<'a> {
    /// A crate's position is after those of its dependencies.
    position: usize,
    rust: &'a RustCrate,
}

impl<'a> Native<'a> {
    /// `order` has each target after its dependencies.
    pub fn new(order: &[&'a Target]) -> Self {
        let mut native = Self::default();
        for (position, target) in order.iter().enumerate() {
            let Some(rust) = crate_of(target) else { continue };
            if !rust.native_deps.is_empty() || native.below(rust).next().is_some() {
                native.0.insert(&target.id, Entry { position, rust });
            }
        }
        native
    }

    pub fn is_linked_with(&self, target: &Target) -> bool {
        self.0.contains_key(&target.id)
    }

    /// The libraries of the crate and of all the crates that are linked with it. Only programs need
    /// this, and storing it for each crate of a long chain would take quadratic space.
    pub fn closure(&self, target: &'a Target) -> List<&'a TargetId> {
        let root = Some(&target.id).filter(|_| self.is_linked_with(target));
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
