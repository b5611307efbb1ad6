//! The folders of the cache that hold downloads and repositories, and the lock on them.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use unbazel_dialect::Problem;
use unbazel_fetch::CacheLock;
use unbazel_ir::{Code, Diagnostic, Repo};
use unbazel_loading::Loader;
use unbazel_options::Progress;

use crate::external;

pub(crate) fn downloads(cache: &Utf8Path) -> Utf8PathBuf {
    cache.join("downloads")
}

/// The parent of the working folders of repository rules, or of module extensions.
pub(crate) fn runs(cache: &Utf8Path, is_extension: bool) -> Utf8PathBuf {
    // Bazel's `//...` would find the BUILD files in here, but no package has `...` in its name.
    // Windows allows no such folder.
    let hidden = cache.join(if cfg!(windows) { "fetched" } else { "..." });
    hidden.join(if is_extension { "extensions" } else { "repositories" })
}

/// Waits until no other process uses the cache.
pub(crate) fn lock(loader: &Loader, repo: &Repo) -> Result<(), Diagnostic> {
    let (held, options) = (&external(loader).cache_lock, &loader.options);
    if held.get().is_none() {
        let cache = &options.cache;
        for folder in [downloads(cache), runs(cache, false), runs(cache, true)] {
            refuse_links(&options.root, &folder)?;
        }
        let waiting = format!("{repo}, once another run of unbazel has finished");
        let lock = CacheLock::acquire(cache, || options.report(Progress::Fetching(waiting)));
        let lock = lock.map_err(|error| Diagnostic::error(Code::Io, error.to_string()))?;
        held.get_or_init(|| lock);
    }
    Ok(())
}

/// Fails if there is a symbolic link between the workspace's `root` and a folder that unbazel
/// writes in by default. A checkout can contain such a link, and it could lead anywhere.
pub fn refuse_links(root: &Utf8Path, folder: &Utf8Path) -> Result<(), Diagnostic> {
    let ancestors = folder.strip_prefix(root).into_iter().flat_map(Utf8Path::ancestors);
    let links = ancestors.filter(|above| *above != "" && root.join(above).is_symlink());
    let Some(link) = links.last() else { return Ok(()) };
    let message = format!("cannot write in {link}: it is a symbolic link");
    Err(Diagnostic::error(Code::ForeignFile, message).with_help("remove the link".to_owned()))
}

/// Runs `work`, which fetches `repo`. Fails if `repo` is already being fetched, which is a cycle.
pub(crate) fn detect_cycle<T>(
    loader: &Loader,
    repo: &Repo,
    work: impl FnOnce() -> Result<T, Problem>,
) -> Result<T, Problem> {
    let running = &external(loader).running;
    let cycle = running.lock().iter().skip_while(|other| *other != repo).join(" -> ");
    if !cycle.is_empty() {
        let message =
            format!("these repositories need each other to be fetched: {cycle} -> {repo}");
        return Err(Diagnostic::error(Code::RepositoryCycle, message).into());
    }
    running.lock().push(repo.clone());
    let result = work();
    running.lock().pop();
    result
}
