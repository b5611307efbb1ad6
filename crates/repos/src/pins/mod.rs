//! Patches and forks of the repositories that a prelude or an installed library replaces.
//!
//! A rule set has a prelude, and a well-known library may be installed. Either may take the place
//! of a release. If the workspace changes the repository, its source is used, or else the project
//! has a gap, which `"@name" = "substitute"` accepts.

pub(crate) mod change;
pub(crate) mod rule_sets;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;
use unbazel_dialect::Problem;
use unbazel_ir::{Cure, Gap, Label, Project, RelPath, Repo, Status, Subject};
use unbazel_loading::{Loader, Tree};
use unbazel_options::{RepositoryChoice, installed_version, owners_of, well_known};

use crate::catalog::{Change, PLAIN, Source};

use crate::{Result, external, source};

/// Since Bazel 8, rules such as `cc_library` and `sh_test` come from these without any `load`.
const AUTOLOADED: [&str; 3] = ["rules_cc", "rules_python", "rules_shell"];

/// The preludes that have been used without a look at the source that the workspace declares.
#[derive(Default)]
pub(crate) struct Pins {
    /// WORKSPACE may declare one of these rule sets after its prelude has been loaded.
    pub preludes: Mutex<BTreeSet<&'static str>>,
    /// The .bzl files of libraries for which a prelude's file was loaded instead.
    pub replaced_files: Mutex<BTreeSet<Label>>,
}

fn gap(repo: &Repo, reason: String) -> Arc<Gap> {
    Gap::new(Subject::Pin(repo.clone()), reason)
}

/// The repository whose source would have what `gap` says that its substitute lacks.
pub fn lacking_source(gap: &Gap) -> Option<&Repo> {
    match (&gap.cure, &gap.subject) {
        (Some(Cure::Source(repo)), _) => Some(repo),
        (Some(Cure::Supplement(repo)), _) => {
            Some(repo).filter(|repo| PLAIN.contains(&repo.canonical()))
        }
        // The repository of a prelude has the prelude's name.
        (None, Subject::Load(label) | Subject::Target(label)) => {
            Some(label.repo()).filter(|repo| PLAIN.contains(&repo.canonical()))
        }
        _ => None,
    }
}

fn is_accepted(loader: &Loader, repo: &Repo) -> bool {
    loader.mappings().repository(repo.name()) == Some(RepositoryChoice::Substitute)
}

/// The gaps of the patched or forked repositories whose source `project` does not use. A rule set
/// that was fetched has reported its gap already.
pub fn pin_gaps(loader: &Loader, project: &Project) -> Result<Vec<Arc<Gap>>> {
    // A repository has at most one gap, so each loop replaces the reasons of the loops before it.
    let mut reasons = BTreeMap::new();
    let replaced_files = external(loader).pins.replaced_files.lock().clone();
    for file in replaced_files.iter().filter(|file| !is_accepted(loader, file.repo())) {
        reasons.extend(replaced_file_reason(loader, file)?.map(|it| (file.repo().clone(), it)));
    }
    for repo in installed_libraries(loader, project) {
        reasons.extend(library_reason(loader, &repo)?.map(|reason| (repo, reason)));
    }
    let mut preludes = external(loader).pins.preludes.lock().clone();
    preludes.extend(AUTOLOADED.iter().filter(|_| loader.bazel_version >= 8));
    for repo in preludes.into_iter().map(Repo::named) {
        reasons.extend(unfetched_rule_set_reason(loader, &repo)?.map(|reason| (repo, reason)));
    }
    Ok(reasons.into_iter().map(|(repo, reason)| gap(&repo, reason)).collect())
}

/// The repositories that are mapped to installed libraries without an unbazel.toml entry.
fn installed_libraries(loader: &Loader, project: &Project) -> BTreeSet<Repo> {
    let mapped = project.outcomes.iter().filter(|it| matches!(it.status, Status::Mapped(_)));
    let mapped: Vec<&Label> = mapped.map(|outcome| &outcome.label).collect();
    let serves = |label: &&Label, repo: &Repo| match label.repo() == repo {
        true => loader.mappings().label(label).is_none() && well_known(label).is_some(),
        false => loader.rules_of(repo) == Some(label.repo().name()),
    };
    let fetched = external(loader).fetched.read().keys().cloned().collect::<Vec<_>>();
    fetched.into_iter().filter(|repo| mapped.iter().any(|it| serves(it, repo))).collect()
}

