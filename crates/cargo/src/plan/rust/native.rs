//! The C and C++ libraries that are linked with a crate.

use std::cmp::Reverse;
use std::collections::HashMap;

use unbazel_ir::graph::pre_order;
use unbazel_ir::{Condition, CrateKind, List, RustCrate, Target, TargetId};

use super::crate_of;

/// The crates that have such a library at or below them, each with its place among the targets.
#[derive(Default)]
pub struct Native<'a>(HashMap<&'a TargetId, (usize, &'a RustCrate)>);

impl<'a> Native<'a> {
    /// `order` has each target after its dependencies.
    pub fn new(order: &[&'a Target]) -> Self {
        let mut native = Self::default();
        for (place, target) in order.iter().enumerate() {
            let Some(rust) = crate_of(target) else { continue };
            if !rust.native_deps.is_empty() || native.below(rust).next().is_some() {
                native.0.insert(&target.id, (place, rust));
            }
        }
        native
    }

    pub fn is_linked_with(&self, target: &Target) -> bool {
        self.0.contains_key(&target.id)
    }

    /// Those of the crate and of all the crates that are linked with it. It is worked out on
    /// demand, as only programs need it, and along a chain the lists add up to a square.
    pub fn closure(&self, target: &'a Target) -> List<&'a TargetId> {
        let root = Some(&target.id).filter(|_| self.is_linked_with(target));
        let crates = pre_order(root, |id| self.below(self.0[id].1).map(|(_, other)| other));
        let mut users_first = crates.clone();
        users_first.sort_by_key(|id| Reverse(self.0[id].0));
        let mut linked = HashMap::from([(&target.id, Condition::ALWAYS)]);
        for id in users_first {
            let when = linked.entry(id).or_insert_with(Condition::never);
            *when = when.simplified();
            let when = when.clone();
            for (edge, other) in self.below(self.0[id].1) {
                let known = linked.entry(other).or_insert_with(Condition::never);
                *known = known.or(&when.and(edge));
            }
        }
        let mut libraries = List::new();
        for id in crates {
            let own = self.0[id].1.native_deps.iter().map(|dep| (dep.when.clone(), &dep.value));
            libraries.extend_when(&linked[id], &own.collect());
        }
        libraries.merged()
    }

    fn below(&self, rust: &'a RustCrate) -> impl Iterator<Item = (&'a Condition, &'a TargetId)> {
        let deps = rust.deps.iter().map(|dep| (&dep.when, &dep.value.target));
        deps.filter(|(_, id)| self.0.get(id).is_some_and(|(_, it)| it.kind != CrateKind::ProcMacro))
    }
}
