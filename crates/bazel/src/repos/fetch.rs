//! Gets a repository's files, from whichever source the catalog has for it.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};
use unbazel_ir::{Diagnostic, PackageId, RelPath, Repo, RepositorySource};

use super::catalog::Catalog;
use super::catalog::Source;
use super::context::{self, Task};
use super::rule::{Definition, locate};
use super::{Tree, cache, extension, module_graph, registry};
use crate::loading::Data;
use crate::mapping::RepositoryChoice;
use crate::{Problem, Workspace};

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

    fn prelude(name: &'static str) -> Self {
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
    if let Some(prelude) = repositories.catalog.read().prelude_of(repo) {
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
                let fetched =
                    once_at_a_time(workspace, repo, || fetch_from(workspace, repo, source));
                repositories.fetched.write().insert(repo.clone(), fetched.clone());
                fetched
            })
        })
    })
}

fn source(workspace: &Workspace, repo: &Repo) -> Option<Source> {
    let catalog = workspace.repositories.catalog.read();
    let overrides = &workspace.repositories.flags().repository_overrides;
    let overridden = overrides.iter().find(|(name, _)| is_named(&catalog, repo, name));
    overridden
        .map(|(_, folder)| Source::Folder(folder.clone()))
        .or_else(|| catalog.sources.get(repo).cloned())
}

fn is_named(catalog: &Catalog, repo: &Repo, name: &str) -> bool {
    let name = name.trim_start_matches('@');
    [repo.canonical(), repo.name()].contains(&name)
        || catalog.mapping(&Repo::MAIN).get(name) == Some(repo)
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

fn fetch_from(workspace: &Workspace, repo: &Repo, source: Source) -> Result<Fetched, Problem> {
    let fetched = match source {
        Source::Folder(folder) if workspace.files.list(&folder).is_none() => {
            let message = format!("the override of {repo} is not a folder: {folder}");
            return Err(Diagnostic::error("missing-repository", message).into());
        }
        Source::Folder(folder) => Fetched::local(&workspace.options.root, folder),
        Source::Rule(definition) => run(workspace, repo, &definition)?,
        Source::Call(call) => run(workspace, repo, &Definition::of_call(workspace, &call)?)?,
        Source::Extension(id, name) => {
            run(workspace, repo, &extension::definition(workspace, repo, &id, &name)?)?
        }
        Source::Registry => return fetch_from(workspace, repo, registry::source(workspace, repo)?),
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
    let fetched = context::run_rule(workspace, &task, definition);
    fetched.map_err(|problem| locate(problem, &definition.span, &format!("{repo} is defined here")))
}

/// Whether this lays a BUILD file over a crate from crates.io, which Cargo fetches by itself.
fn is_crate(definition: &Definition) -> bool {
    let given = |name: &str| definition.attrs.values.get(name).map_or(&[][..], Data::items);
    let mut urls = given("url").iter().chain(given("urls")).filter_map(Data::as_str);
    let hosts = ["https://static.crates.io/", "https://crates.io/api/v1/crates/"];
    !given("build_file").is_empty()
        && urls.any(|url| hosts.iter().any(|host| url.starts_with(host)))
}
