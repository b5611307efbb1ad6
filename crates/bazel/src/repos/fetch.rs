//! Gets a repository's files, from whichever source the catalog has for it.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};
use unbazel_ir::{Diagnostic, PackageId, RelPath, Repo, RepositorySource, Subject};

use super::catalog::Catalog;
use super::catalog::Source;
use super::context::{self, Task};
use super::recipe::{OUT_OF_REACH, Reach};
use super::rule::{Definition, locate};
use super::{Tree, cache, extension, module_graph, pins, registry};
use crate::loading::Data;
use crate::mapping::RepositoryChoice;
use crate::{Problem, Workspace, preludes};

#[derive(Clone)]
pub(super) struct Fetched {
    pub tree: Tree,
    pub source: RepositorySource,
    /// The files of the tree that the source lacks, or has in another form.
    pub left_out: BTreeSet<RelPath>,
}

impl Fetched {
    /// A folder that is used as it is.
    pub fn local(root: &Utf8Path, folder: Utf8PathBuf) -> Self {
        Self {
            source: RepositorySource::Local(way(root, &folder)),
            tree: Tree::Folder(folder),
            left_out: BTreeSet::new(),
        }
    }

    pub fn prelude(name: &'static str) -> Self {
        Self {
            tree: Tree::Prelude(name),
            source: RepositorySource::Absent,
            left_out: BTreeSet::new(),
        }
    }
}

/// The relative path from one absolute folder to another.
pub(super) fn way(root: &Utf8Path, folder: &Utf8Path) -> String {
    let shared = root.components().zip(folder.components()).take_while(|(a, b)| a == b).count();
    let up = root.components().skip(shared).map(|_| "..");
    let way: Vec<&str> = up.chain(folder.iter().skip(shared)).collect();
    if way.is_empty() { ".".to_owned() } else { way.join("/") }
}

pub(super) fn fetch(workspace: &Workspace, repo: &Repo) -> Result<Fetched, Problem> {
    let (repositories, root) = (&workspace.repositories, &workspace.options.root);
    if repo.is_main() {
        return Ok(Fetched::local(root, root.clone()));
    }
    let rule_set = repositories.catalog.read().rule_set(repo);
    if let Some(prelude) = rule_set.filter(|_| source(workspace, repo).is_none()) {
        repositories.pins.preludes.lock().insert(prelude);
        return Ok(Fetched::prelude(prelude));
    }
    let known = || repositories.fetched.read().get(repo).cloned();
    known().unwrap_or_else(|| {
        workspace.exclusively(|| {
            known().unwrap_or_else(|| {
                // This answer is not kept, since WORKSPACE may yet declare the repository.
                let Some(source) = source(workspace, repo) else {
                    return Err(repositories.catalog.read().undeclared(repo));
                };
                let fetched = once_at_a_time(workspace, repo, || match rule_set {
                    Some(prelude) => pins::rule_sets::fetch(workspace, repo, prelude, source),
                    None => fetch_from(workspace, repo, source),
                });
                let fetched = fetched.map_err(|problem| workspace.redacted(problem));
                if let Err(Problem::Error(error)) = &fetched
                    && (error.code == "io" || is_lost(workspace, repo))
                {
                    workspace.files.fail(error.clone());
                }
                repositories.fetched.write().insert(repo.clone(), fetched.clone());
                fetched
            })
        })
    })
}

/// Whether the download of `repo` worked in the last conversion, and has not in this run. To go on
/// would forget the record, and a later run might then take the installed library.
fn is_lost(workspace: &Workspace, repo: &Repo) -> bool {
    let is_downloaded = |way: Option<&String>| way.is_some_and(|it| it == Reach::Downloaded.name());
    is_downloaded(workspace.options.repository_ways.get(repo.name()))
        && !is_downloaded(workspace.repositories.ways.lock().get(repo.name()))
}

pub(super) fn source(workspace: &Workspace, repo: &Repo) -> Option<Source> {
    let catalog = workspace.repositories.catalog.read();
    let overrides = &workspace.repositories.flags().repository_overrides;
    let overridden = overrides.iter().find(|(name, _)| is_named(&catalog, repo, name));
    let under_older_name = || {
        let mut names = preludes::older_names(catalog.rule_set(repo)?);
        names.find_map(|name| {
            catalog.sources.get(&catalog.prelude(name).and(Some(Repo::named(name)))?)
        })
    };
    overridden
        .map(|(_, folder)| Source::Folder(folder.clone()))
        .or_else(|| catalog.sources.get(repo).or_else(under_older_name).cloned())
}

