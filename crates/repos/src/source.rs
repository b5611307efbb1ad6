//! Finds the source that a repository is declared with, and gets its files from there.

use unbazel_dialect::Problem;
use unbazel_ir::{Code, Diagnostic, PackageId, Repo};
use unbazel_loading::{Data, Loader, Tree, preludes, supplemented};
use unbazel_options::{Reachability, RepositoryChoice};

use crate::catalog::{Catalog, Source};
use crate::context::{self, Task};
use crate::fetched::Fetched;
use crate::recipe::OUT_OF_REACH;
use crate::rule::{Definition, locate};
use crate::{Result, cache, extension, external, module_graph, registry, repository_gap};

pub(crate) fn source(loader: &Loader, repo: &Repo) -> Option<Source> {
    if let Some(rule_set) = supplemented(repo) {
        return source(loader, &Repo::named(rule_set)).or(Some(Source::Registry));
    }
    let catalog = external(loader).catalog.read();
    let overrides = &external(loader).flags.repository_overrides;
    let overridden = overrides.iter().find(|(name, _)| is_named(&catalog, repo, name));
    let under_older_name = || {
        let mut names = preludes::older_names(catalog.rule_set(repo)?);
        names.find_map(|name| catalog.prelude(name).and(catalog.sources.get(&Repo::named(name))))
    };
    let overridden = overridden.map(|(_, folder)| Source::Folder(folder.clone()));
    overridden.or_else(|| catalog.sources.get(repo).or_else(under_older_name).cloned())
}

pub(crate) fn is_named(catalog: &Catalog, repo: &Repo, name: &str) -> bool {
    let name = name.trim_start_matches('@');
    [repo.canonical(), repo.name()].contains(&name)
        || catalog.mapping(&Repo::MAIN).get(name) == Some(repo)
        || catalog.prelude(name.trim_end_matches(['+', '~'])).as_ref() == Some(repo)
}

/// The call of a repository rule that `source` resolves to.
pub(crate) fn definition(loader: &Loader, repo: &Repo, source: &Source) -> Result<Definition> {
    match source {
        Source::Rule(definition) => Ok(Definition::clone(definition)),
        Source::Call(call) => Definition::of_call(loader, call),
        Source::Extension(id, name) => extension::definition(loader, repo, id, name),
        Source::Folder(_) | Source::Registry => Err(repository_gap(repo, "no rule declares it")),
    }
}

pub(crate) fn fetch_from(loader: &Loader, repo: &Repo, source: Source) -> Result<Fetched> {
    let fetched = match source {
        Source::Folder(folder) if loader.files.list(&folder).is_none() => {
            let message = format!("the override of {repo} is not a folder: {folder}");
            return Err(Diagnostic::error(Code::MissingRepository, message).into());
        }
        Source::Folder(folder) => Fetched::local(&loader.options.root, folder),
        Source::Registry => return fetch_from(loader, repo, registry::source(loader, repo)?),
        source => run(loader, repo, &definition(loader, repo, &source)?)?,
    };
    if let Tree::Folder(folder) | Tree::Overlay(folder) = &fetched.tree {
        module_graph::read_fetched(loader, repo, folder)?;
    }
    Ok(fetched)
}

fn run(loader: &Loader, repo: &Repo, definition: &Definition) -> Result<Fetched> {
    if let Some(gap) = &definition.attrs.gap {
        return Err(gap.clone().into());
    }
    cache::lock(loader, repo)?;
    let chosen = loader.options.mappings.repository(repo.name());
    let choice = chosen.or_else(|| is_crate(definition).then_some(RepositoryChoice::Overlay));
    let function = definition.rule.function.as_ref().map_err(Clone::clone)?;
    let task = Task { loader, repo, function, package: PackageId::default(), choice };
    let fetched = match context::run_rule(&task, definition) {
        // The rule failed after a download with `allow_fail`, which may well work under Bazel.
        Err(Problem::Error(error)) if error.code == Code::Fail && is_unreachable(loader, repo) => {
            Err(repository_gap(repo, OUT_OF_REACH))
        }
        fetched => fetched,
    };
    fetched.map_err(|problem| locate(problem, &definition.span, &format!("{repo} is defined here")))
}

/// Whether this lays a BUILD file over a crate from crates.io, which Cargo fetches by itself.
/// Patches may change its BUILD file, so a crate that has any is downloaded.
fn is_crate(definition: &Definition) -> bool {
    let given = |name: &str| definition.attrs.values.get(name).map_or(&[][..], Data::items);
    let mut urls = given("url").iter().chain(given("urls")).filter_map(Data::as_str);
    let hosts = ["https://static.crates.io/", "https://crates.io/api/v1/crates/"];
    !given("build_file").is_empty()
        && given("patches").is_empty()
        && urls.any(|url| hosts.iter().any(|host| url.starts_with(host)))
}

/// Whether a download of `repo` has been out of reach in this run.
pub(crate) fn is_unreachable(loader: &Loader, repo: &Repo) -> bool {
    external(loader).downloads.lock().get(repo.name()) == Some(&Reachability::Unreachable)
}
