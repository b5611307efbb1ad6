//! Has a well-known library built by its own CMake, from the source that the workspace pins.

use std::collections::BTreeMap;

use unbazel_ir::{Project, Repo, RepositorySource, Status, Step, Subproject};

use super::library::external_target;
use super::system::replaceable;
use super::well_known::{links, own_build};

/// For each of the `wanted` repositories, how its own build is added, or why it cannot be.
pub(crate) fn subprojects<'a>(
    project: &Project,
    wanted: &[&'a str],
) -> BTreeMap<&'a str, Result<(Repo, Subproject), String>> {
    let replaceable = if wanted.is_empty() { BTreeMap::new() } else { replaceable(project) };
    let converted =
        || project.repositories.iter().filter(|it| it.source != RepositorySource::Absent);
    let one = |name: &str| {
        let own = own_build(name).ok_or("unbazel does not know its own CMake build")?;
        let repository = converted().find(|it| it.repo.name() == name);
        let repository = repository.ok_or("its source is not part of this conversion")?;
        if let RepositorySource::Steps(steps) = &repository.source
            && !matches!(steps[..], [Step::Archive { .. } | Step::Git { .. }])
        {
            return Err("its source is patched".to_owned());
        }
        let entries = replaceable.get(&repository.repo);
        if !entries.is_some_and(|it| it.values().all(|external| external.cmake.is_some())) {
            return Err("the project uses a part of it that its own build lacks".to_owned());
        }
        let needs = converted().map(|it| it.repo.clone()).filter(|it| links(name, it.name()));
        let subproject = Subproject {
            source: repository.source.clone(),
            variables: own.set.clone(),
            install_option: own.install.clone(),
            needs: needs.collect(),
        };
        Ok((repository.repo.clone(), subproject))
    };
    let with_needs = |name: &str| {
        let (repo, subproject) = one(name)?;
        let is_lacking = |it: &&Repo| !wanted.contains(&it.name()) || one(it.name()).is_err();
        match subproject.needs.iter().find(is_lacking) {
            Some(other) => {
                Err(format!("it links {other}, which would have to be a subproject too"))
            }
            None => Ok((repo, subproject)),
        }
    };
    wanted.iter().map(|name| (*name, with_needs(name))).collect()
}

/// Leaves of each repository only the targets that others use, as names from its own build.
pub(crate) fn add_subprojects(project: &mut Project, wanted: &[&str]) {
    if wanted.is_empty() {
        return;
    }
    let mut replaceable = replaceable(project);
    for (repo, subproject) in subprojects(project, wanted).into_values().flatten() {
        let entries = replaceable.remove(&repo).unwrap_or_default();
        for package in project.packages.iter_mut().filter(|package| package.id.repo == repo) {
            let own = entries.iter().filter(|(id, _)| id.label.package == package.id);
            package.targets = own.map(|(id, it)| external_target(id.clone(), it.clone())).collect();
        }
        for outcome in project.outcomes.iter_mut().filter(|it| *it.label.repo() == repo) {
            outcome.status = Status::Mapped(format!("the CMake build of {repo}"));
        }
        project.hiding.retain(|folder, _| folder.repo != repo);
        project.decoys.retain(|folder, _| folder.repo != repo);
        project.subprojects.insert(repo, subproject);
    }
}