fn is_named(catalog: &Catalog, repo: &Repo, name: &str) -> bool {
    let name = name.trim_start_matches('@');
    [repo.canonical(), repo.name()].contains(&name)
        || catalog.mapping(&Repo::MAIN).get(name) == Some(repo)
        || catalog.prelude(name.trim_end_matches(['+', '~'])).as_ref() == Some(repo)
}

impl Workspace {
    /// Whether a repository that has been declared or read so far goes by this name.
    pub fn knows_repository(&self, name: &str) -> bool {
        let catalog = self.repositories.catalog.read();
        let fetched = self.repositories.fetched.read();
        catalog.mapping(&Repo::MAIN).contains_key(name.trim_start_matches('@'))
            || catalog.sources.keys().chain(fetched.keys()).any(|it| is_named(&catalog, it, name))
    }
}

/// Runs `work`, which uses the cache, unless that is already under way for `repo`.
pub(super) fn guarded<T>(
    workspace: &Workspace,
    repo: &Repo,
    work: impl FnOnce() -> Result<T, Problem>,
) -> Result<T, Problem> {
    cache::lock(workspace, repo)?;
    once_at_a_time(workspace, repo, work)
}

fn once_at_a_time<T>(
    workspace: &Workspace,
    repo: &Repo,
    work: impl FnOnce() -> Result<T, Problem>,
) -> Result<T, Problem> {
    let running = &workspace.repositories.running;
    let ring: Vec<String> =
        running.lock().iter().skip_while(|other| *other != repo).map(Repo::to_string).collect();
    if !ring.is_empty() {
        let message = format!(
            "these repositories need each other to be fetched: {} -> {repo}",
            ring.join(" -> ")
        );
        return Err(Diagnostic::error("repository-cycle", message).into());
    }
    running.lock().push(repo.clone());
    let result = work();
    running.lock().pop();
    result
}

/// The call of a repository rule that `source` comes to.
pub(super) fn definition(
    workspace: &Workspace,
    repo: &Repo,
    source: &Source,
) -> Result<Definition, Problem> {
    match source {
        Source::Rule(definition) => Ok(Definition::clone(definition)),
        Source::Call(call) => Definition::of_call(workspace, call),
        Source::Extension(id, name) => extension::definition(workspace, repo, id, name),
        Source::Folder(_) | Source::Registry => {
            Err(Problem::gap(Subject::Repository(repo.clone()), "no rule declares it"))
        }
    }
}

pub(super) fn fetch_from(
    workspace: &Workspace,
    repo: &Repo,
    source: Source,
) -> Result<Fetched, Problem> {
    let fetched = match source {
        Source::Folder(folder) if workspace.files.list(&folder).is_none() => {
            let message = format!("the override of {repo} is not a folder: {folder}");
            return Err(Diagnostic::error("missing-repository", message).into());
        }
        Source::Folder(folder) => Fetched::local(&workspace.options.root, folder),
        Source::Registry => return fetch_from(workspace, repo, registry::source(workspace, repo)?),
        source => run(workspace, repo, &definition(workspace, repo, &source)?)?,
    };
    if let Tree::Folder(folder) | Tree::Overlay(folder) = &fetched.tree {
        module_graph::read_fetched(workspace, repo, folder)?;
    }
    Ok(fetched)
}

fn run(workspace: &Workspace, repo: &Repo, definition: &Definition) -> Result<Fetched, Problem> {
    if let Some(gap) = &definition.attrs.gap {
        return Err(gap.clone().into());
    }
    cache::lock(workspace, repo)?;
    let chosen = workspace.options.mappings.repository(repo.name());
    let task = Task {
        repo,
        function: definition.rule.function.as_ref().map_err(Clone::clone)?,
        package: PackageId::default(),
        choice: chosen.or_else(|| is_crate(definition).then_some(RepositoryChoice::Overlay)),
    };
    let unreachable = Some(Reach::Unreachable.name());
    let way = || workspace.repositories.ways.lock().get(repo.name()).cloned();
    let fetched = match context::run_rule(workspace, &task, definition) {
        // The rule has given up after a download with `allow_fail`, which Bazel may well have had.
        Err(Problem::Error(error)) if error.code == "fail" && way().as_deref() == unreachable => {
            Err(Problem::gap(Subject::Repository(repo.clone()), OUT_OF_REACH))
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
