//! Finds the targets that the patterns ask for.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use unbazel_dialect::Problem;
use unbazel_ir::{Code, Diagnostic, Label, PackageId, RelPath, Repo};
use unbazel_loading::{Loader, Package, Purpose, Rule};
use unbazel_options::{Pattern, Progress, Scope};

use super::rule_of;
use super::slice::Slice;

#[derive(Default)]
pub(crate) struct Request {
    pub packages: Vec<Arc<Package>>,
    /// Packages that could not be loaded.
    pub failed: Vec<(PackageId, Problem)>,
    /// The sorted targets, each with whether the default build includes it.
    pub targets: Vec<(Label, bool)>,
    /// Whether each pattern asks for whole packages of the main repository.
    pub is_by_package: bool,
}

pub(crate) fn request(loader: &Loader, slice: Option<&Slice>) -> Result<Request, Diagnostic> {
    let mut patterns = Vec::new();
    let mut ids = slice.map(|slice| slice.requested.clone()).unwrap_or_default();
    for text in &loader.options.patterns {
        let pattern = Pattern::parse(text, &RelPath::default())?;
        if !pattern.negative && slice.is_none() {
            let error =
                |it| Diagnostic::error(Code::Pattern, format!("cannot expand {text}: {it}"));
            ids.extend(loader.packages_from(&pattern, &Repo::MAIN).map_err(error)?);
        }
        patterns.push((loader.repo_of(&pattern, &Repo::MAIN), pattern));
    }
    // The last pattern that covers a target decides.
    let deciding = |package: &PackageId, name: &str| {
        let of_repo = patterns.iter().filter(|(repo, _)| *repo == package.repo);
        of_repo.map(|(_, pattern)| pattern).rfind(|pattern| pattern.covers(&package.path, name))
    };
    let is_dropped = |id: &PackageId| {
        let last = patterns.iter().rev().find(|(repo, pattern)| {
            *repo == id.repo && (pattern.package == id.path || pattern.covers_package(&id.path))
        });
        last.is_some_and(|(_, pattern)| pattern.negative && pattern.covers_package(&id.path))
    };
    let ids: Vec<PackageId> = ids.into_iter().filter(|id| !is_dropped(id)).collect();
    let done = AtomicUsize::new(0);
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
    let is_by_package = patterns.iter().all(|(repo, pattern)| {
        pattern.negative || (repo.is_main() && !matches!(pattern.scope, Scope::Target(_)))
    });
    let mut request = Request { is_by_package, ..Request::default() };
    for (id, loaded) in ids.iter().zip(ids.par_iter().map(load).collect::<Vec<_>>()) {
        match loaded {
            Ok(package) => request.packages.push(package),
            Err(problem) => request.failed.push((id.clone(), problem)),
        }
    }
    let asked_of = |package: &Arc<Package>| {
        let (mut targets, mut suites) = (Vec::with_capacity(package.rules.len()), Vec::new());
        let named = patterns.iter().filter(|(repo, pattern)| {
            *repo == package.id.repo && pattern.package == package.id.path
        });
        let named = named.filter_map(|(_, pattern)| {
            if let Scope::Target(name) = &pattern.scope { Some(name.as_str()) } else { None }
        });
        for name in package.rules.keys().map(|name| &**name).chain(named) {
            let Some(pattern) = deciding(&package.id, name).filter(|it| !it.negative) else {
                continue;
            };
            let rule = package.rules.get(name);
            let by_default = matches!(pattern.scope, Scope::Target(_))
                || !rule.is_some_and(|rule| rule.is_manual());
            let label = rule.map_or_else(|| package.id.label(name), |rule| rule.label.clone());
            targets.push((label, by_default));
            suites.extend(rule.filter(|rule| by_default && rule.is(Purpose::TestSuite)).cloned());
        }
        (targets, suites)
    };
    let (targets, suites): (Vec<_>, Vec<_>) = request.packages.par_iter().map(asked_of).unzip();
    let mut targets: Vec<_> = targets.into_iter().flatten().collect();
    for suite in suites.into_iter().flatten() {
        let tests = tests_of(loader, &suite, &mut HashSet::new());
        let wanted = tests.into_iter().filter(|test| {
            deciding(&test.label.package, &test.label.name).is_none_or(|pattern| !pattern.negative)
        });
        targets.extend(wanted.map(|test| (test.label.clone(), true)));
    }
    targets.par_sort_by(|a, b| a.0.cmp(&b.0));
    // If a label has two entries, the later one wins.
    targets.dedup_by(|later, kept| {
        later.0 == kept.0 && {
            kept.1 = later.1;
            true
        }
    });
    request.targets = targets;
    Ok(request)
}

/// The tests that a `test_suite` runs. One that cannot be found is the suite's own failure, which
/// its analysis reports.
fn tests_of(loader: &Loader, suite: &Rule, seen: &mut HashSet<Label>) -> Vec<Arc<Rule>> {
    let listed = suite.plain("tests").labels();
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