/// The installed libraries of a project, each with whether a registry may have the source that the
/// workspace pins. That is false too if `unbazel.toml` has settled where the library comes from.
pub fn installed_modules(loader: &Loader, project: &Project) -> BTreeMap<String, bool> {
    let (options, registries) = (&loader.options, &external(loader).flags.registries);
    let may_ask = match registries.is_empty() {
        true => {
            options.central_registry.iter().any(|it| !options.offline || it.starts_with("file:"))
        }
        false => !options.offline || registries.iter().any(|it| it.starts_with("file:")),
    };
    let is_open = |repo: &Repo| {
        let is_listed = matches!(source::source(loader, repo), Some(Source::Registry));
        let has_prelude = external(loader).catalog.read().prelude(repo.name()).is_some();
        may_ask && is_listed && !has_prelude && loader.mappings().repository(repo.name()).is_none()
    };
    let installed = installed_libraries(loader, project).into_iter();
    let is_absent = |repo: &Repo| matches!(external(loader).fetched.read().get(repo), Some(Err(_)));
    installed.filter(is_absent).map(|repo| (repo.name().to_owned(), is_open(&repo))).collect()
}

/// This is [`Project::versions`].
pub fn pinned_versions(loader: &Loader, project: &Project) -> BTreeMap<Repo, String> {
    let version = |repo: &Repo| {
        let (name, version) = loader.repositories.module_of(repo)?;
        Some((repo.clone(), installed_version(&name, &version).filter(|_| name == repo.name())?))
    };
    project.repositories.iter().filter_map(|repository| version(&repository.repo)).collect()
}

fn library_reason(loader: &Loader, repo: &Repo) -> Result<Option<String>> {
    let fetched = external(loader).fetched.read().get(repo).cloned();
    let Some(Err(Problem::Gap(cause))) = fetched else { return Ok(None) };
    let Some(source) = source::source(loader, repo) else { return Ok(None) };
    let choice = loader.mappings().repository(repo.name());
    // A `local_config_` repository describes what is installed, and pins nothing.
    if choice == Some(RepositoryChoice::Substitute) || repo.name().contains("local_config_") {
        return Ok(None);
    }
    let was_downloaded = external(loader).downloads.lock().contains_key(repo.name())
        && !source::is_unreachable(loader, repo);
    let request = match library_change(loader, repo, &source)? {
        Some(change) if change != Change::UnknownAddress => change.describe(),
        _ if choice.is_some() => "unbazel.toml asks for its source",
        _ if was_downloaded => "the workspace pins its source",
        _ => return Ok(None),
    };
    Ok(Some(format!("{request}, but the installed library is used ({})", cause.reason)))
}

fn library_change(loader: &Loader, repo: &Repo, source: &Source) -> Result<Option<Change>> {
    match source {
        Source::Folder(_) => Ok(Some(Change::Forked)),
        Source::Registry => {
            let module = loader.repositories.module_of(repo);
            let catalog = external(loader).catalog.read();
            Ok(module.and_then(|(name, _)| catalog.override_change(&name)))
        }
        _ => loader.exclusively(|| match source::definition(loader, repo, source) {
            Ok(definition) => change::of_rule(loader, repo, &definition, owners_of(repo.name())),
            // The extension is some other module's, and that module chose the source.
            Err(_) if matches!(source, Source::Extension(id, _) if !id.file.repo().is_main()) => {
                Ok(None)
            }
            Err(_) => Ok(Some(Change::Unknown)),
        }),
    }
}

/// The rules of Protobuf and gRPC always come from a prelude, so a change to them is a gap.
fn replaced_file_reason(loader: &Loader, file: &Label) -> Result<Option<String>> {
    let repo = file.repo();
    let fetched = external(loader).fetched.read().get(repo).cloned();
    let Some(Ok(fetched)) = fetched else { return Ok(None) };
    let Some(source) = source::source(loader, repo) else { return Ok(None) };
    let (path, Tree::Folder(root)) = (file.path(), &fetched.tree) else { return Ok(None) };
    let is_beside =
        |it: &RelPath| it.ends_with(".bzl") && it.segments().next() == path.segments().next();
    let change = match library_change(loader, repo, &source)? {
        Some(change) if fetched.left_out.iter().any(is_beside) => change,
        Some(Change::Forked) => Change::Forked,
        _ => return Ok(None),
    };
    let reason = format!("{}, but unbazel's prelude is used for {file}", change.describe());
    Ok(loader.files.read(&root.join(path.as_str())).is_ok().then_some(reason))
}

fn unfetched_rule_set_reason(loader: &Loader, repo: &Repo) -> Result<Option<String>> {
    let is_fetched = external(loader).fetched.read().contains_key(repo);
    let has_prelude = external(loader).catalog.read().prelude(repo.name()).is_some();
    let source = source::source(loader, repo).filter(|_| has_prelude && !is_fetched);
    let Some(source) = source.filter(|_| !is_accepted(loader, repo)) else { return Ok(None) };
    let change = loader.exclusively(|| rule_sets::change_of(loader, repo, &source))?;
    let change = change.filter(|change| *change != Change::UnknownAddress);
    let used = match AUTOLOADED.contains(&repo.name()) {
        true => "unbazel's own rules are used",
        false => "unbazel's prelude is used",
    };
    Ok(change.map(|change| format!("{}, but {used}", change.describe())))
}
