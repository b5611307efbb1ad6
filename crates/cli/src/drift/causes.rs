//! Says why a file has drifted. Whether it has is never decided here.

use std::collections::{BTreeSet, HashMap};

use camino::Utf8Path;
use serde::Serialize;
use unbazel_bazel::{LoadGraph, Package};
use unbazel_ir::PackageId;
use unbazel_sync::{Change, ChangeKind};

use super::cache::{self, LastRun};
use super::history;
use crate::pipeline::Analysis;

/// The most files or macros that the causes of one change name.
const MAX_NAMES: usize = 5;

pub struct Drift {
    pub change: Change,
    /// The likely causes of the change. There is at least one.
    pub causes: Vec<Cause>,
}

#[derive(Serialize)]
pub struct Cause {
    pub kind: Kind,
    /// The input that it is about, from the workspace root.
    pub path: Option<String>,
    pub message: String,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Changed,
    GlobMatch,
    FileRemoved,
    PackageRemoved,
    Missing,
    Bookkeeping,
    /// There is no record of what the inputs were.
    Unknown,
}

fn cause(kind: Kind, path: Option<&str>, message: impl Into<String>) -> Cause {
    Cause { kind, path: path.map(str::to_owned), message: message.into() }
}

/// The inputs that have changed since the last run, or else since the files were last committed.
pub fn changed_inputs(
    analysis: &Analysis,
    changes: &[Change],
    last: Option<&LastRun>,
) -> BTreeSet<String> {
    let drifted = changes.iter().map(|it| it.path.as_str());
    match last {
        _ if changes.is_empty() => BTreeSet::new(),
        Some(last) => last.changed_files(analysis),
        None => history::changed_files(&analysis.root, cache::files_read(analysis), drifted)
            .unwrap_or_default(),
    }
}

/// Gives each change its causes. `changed` has the inputs that are known to have changed.
pub fn explain(analysis: &Analysis, changes: &[Change], changed: &BTreeSet<String>) -> Vec<Drift> {
    if changes.is_empty() {
        return Vec::new();
    }
    let mut explainer = Explainer {
        analysis,
        changed,
        packages: analysis.project.packages.iter().map(|it| (it.id.to_string(), &it.id)).collect(),
        loads: LoadGraph::new(&analysis.workspace),
    };
    changes.iter().map(|it| Drift { causes: explainer.causes(it), change: it.clone() }).collect()
}

struct Explainer<'a> {
    analysis: &'a Analysis,
    /// The inputs that are known to have changed.
    changed: &'a BTreeSet<String>,
    packages: HashMap<String, &'a PackageId>,
    loads: LoadGraph<'a>,
}

