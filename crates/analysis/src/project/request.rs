//! Finds the targets that the patterns ask for.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use unbazel_dialect::Problem;
use unbazel_ir::trace::{self, Key, Trace};
use unbazel_ir::{Code, Diagnostic, FastMap, Label, PackageId, RelPath, Repo};
use unbazel_loading::{Loader, Package, Purpose, Rule};
use unbazel_options::{Pattern, Progress, Scope};

use super::outcomes::rule_of;

#[derive(Default)]
pub(crate) struct Request {
    pub packages: Vec<Arc<Package>>,
    /// Packages that could not be loaded.
    pub failed: Vec<(PackageId, Problem)>,
    /// The sorted targets, each with whether the default build includes it.
    pub targets: Vec<(Label, bool)>,
    /// What is asked of each of those packages, but for its own targets.
    pub askings: FastMap<PackageId, Asking>,
}

/// What the patterns ask of one package.
#[derive(Default)]
pub(crate) struct Asking {
    pub targets: Vec<(Label, bool)>,
    /// The tests that its suites add to the default build.
    pub promoted: Vec<Label>,
    /// What was read to find those.
    pub trace: Trace,
}

/// Each pattern with its repository, and with its text.
pub(super) struct Patterns<'a>(Vec<(Repo, Pattern, &'a str)>);

impl<'a> Patterns<'a> {
    pub fn new(loader: &'a Loader) -> Result<Self, Diagnostic> {
        let parse = |text: &'a String| {
            let pattern = Pattern::parse(text, &RelPath::default())?;
            Ok((loader.repo_of(&pattern, &Repo::MAIN), pattern, text.as_str()))
        };
        loader.options.patterns.iter().map(parse).collect::<Result<_, _>>().map(Self)
    }

    fn of_repo(&self, repo: &Repo) -> impl DoubleEndedIterator<Item = &Pattern> {
        self.0.iter().filter(move |(own, ..)| own == repo).map(|(_, pattern, _)| pattern)
    }

    /// The last pattern that covers a target decides.
    fn deciding(&self, package: &PackageId, name: &str) -> Option<&Pattern> {
        let is_deciding =
            |it: &&(Repo, Pattern, _)| it.0 == package.repo && it.1.covers(&package.path, name);
        self.0.iter().rfind(is_deciding).map(|(_, pattern, _)| pattern)
    }

    /// The packages that have targets to ask for, sorted.
    pub fn packages(&self, loader: &Loader) -> Result<Vec<PackageId>, Diagnostic> {
        let mut ids = Vec::new();
        for (_, pattern, text) in self.0.iter().filter(|(_, pattern, _)| !pattern.negative) {
            let error =
                |it| Diagnostic::error(Code::Pattern, format!("cannot expand {text}: {it}"));
            ids.extend(loader.packages_from(pattern, &Repo::MAIN).map_err(error)?);
        }
        ids.sort();
        ids.dedup();
        ids.retain(|id| {
            let touches = |it: &&Pattern| it.package == id.path || it.covers_package(&id.path);
            let last = self.of_repo(&id.repo).rfind(touches);
            !last.is_some_and(|pattern| pattern.negative && pattern.covers_package(&id.path))
        });
        Ok(ids)
    }

    pub fn asking(&self, loader: &Loader, package: &Package) -> Asking {
        let (mut targets, mut suites) = (Vec::with_capacity(package.rules.len()), Vec::new());
        let named = self.of_repo(&package.id.repo).filter(|it| it.package == package.id.path);
        let named = named.filter_map(|pattern| {
            if let Scope::Target(name) = &pattern.scope { Some(name.as_str()) } else { None }
        });
        for name in package.rules.keys().map(|name| &**name).chain(named) {
            let Some(pattern) = self.deciding(&package.id, name).filter(|it| !it.negative) else {
                continue;
            };
            let rule = package.rules.get(name);
            let by_default = matches!(pattern.scope, Scope::Target(_))
                || !rule.is_some_and(|rule| rule.is_manual());
            let label = rule.map_or_else(|| package.id.label(name), |rule| rule.label.clone());
            targets.push((label, by_default));
            suites.extend(rule.filter(|rule| by_default && rule.is(Purpose::TestSuite)));
        }
        let is_promoted =
            |test: &Arc<Rule>| match self.deciding(&test.label.package, &test.label.name) {
                Some(pattern) => {
                    !pattern.negative && (test.is_manual() || test.label.package != package.id)
                }
                None => true,
            };
        let tests = suites.into_iter().flat_map(|it| tests_of(loader, it, &mut HashSet::new()));
        let (promoted, trace) =
            trace::of(|| tests.filter(is_promoted).map(|it| it.label.clone()).collect());
        Asking { targets, promoted, trace }
    }
}

