//! What is left out of a build when a package or a program that it searches for is missing.

use unbazel_ir::{FastSet, Kind, Target, TargetId};

use crate::external;
use crate::installed::is_published;
use crate::names::Names;
use crate::plan::Plan;

/// The targets that need a package which may be missing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Users {
    None,
    /// They are all programs that link it themselves, and that nothing needs or installs. Linking sees to them.
    Direct,
    /// It takes a search of all targets to find them.
    Indirect,
}

impl Users {
    pub fn new(plan: &Plan, names: &Names) -> Self {
        let all = &plan.targets.all;
        let may_be_missing = |target: &&&Target| external::lack(names, target).is_some();
        let users_of = |used: FastSet<&TargetId>| {
            let uses = |it: &&&Target| it.dependencies().iter().any(|id| used.contains(id));
            Vec::from_iter(all.iter().filter(|_| !used.is_empty()).filter(uses).copied())
        };
        let is_plain = |it: &&Target| {
            matches!(it.kind, Kind::CcBinary(_)) && it.actions.is_empty() && !is_published(it)
        };
        let optional = Vec::from_iter(all.iter().filter(may_be_missing));
        // A mapped label of the main repository is itself a target that links the library, and a program has one too.
        let is_wrapper =
            |it: &&&Target| it.id.label.repo().is_main() || external::program(it).is_some();
        let has_wrappers = optional.iter().any(is_wrapper);
        let users = users_of(optional.iter().map(|it| &it.id).collect());
        if optional.is_empty() {
            Self::None
        } else if !has_wrappers
            && users.iter().all(is_plain)
            && users_of(users.iter().map(|it| &it.id).collect()).is_empty()
        {
            Self::Direct
        } else {
            Self::Indirect
        }
    }
}
