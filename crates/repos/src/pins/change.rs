//! Tells whether a workspace only pins a version of a repository, or changes it.

use unbazel_dialect::Problem;
use unbazel_ir::{Code, PackageId, Repo, RepositorySource, Step};
use unbazel_loading::Loader;
use unbazel_options::RepositoryChoice;

use crate::catalog::Change;
use crate::context::{self, Task};
use crate::paths::is_bazel_file;
use crate::rule::Definition;
use crate::{cache, external};

/// Sites where the first segment of a path is the account that owns a project.
const FORGES: [&str; 3] = ["github.com", "gitlab.com", "bitbucket.org"];

/// Runs the rule of `repo` without its downloads and looks at what else it does, which finds a
/// patch whatever the rule is called. `owners` are the accounts that publish the project.
pub(crate) fn of_rule(
    loader: &Loader,
    repo: &Repo,
    definition: &Definition,
    owners: &[impl AsRef<str>],
) -> Result<Option<Change>, Problem> {
    let (Ok(function), None) = (&definition.rule.function, &definition.attrs.gap) else {
        return Ok(Some(Change::Unknown));
    };
    cache::lock(loader, repo)?;
    // The trial gets a folder of its own, so that the real one in the cache stays intact.
    let trial = Repo::new(&format!("{}+trial", repo.canonical()), repo.name());
    let choice = Some(RepositoryChoice::Trial);
    let task = Task { loader, repo: &trial, function, package: PackageId::default(), choice };
    let fetched = match context::run_rule(&task, definition) {
        Ok(fetched) => fetched,
        Err(Problem::Error(error)) if error.code == Code::Io => return Err(error.into()),
        Err(_) => return Ok(Some(Change::Unknown)),
    };
    let RepositorySource::Steps(steps) = &fetched.source else { return Ok(Some(Change::Forked)) };
    let matters = |step: &&Step| !matches!(step, Step::Delete { path } if is_bazel_file(path));
    let mut steps = steps.iter().filter(matters);
    let first = steps.next();
    // A server of archives may be a mirror, but another Git server may well hold a fork.
    let is_own_git =
        matches!(first, Some(Step::Git { remote, .. }) if !remote.contains(".googlesource.com/"));
    let addresses = match first {
        Some(Step::Archive { urls, .. } | Step::Download { urls, .. }) => urls.as_slice(),
        Some(Step::Git { remote, .. }) => std::slice::from_ref(remote),
        _ => return Ok(Some(Change::Forked)),
    };
    let is_patched =
        steps.next().is_some() || fetched.left_out.iter().any(|path| path.ends_with(".bzl"));
    let found: Vec<&str> = addresses.iter().filter_map(|address| owner(address)).collect();
    let publishes = |name: &&str| owners.iter().any(|it| it.as_ref().eq_ignore_ascii_case(name));
    let is_override = external(loader).catalog.read().is_overridden_by_rule(repo);
    // Mirrors hold the same bytes, so one official address makes the download a release.
    let is_release = found.iter().any(publishes);
    Ok(if !is_release && (is_override || is_own_git || !found.is_empty()) {
        Some(Change::Forked)
    } else if is_patched {
        Some(Change::Patched)
    } else {
        (!is_release).then_some(Change::UnknownAddress)
    })
}

/// The account that an address names. A mirror often has the original address as its path.
fn owner(address: &str) -> Option<&str> {
    let is_forge = |segment: &str| FORGES.iter().any(|forge| segment.ends_with(forge));
    let segments = address.split(['/', ':']).skip_while(|segment| !is_forge(segment));
    // GitHub's API has `repos` before the account.
    segments.skip(1).find(|segment| *segment != "repos")
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_owner_is_found_in_each_form_of_address() {
        for address in [
            "https://github.com/madler/zlib/archive/v1.zip",
            "https://mirror.bazel.build/github.com/madler/zlib/archive/v1.zip",
            "https://api.github.com/repos/madler/zlib/tarball/v1",
            "git@github.com:madler/zlib.git",
        ] {
            assert_eq!(super::owner(address), Some("madler"), "{address}");
        }
        assert_eq!(super::owner("https://zlib.net/zlib-1.3.tar.gz"), None);
    }
}
