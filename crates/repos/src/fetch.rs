//! Gets a repository's files once: from a prelude, or from the source that the catalog has for it.

use unbazel_dialect::Problem;
use unbazel_ir::{Code, Repo};
use unbazel_loading::Loader;
use unbazel_options::Reachability;

use crate::fetched::Fetched;
use crate::source::{fetch_from, source};
use crate::{cache, external, pins};

pub(crate) fn fetch(loader: &Loader, repo: &Repo) -> Result<Fetched, Problem> {
    let (repositories, root) = (external(loader), &loader.options.root);
    if repo.is_main() {
        return Ok(Fetched::local(root, root.clone()));
    }
    let rule_set = repositories.catalog.read().rule_set(repo);
    if let Some(prelude) = rule_set.filter(|_| source(loader, repo).is_none()) {
        repositories.pins.preludes.lock().insert(prelude);
        return Ok(Fetched::prelude(prelude));
    }
    let known = || repositories.fetched.read().get(repo).cloned();
    let fetch_now = || {
        // This error is not cached, since WORKSPACE may yet declare the repository.
        let source = source(loader, repo);
        let source = source.ok_or_else(|| repositories.catalog.read().undeclared(repo))?;
        let fetched = cache::detect_cycle(loader, repo, || match rule_set {
            Some(prelude) => pins::rule_sets::fetch(loader, repo, prelude, source),
            None => fetch_from(loader, repo, source),
        });
        let fetched = fetched.map_err(|problem| repositories.redaction.problem(problem));
        if let Err(Problem::Error(error)) = &fetched
            && (error.code == Code::Io || is_lost(loader, repo))
        {
            loader.files.fail(error.clone());
        }
        repositories.fetched.write().insert(repo.clone(), fetched.clone());
        fetched
    };
    // Another thread may have fetched the repository while this one waited for the lock.
    known().unwrap_or_else(|| loader.exclusively(|| known().unwrap_or_else(fetch_now)))
}

/// Whether the download of `repo` worked in the last conversion, and has not in this run. Going on
/// would drop the record of it, and a later run might then use the installed library.
fn is_lost(loader: &Loader, repo: &Repo) -> bool {
    let is_downloaded = |it: Option<&Reachability>| it == Some(&Reachability::Downloaded);
    is_downloaded(loader.options.downloads.get(repo.name()))
        && !is_downloaded(external(loader).downloads.lock().get(repo.name()))
}
