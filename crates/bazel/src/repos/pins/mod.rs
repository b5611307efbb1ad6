//! Patches and forks of the repositories that unbazel can do without.
//!
//! A rule set has a prelude, and a well-known library may be installed. Either may take the place
//! of a release. If the workspace changes the repository, its source is used, or else the project
//! has a gap, which `"@name" = "substitute"` accepts.

mod change;
pub(super) mod rule_sets;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;
use unbazel_ir::{Gap, Label, Project, Repo, Status, Subject};

use self::change::Change;
use super::Tree;
use super::catalog::Source;
use super::fetch;
use super::recipe::Reach;
use crate::mapping::{RepositoryChoice, owners_of, well_known};
use crate::{Problem, Workspace};

/// Since Bazel 8, rules such as `cc_library` and `sh_test` come from these without any `load`.
const AUTOLOADED: [&str; 3] = ["rules_cc", "rules_python", "rules_shell"];

/// What has been used without a look at its declared source.
#[derive(Default)]
pub(super) struct Pins {
    /// WORKSPACE may declare one of these rule sets after its prelude has been loaded.
    pub preludes: Mutex<BTreeSet<&'static str>>,
    /// The .bzl files of libraries in whose place those of a prelude have been loaded.
    replaced_files: Mutex<BTreeSet<Label>>,
}

fn gap(repo: &Repo, reason: String) -> Arc<Gap> {
    Gap::new(Subject::Pin(repo.clone()), reason)
}

fn is_accepted(workspace: &Workspace, repo: &Repo) -> bool {
    workspace.mappings().repository(repo.name()) == Some(RepositoryChoice::Substitute)
}

fn is_unreachable(workspace: &Workspace, repo: &Repo) -> bool {
    workspace
        .repositories
        .ways
        .lock()
        .get(repo.name())
        .is_some_and(|way| *way == Reach::Unreachable.name())
}

impl Workspace {
    pub(crate) fn note_replaced_file(&self, file: &Label) {
        self.repositories.pins.replaced_files.lock().insert(file.clone());
    }

    /// The gaps of the changed repositories that `project` has done without, other than those of
    /// the rule sets that were fetched.
    pub(crate) fn pin_gaps(&self, project: &Project) -> Result<Vec<Arc<Gap>>, Problem> {
        // A repository has one gap at most, and an installed library says most about it.
        let mut reasons = BTreeMap::new();
        let replaced_files = self.repositories.pins.replaced_files.lock().clone();
        for file in replaced_files.iter().filter(|file| !is_accepted(self, file.repo())) {
            reasons.extend(self.replaced_file_reason(file)?.map(|it| (file.repo().clone(), it)));
        }
        for repo in self.installed_libraries(project) {
            reasons.extend(self.library_reason(&repo)?.map(|reason| (repo, reason)));
        }
        let mut preludes = self.repositories.pins.preludes.lock().clone();
        preludes.extend(AUTOLOADED.iter().filter(|_| self.bazel_version >= 8));
        for repo in preludes.into_iter().map(Repo::named) {
            reasons.extend(self.unfetched_rule_set_reason(&repo)?.map(|reason| (repo, reason)));
        }
        Ok(reasons.into_iter().map(|(repo, reason)| gap(&repo, reason)).collect())
    }

    /// The repositories whose labels stand for installed libraries, although no entry says so.
    fn installed_libraries(&self, project: &Project) -> BTreeSet<Repo> {
        let mapped = project.outcomes.iter().filter(|it| matches!(it.status, Status::Mapped(_)));
        let mapped: Vec<&Label> = mapped.map(|outcome| &outcome.label).collect();
        let serves = |label: &&Label, repo: &Repo| match label.repo() == repo {
            true => self.mappings().label(label).is_none() && well_known(label).is_some(),
            false => self.rules_of(repo) == Some(label.repo().name()),
        };
        let fetched = self.repositories.fetched.read().keys().cloned().collect::<Vec<_>>();
        fetched.into_iter().filter(|repo| mapped.iter().any(|it| serves(it, repo))).collect()
    }