impl Explainer<'_> {
    fn causes(&mut self, change: &Change) -> Vec<Cause> {
        let only = |kind, message: &str| vec![cause(kind, None, message)];
        if change.back_end.is_none() {
            let message = match change.path.rsplit('/').next() {
                Some("Cargo.toml") => "its targets, features or dependencies are not Bazel's",
                Some("Cargo.lock") => "it lacks the versions of Bazel's lock file",
                _ => "it records the generated files or the repositories, and they changed",
            };
            return only(Kind::Bookkeeping, message);
        }
        if change.before == change.after {
            return only(Kind::Missing, "it is no longer executable");
        }
        let id = change.package.as_ref().and_then(|name| self.packages.get(name));
        if let (Some(name), None, ChangeKind::Delete) = (&change.package, id, change.kind()) {
            return only(
                Kind::PackageRemoved,
                &format!("{name} is gone, or has nothing left to convert"),
            );
        }

        let package = id
            .filter(|id| id.repo.is_main())
            .and_then(|id| self.analysis.workspace.package(id).ok());
        let files = package.iter().flat_map(|package| self.loads.files_of(package));
        let files: Vec<String> = files.map(|file| file.path().to_string()).collect();
        let mut causes = Vec::new();
        if let Some(package) = &package {
            for file in files.iter().filter(|file| self.changed.contains(*file)) {
                let message = match change.kind() {
                    ChangeKind::Create if *file == files[0] => format!("{file} is new or changed"),
                    _ => format!("{file} changed{}", macros_in(file, package)),
                };
                causes.push(cause(Kind::Changed, Some(file), message));
            }
            causes.extend(self.glob_causes(change, package, &files[0]));
        }
        if causes.is_empty() {
            // The package is unchanged, so the cause is a dependency or the configuration.
            let changed =
                |file: &String| cause(Kind::Changed, Some(file), format!("{file} changed"));
            causes.extend(self.changed.iter().take(MAX_NAMES).map(changed));
        }
        match (causes.is_empty(), change.kind()) {
            (false, _) => causes,
            (true, ChangeKind::Create) => only(Kind::Missing, "it is new, or was deleted"),
            (true, _) if files.is_empty() => {
                only(Kind::Unknown, "a Bazel file, or unbazel itself, changed")
            }
            (true, _) => {
                let message =
                    format!("{}, or something that it uses, changed", listed(&files, " or "));
                vec![cause(Kind::Unknown, Some(&files[0]), message)]
            }
        }
    }

    /// Finds added and removed files in the diff itself, so it needs no record of the last run.
    fn glob_causes(&self, change: &Change, package: &Package, build_file: &str) -> Vec<Cause> {
        let (Some(before), Some(after)) = (&change.before, &change.after) else {
            return Vec::new();
        };
        let (before, after) = (String::from_utf8_lossy(before), String::from_utf8_lossy(after));
        let (before, after) = (path_like_words(&before), path_like_words(&after));
        let in_package = |word: &str| {
            // It may be written from the root, or from a variable.
            let folder = format!("{}/", package.id.path);
            let word = word.trim_start_matches("../").trim_start_matches('/');
            word.strip_prefix(&folder).unwrap_or(word).to_owned()
        };
        let mut causes = Vec::new();
        for name in after.difference(&before).map(|word| in_package(word)).collect::<BTreeSet<_>>()
        {
            if package.globbed.contains(&name) {
                let path = package.id.path.child(&name);
                let message = format!("{path} now matches a glob in {build_file}");
                causes.push(cause(Kind::GlobMatch, Some(&path), message));
            }
        }
        let extensions: BTreeSet<_> =
            package.globbed.iter().filter_map(|it| Utf8Path::new(it).extension()).collect();
        for name in before.difference(&after).map(|word| in_package(word)).collect::<BTreeSet<_>>()
        {
            let path = package.id.path.child(&name);
            if extensions.contains(path.extension()) && !self.analysis.root.join(&*path).exists() {
                let message = format!("{path} no longer exists");
                causes.push(cause(Kind::FileRemoved, Some(&path), message));
            }
        }
        causes.truncate(MAX_NAMES);
        causes
    }
}

fn path_like_words(text: &str) -> BTreeSet<&str> {
    text.split(|c: char| c.is_whitespace() || "\"'(){},;".contains(c)).collect()
}

/// Names the macros of `file` that `package` calls, as an aside.
fn macros_in(file: &str, package: &Package) -> String {
    let pairs = package.rules.values().flat_map(|rule| rule.calls.windows(2));
    let names: BTreeSet<&str> = pairs
        .filter(|pair| pair[1].span().file == file)
        .map(|pair| pair[0].function.as_str())
        .collect();
    match Vec::from_iter(names).as_slice() {
        [] => String::new(),
        [name] => format!(" (it has the macro {name})"),
        names => format!(" (it has the macros {})", listed(names, " and ")),
    }
}

fn listed(names: &[impl AsRef<str>], last_joint: &str) -> String {
    let mut shown: Vec<String> =
        names.iter().take(MAX_NAMES).map(|it| it.as_ref().to_owned()).collect();
    if names.len() > MAX_NAMES {
        shown.push(format!("{} more", names.len() - MAX_NAMES));
    }
    match shown.split_last() {
        Some((last, others)) if !others.is_empty() => {
            format!("{}{last_joint}{last}", others.join(", "))
        }
        _ => shown.concat(),
    }
}
