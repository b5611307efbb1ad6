//! Records where the walk crosses from one package into another, so that a later run can tell how
//! far a change reaches.

use std::sync::Arc;

use unbazel_ir::{FastSet, Label, PackageId, Variant};
use unbazel_loading::Rule;

use super::node::{Analyzed, Dep};

/// Any rule reads more of the targets in these attributes.
const DEEP_ATTRS: [&str; 3] = ["dynamic_deps", "output_group", "toolchains"];

/// Whether a target may read any detail of its transitive dependencies.
pub(crate) fn inspects(rule: &Rule, variant: &Variant) -> bool {
    !variant.is_default()
        || !rule.class.native().is_some_and(|rule| rule.is_shallow)
        || DEEP_ATTRS.iter().any(|name| rule.given(name).is_some())
}

/// The dependencies between packages that the analyzer has met so far.
#[derive(Default)]
pub(crate) struct Crossings {
    pub used: FastSet<Label>,
    pub inspected: FastSet<PackageId>,
    /// The direct dependencies of the targets for which [`inspects`] is true.
    pub opened: Vec<Arc<Analyzed>>,
}

impl Crossings {
    pub fn extend(&mut self, other: Self) {
        self.used.extend(other.used);
        self.inspected.extend(other.inspected);
        self.opened.extend(other.opened);
    }

    pub fn note(&mut self, user: &Label, inspects: bool, label: &Label, dep: Option<&Dep>) {
        if label.package != user.package && label.repo().is_main() {
            if !self.used.contains(label) {
                self.used.insert(label.clone());
            }
            self.inspected.extend(inspects.then(|| label.package.clone()));
        }
        self.opened.extend(dep.and_then(Dep::owner).filter(|_| inspects).cloned());
    }
}