    fn library_reason(&self, repo: &Repo) -> Result<Option<String>, Problem> {
        let fetched = self.repositories.fetched.read().get(repo).cloned();
        let (Some(Err(Problem::Gap(cause))), Some(source)) = (fetched, fetch::source(self, repo))
        else {
            return Ok(None);
        };
        let choice = self.mappings().repository(repo.name());
        // Such a repository describes what is installed, and pins nothing.
        if choice == Some(RepositoryChoice::Substitute) || repo.name().contains("local_config_") {
            return Ok(None);
        }
        let was_downloaded =
            self.repositories.ways.lock().contains_key(repo.name()) && !is_unreachable(self, repo);
        let wish = match self.library_change(repo, &source)? {
            Some(change) if change != Change::UnknownAddress => change.describe(),
            _ if choice.is_some() => "unbazel.toml asks for its source",
            _ if was_downloaded => "the workspace pins its source",
            _ => return Ok(None),
        };
        Ok(Some(format!("{wish}, but the installed library is used ({})", cause.reason)))
    }

    fn library_change(&self, repo: &Repo, source: &Source) -> Result<Option<Change>, Problem> {
        match source {
            Source::Folder(_) => Ok(Some(Change::Forked)),
            Source::Registry => {
                let module = self.repositories.module_of(repo);
                let catalog = self.repositories.catalog.read();
                Ok(module.and_then(|(name, _)| catalog.override_change(&name)))
            }
            _ => self.exclusively(|| match fetch::definition(self, repo, source) {
                Ok(definition) => change::of_rule(self, repo, &definition, owners_of(repo.name())),
                // The extension is some other module's, and that module chose the source.
                Err(_) if matches!(source, Source::Extension(id, _) if !id.file.repo().is_main()) => {
                    Ok(None)
                }
                Err(_) => Ok(Some(Change::Unknown)),
            }),
        }
    }

    /// Protobuf's and gRPC's own rules are always the prelude's, which lacks a change to them.
    fn replaced_file_reason(&self, file: &Label) -> Result<Option<String>, Problem> {
        let repo = file.repo();
        let fetched = self.repositories.fetched.read().get(repo).cloned();
        let (Some(Ok(fetched)), Some(source)) = (fetched, fetch::source(self, repo)) else {
            return Ok(None);
        };
        let (path, Tree::Folder(root)) = (file.path(), &fetched.tree) else { return Ok(None) };
        let is_beside = |other: &&unbazel_ir::RelPath| {
            other.ends_with(".bzl") && other.segments().next() == path.segments().next()
        };
        let change = match self.library_change(repo, &source)? {
            Some(change) if fetched.left_out.iter().any(|it| is_beside(&it)) => change,
            Some(Change::Forked) => Change::Forked,
            _ => return Ok(None),
        };
        let reason = format!("{}, but unbazel's prelude is used for {file}", change.describe());
        Ok(self.files.read(&root.join(path.as_str())).is_ok().then_some(reason))
    }

    fn unfetched_rule_set_reason(&self, repo: &Repo) -> Result<Option<String>, Problem> {
        let is_fetched = self.repositories.fetched.read().contains_key(repo);
        let has_prelude = self.repositories.catalog.read().prelude(repo.name()).is_some();
        let source = fetch::source(self, repo).filter(|_| has_prelude && !is_fetched);
        let Some(source) = source.filter(|_| !is_accepted(self, repo)) else { return Ok(None) };
        let change = self.exclusively(|| rule_sets::change_of(self, repo, &source))?;
        let change = change.filter(|change| *change != Change::UnknownAddress);
        let used = match AUTOLOADED.contains(&repo.name()) {
            true => "unbazel's own rules are used",
            false => "unbazel's prelude is used",
        };
        Ok(change.map(|change| format!("{}, but {used}", change.describe())))
    }
}
