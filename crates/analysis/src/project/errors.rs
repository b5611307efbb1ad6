//! The errors that stop a conversion, and how to go on from one that the rest does not depend on.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use unbazel_ir::{Code, Diagnostic, PackageId, RelPath, Status};
use unbazel_loading::{EntryKind, Loader, Package};

/// Each error, with the requested packages that it stops.
#[derive(Default)]
pub(super) struct Errors(BTreeMap<Diagnostic, BTreeSet<PackageId>>);

impl Errors {
    pub fn add(&mut self, package: &PackageId, error: Diagnostic) {
        self.0.entry(error).or_default().insert(package.clone());
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The errors without duplicates, since every package that loads a broken file reports the same
    /// one. `loaded` has the requested packages that could be loaded.
    pub fn into_distinct(self, loaded: &[Arc<Package>]) -> Vec<Diagnostic> {
        let broken: BTreeSet<&PackageId> = self.0.values().flatten().collect();
        let sound = || loaded.iter().filter(|package| !broken.contains(&package.id));
        let rules = sound().flat_map(|package| package.rules.values());
        let used: BTreeSet<&PackageId> =
            rules.flat_map(|rule| rule.dependencies()).map(|label| &label.package).collect();
        let has_rest = sound().any(|package| !package.rules.is_empty());
        let mut errors =
            Vec::from_iter(self.0.iter().map(|(error, stopped)| (error.clone(), stopped.clone())));
        errors.dedup_by(|(error, more), (first, stopped)| {
            let is_same = error.span == first.span && error.message == first.message;
            stopped.extend(more.iter().filter(|_| is_same).cloned());
            is_same
        });
        let advised = errors.into_iter().map(|(error, stopped)| {
            let is_apart = has_rest && stopped.iter().all(|package| !used.contains(package));
            match Vec::from_iter(stopped).as_slice() {
                _ if !is_apart || matches!(error.code, Code::Limit | Code::Io) => error,
                [only] => advise(
                    error,
                    &format!(
                        "\"{only}:all\" = \"exclude\" under [map] in unbazel.toml, or --keep-going,"
                    ),
                ),
                _ => advise(error, "--keep-going"),
            }
        });
        advised.collect()
    }
}

/// The status of a target or a package that has an error only because it belongs to another
/// workspace, which lies inside this one. `None` if it does not, or if a pattern asks for that one.
pub(super) fn of_inner_workspace(loader: &Loader, package: &PackageId) -> Option<Status> {
    let files = loader.repo_files(&package.repo).ok().filter(|_| package.repo.is_main())?;
    let is_root = |folder: &RelPath| {
        let marks = ["MODULE.bazel", "REPO.bazel", "WORKSPACE", "WORKSPACE.bazel"];
        !folder.is_empty()
            && marks.iter().any(|mark| files.kind(&folder.child(mark)) == Some(EntryKind::File))
    };
    let root = std::iter::successors(Some(package.path.clone()), RelPath::parent).find(is_root)?;
    let is_asked_for = |pattern: &String| {
        let rest = pattern.strip_prefix("//").and_then(|it| it.strip_prefix(root.as_str()));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', ':']))
    };
    if loader.options.patterns.iter().any(is_asked_for) {
        return None;
    }
    let reason = format!("{root} is a workspace of its own, and has errors as a part of this one");
    let help =
        format!("what has them is left out; add {root} to .bazelignore to leave out all of it");
    loader.warn(Diagnostic::warning(Code::InnerWorkspace, reason.clone()).with_help(help));
    Some(Status::Excluded(reason))
}

fn advise(error: Diagnostic, cure: &str) -> Diagnostic {
    let advice = format!("the other packages do not need this, so {cure} converts the rest");
    let help = error.help.as_ref().map_or(advice.clone(), |own| format!("{own}\n{advice}"));
    error.with_help(help)
}
