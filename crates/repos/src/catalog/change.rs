//! How a workspace can change a repository that a prelude or an installed library would replace.

use unbazel_ir::Repo;
use unbazel_options::RepositoryChoice;

use super::Catalog;
use crate::module_file::Override;

/// How what the workspace asks for differs from a release of the project itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    /// The source is unpatched, but its address may be that of a mirror or of a fork.
    UnknownAddress,
    Patched,
    Forked,
    /// The repository rule does something that cannot be followed without running it in full.
    Unknown,
}

impl Change {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Patched => "the workspace patches it",
            Self::Forked | Self::UnknownAddress => "the workspace asks for a copy of its own",
            Self::Unknown => "the workspace's rule for it may change it",
        }
    }
}

/// Analysis relies on what these preludes define, so no other source can replace them.
const FOUNDATIONS: [&str; 5] =
    ["bazel_features", "bazel_tools", "local_config_platform", "platforms", "rules_proto"];

/// These rule sets are plain Starlark, and convert as well as their preludes do. The others
/// download or probe for toolchains, so a patched one would leave little converted.
pub(crate) const PLAIN: [&str; 2] = ["bazel_skylib", "rules_license"];

impl Catalog {
    /// How an override changes a module. `None` also if only its repository rule can tell.
    pub(crate) fn override_change(&self, module: &str) -> Option<Change> {
        match self.overrides.get(module) {
            _ if self.overridden_by_flag.contains_key(module) => Some(Change::Forked),
            Some(Override::Folder(..)) => Some(Change::Forked),
            Some(Override::Registry(given)) if given.has_patches() => Some(Change::Patched),
            Some(Override::Registry(given)) if given.has_own_registry() => Some(Change::Forked),
            _ => self.is_source_chosen(module).then_some(Change::Forked),
        }
    }

    /// Whether `unbazel.toml` asks for the source of a rule set that converts without its prelude.
    pub(crate) fn is_source_chosen(&self, module: &str) -> bool {
        PLAIN.contains(&module) && self.choices.repository(module) == Some(RepositoryChoice::Source)
    }

    /// Whether `archive_override` or `git_override` gives the source of `repo`.
    pub fn is_overridden_by_rule(&self, repo: &Repo) -> bool {
        let mut modules = self.modules.iter().filter(|(_, module)| module.repo == *repo);
        modules.any(|(name, _)| matches!(self.overrides.get(name), Some(Override::Call(_))))
    }

    /// Whether a module is declared without any override that names another source.
    pub fn comes_from_registry(&self, module: &str) -> bool {
        !self.overridden_by_flag.contains_key(module)
            && matches!(self.overrides.get(module), None | Some(Override::Registry(_)))
    }

    /// Whether the source of a rule set that has this `change` is to be tried before its prelude.
    pub(crate) fn prefers_source(&self, prelude: &str, change: Change) -> bool {
        match (self.choices.repository(prelude), change) {
            _ if FOUNDATIONS.contains(&prelude) => false,
            (Some(RepositoryChoice::Substitute | RepositoryChoice::Supplement), _) => false,
            (Some(_), _) => true,
            (None, Change::Forked | Change::UnknownAddress) => true,
            (None, Change::Patched | Change::Unknown) => PLAIN.contains(&prelude),
        }
    }
}
