//! Chooses between the prelude of a rule set and the source that the workspace declares for it.

use unbazel_dialect::Problem;
use unbazel_ir::{Code, Diagnostic, Repo};
use unbazel_loading::Loader;

use super::change;
use crate::catalog::{Change, PLAIN, Source};
use crate::fetched::Fetched;
use crate::{Result, external, source};

/// The accounts that publish the rule sets that have preludes.
const OWNERS: [&str; 6] =
    ["bazelbuild", "bazel-contrib", "jmillikin", "nicholasjng", "pybind", "cloudhan"];

/// How `source` differs from a release of the rule set `repo`.
pub(crate) fn change_of(loader: &Loader, repo: &Repo, source: &Source) -> Result<Option<Change>> {
    let catalog = &external(loader).catalog;
    match source {
        Source::Folder(_) => Ok(Some(Change::Forked)),
        _ if catalog.read().is_source_chosen(repo.name()) => Ok(Some(Change::Forked)),
        Source::Registry => Ok(catalog.read().override_change(repo.name())),
        _ => match source::definition(loader, repo, source) {
            Ok(definition) => change::of_rule(loader, repo, &definition, &OWNERS),
            Err(Problem::Gap(_)) => Ok(Some(Change::Unknown)),
            Err(error) => Err(error),
        },
    }
}

/// Gets the files of the rule set `repo`, for which the workspace declares `source`.
pub(crate) fn fetch(
    loader: &Loader,
    repo: &Repo,
    prelude: &'static str,
    source: Source,
) -> Result<Fetched> {
    let catalog = &external(loader).catalog;
    let is_accepted = super::is_accepted(loader, repo);
    let change = if is_accepted { None } else { change_of(loader, repo, &source)? };
    let Some(change) = change else { return Ok(Fetched::prelude(prelude)) };
    let mut cause = String::new();
    if catalog.read().prefers_source(prelude, change) {
        catalog.write().forks.insert(repo.clone());
        let gap = match source::fetch_from(loader, repo, source) {
            Err(Problem::Gap(gap)) => gap,
            fetched => {
                advise(loader, repo, prelude);
                return fetched;
            }
        };
        catalog.write().forks.remove(repo);
        // Nothing says that the archive is more than a copy of a release.
        if change == Change::UnknownAddress && source::is_unreachable(loader, repo) {
            return Ok(Fetched::prelude(prelude));
        }
        cause = format!(" ({})", gap.reason);
    }
    let reason = format!("{}, but unbazel's prelude is used{cause}", change.describe());
    loader.add_project_gap(super::gap(repo, reason));
    Ok(Fetched::prelude(prelude))
}

/// Warns that the prelude may convert more, since the gaps of the source do not show that.
fn advise(loader: &Loader, repo: &Repo, prelude: &str) {
    if !PLAIN.contains(&prelude) && loader.mappings().repository(prelude).is_none() {
        let message = format!("{repo} is converted from the source that the workspace names");
        let help = format!(
            "if that is an unchanged release, \"{repo}\" = \"substitute\" under [map] uses \
             unbazel's prelude, which converts more"
        );
        loader.warn(Diagnostic::warning(Code::Fork, message).with_help(help));
    }
}