/// Sorts `targets`, and puts the `promoted` ones in the default build.
pub(super) fn with_promoted<'a>(
    mut targets: Vec<(Label, bool)>,
    promoted: impl Iterator<Item = &'a Label>,
) -> Vec<(Label, bool)> {
    targets.extend(promoted.map(|label| (label.clone(), true)));
    targets.par_sort_by(|a, b| a.0.cmp(&b.0));
    // If a label has two entries, the later one wins.
    targets.dedup_by(|later, kept| {
        later.0 == kept.0 && {
            kept.1 = later.1;
            true
        }
    });
    targets
}

pub(crate) fn request(loader: &Loader) -> Result<Request, Diagnostic> {
    let patterns = Patterns::new(loader)?;
    let (ids, done) = (patterns.packages(loader)?, AtomicUsize::new(0));
    loader.options.report(Progress::Loading { done: 0, total: ids.len() });
    let load = |id: &PackageId| {
        if let Some(error) = loader.runaway.get() {
            return Err(error.clone().into());
        }
        let package = loader.load_package(id);
        if let Err(Problem::Error(error)) = &package {
            loader.note_limit(error);
        }
        let done = done.fetch_add(1, Ordering::Relaxed) + 1;
        loader.options.report(Progress::Loading { done, total: ids.len() });
        package
    };
    let mut request = Request::default();
    for (id, loaded) in ids.iter().zip(ids.par_iter().map(load).collect::<Vec<_>>()) {
        match loaded {
            Ok(package) => request.packages.push(package),
            Err(problem) => request.failed.push((id.clone(), problem)),
        }
    }
    let asking = |package: &Arc<Package>| (package.id.clone(), patterns.asking(loader, package));
    let mut askings: Vec<_> = request.packages.par_iter().map(asking).collect();
    let targets = askings.iter_mut().flat_map(|(_, it)| std::mem::take(&mut it.targets)).collect();
    request.targets = with_promoted(targets, askings.iter().flat_map(|(_, it)| &it.promoted));
    let failed = request.failed.iter().map(|(id, _)| (id.clone(), Asking::default()));
    request.askings = askings.into_iter().chain(failed).collect();
    Ok(request)
}

/// The tests that a `test_suite` runs. One that cannot be found is the suite's own failure, which
/// its analysis reports.
fn tests_of(loader: &Loader, suite: &Rule, seen: &mut HashSet<Label>) -> Vec<Arc<Rule>> {
    let listed = suite.plain("tests").labels();
    listed.iter().for_each(|test| _ = trace::note(Key::all_of(&test.package)));
    let mut members: Vec<Arc<Rule>> = listed.iter().filter_map(|it| rule_of(loader, it)).collect();
    if let (true, Ok(package)) = (listed.is_empty(), loader.load_package(&suite.label.package)) {
        members
            .extend(package.rules.values().filter(|it| it.is_test() && !it.is_manual()).cloned());
    }
    let passes = |test: &Rule| {
        let size = test.plain("size").as_str();
        let has = |tag: &str| test.tags().any(|own| own == tag) || size == Some(tag);
        suite.tags().filter(|tag| *tag != "manual").all(|tag| {
            tag.strip_prefix('-').map_or_else(|| has(tag.trim_start_matches('+')), |tag| !has(tag))
        })
    };
    let mut tests = Vec::new();
    for member in members {
        if member.is(Purpose::TestSuite) && seen.insert(member.label.clone()) {
            // A suite's tags do not filter the suites in it.
            tests.extend(tests_of(loader, &member, seen));
        } else if member.is_test() && passes(&member) {
            tests.push(member);
        }
    }
    tests
}
