//! Chooses between the prelude of a rule set and the source that the workspace declares for it.

use unbazel_ir::{Diagnostic, Repo};

use super::change::{self, Change};
use crate::mapping::RepositoryChoice;
use crate::repos::catalog::{Catalog, Source};
use crate::repos::fetch::{self, Fetched};
use crate::{Problem, Workspace};

/// The accounts that publish the rule sets that have preludes.
const OWNERS: [&str; 6] =
    ["bazelbuild", "bazel-contrib", "jmillikin", "nicholasjng", "pybind", "cloudhan"];

/// Analysis relies on what these preludes define, so no other source can take their place.
const FOUNDATIONS: [&str; 5] =
    ["bazel_features", "bazel_tools", "local_config_platform", "platforms", "rules_proto"];

/// The releases of these are plain Starlark, and convert as well as their preludes do. Those of the
/// other rule sets download or probe for toolchains, so a patched one would leave little converted.
const PLAIN: [&str; 2] = ["bazel_skylib", "rules_license"];

impl Catalog {
    /// Whether the source of a rule set that has this `change` is to be tried before its prelude.
    pub(in crate::repos) fn prefers_source(&self, prelude: &str, change: Change) -> bool {
        match (self.choices.repository(prelude), change) {
            _ if FOUNDATIONS.contains(&prelude) => false,
            (Some(choice), _) => choice != RepositoryChoice::Substitute,
            (None, Change::Forked | Change::UnknownAddress) => true,
            (None, Change::Patched | Change::Unknown) => PLAIN.contains(&prelude),
        }
    }
}

/// What `source` does to the rule set `repo`.
pub(super) fn change_of(
    workspace: &Workspace,
    repo: &Repo,
    source: &Source,
) -> Result<Option<Change>, Problem> {
    let catalog = &workspace.repositories.catalog;
    match source {
        Source::Folder(_) => Ok(Some(Change::Forked)),
        Source::Registry => Ok(catalog.read().override_change(repo.name())),
        _ => match fetch::definition(workspace, repo, source) {
            Ok(definition) => change::of_rule(workspace, repo, &definition, &OWNERS),
            Err(Problem::Gap(_)) => Ok(Some(Change::Unknown)),
            Err(error) => Err(error),
        },
    }
}

/// Gets the files of the rule set `repo`, for which the workspace declares `source`.
pub(in crate::repos) fn fetch(
    workspace: &Workspace,
    repo: &Repo,
    prelude: &'static str,
    source: Source,
) -> Result<Fetched, Problem> {
    let catalog = &workspace.repositories.catalog;
    let is_accepted = super::is_accepted(workspace, repo);
    let change = if is_accepted { None } else { change_of(workspace, repo, &source)? };
    let Some(change) = change else { return Ok(Fetched::prelude(prelude)) };
    let mut cause = String::new();
    if catalog.read().prefers_source(prelude, change) {
        catalog.write().forks.insert(repo.clone());
        let gap = match fetch::fetch_from(workspace, repo, source) {
            Err(Problem::Gap(gap)) => gap,
            fetched => {
                advise(workspace, repo, prelude);
                return fetched;
            }
        };
        catalog.write().forks.remove(repo);
        // Nothing says that the archive is more than a copy of a release.
        if change == Change::UnknownAddress && super::is_unreachable(workspace, repo) {
            return Ok(Fetched::prelude(prelude));
        }
        cause = format!(" ({})", gap.reason);
    }
    let reason = format!("{}, but unbazel's prelude is used{cause}", change.describe());
    workspace.add_project_gap(super::gap(repo, reason));
    Ok(Fetched::prelude(prelude))
}

/// The gaps of a rule set's source do not say that its prelude would have none, so a warning does.
fn advise(workspace: &Workspace, repo: &Repo, prelude: &str) {
    if !PLAIN.contains(&prelude) && workspace.mappings().repository(prelude).is_none() {
        let message = format!("{repo} is converted from the source that the workspace names");
        let help = format!(
            "if that is an unchanged release, \"{repo}\" = \"substitute\" under [map] uses \
             unbazel's prelude, which converts more"
        );
        workspace.warn(Diagnostic::warning("fork", message).with_help(help));
    }
}
