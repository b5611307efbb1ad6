//! unbazel's side of the comparison, before a configuration is chosen.

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8Path;
use unbazel_bazel::Workspace;
use unbazel_ir::{Label, Outcome, Project, RelPath, Status};

use crate::graph::Rule;
use crate::toolchain::Features;

/// A converted workspace.
pub struct Conversion<'a> {
    /// The absolute path of the workspace.
    pub root: &'a Utf8Path,
    pub workspace: &'a Workspace,
    pub project: &'a Project,
    /// The target patterns that were converted. An empty list means `//...`.
    pub patterns: &'a [String],
    /// What became of each target in the converted build.
    pub outcomes: BTreeMap<&'a Label, &'a Outcome>,
    /// Puts into words why a target was not converted in full, as the other commands do.
    pub reason: fn(&Status) -> Option<String>,
    /// The files and folders that unbazel wrote. Bazel's globs match them, and unbazel's do not.
    pub own_files: BTreeSet<RelPath>,
}

impl Conversion<'_> {
    pub(crate) fn status(&self, label: &Label) -> Option<&Status> {
        self.outcomes.get(label).map(|outcome| &outcome.status)
    }

    pub(crate) fn is_mapped(&self, label: &Label) -> bool {
        matches!(self.status(label), Some(Status::Mapped(_)))
    }

    /// Whether the converted build uses something else in place of Bazel's target: a mapped library,
    /// or unbazel's own version of a rule set.
    pub(crate) fn is_replaced(&self, label: &Label) -> bool {
        self.is_mapped(label) || self.workspace.is_built_in(label.repo())
    }

    /// The toolchain features of a converted target: those of its package, then its own.
    pub(crate) fn features(&self, label: &Label, rule: &Rule) -> Features {
        if !matches!(self.status(label), Some(Status::Converted { .. })) {
            return Features::new();
        }
        let own = rule.texts("features");
        let bare = |feature: &String| feature.trim_start_matches('-').to_owned();
        let package = self.workspace.package(&label.package);
        let inherited = package.iter().flat_map(|package| &package.features);
        let kept = inherited.filter(|feature| own.iter().all(|other| bare(other) != bare(feature)));
        kept.chain(own).cloned().collect()
    }
}
