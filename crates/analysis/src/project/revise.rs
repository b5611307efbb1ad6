//! Analyses again only what a change reaches, and takes all else from the ledger of the last run.

use std::sync::Arc;

use rayon::prelude::*;
use unbazel_config::Settings;
use unbazel_ir::trace;
use unbazel_ir::{FastSet, PackageId, Project};
use unbazel_ledger::{Job, Ledger, Revision, Touches};
use unbazel_loading::{Changes, Loader};

use super::parts::{self, Detail};
use super::request::{Patterns, with_promoted};
use super::{Mentions, outcomes};
use crate::engine::{Edge, Failure};

pub struct Revised {
    pub ledger: Ledger,
    /// Unless it was said to be needed, it may lack its packages and outcomes if it is as it was.
    pub project: Project,
    /// How the project differs from the last run's. `None` if it may differ in any way.
    pub touches: Option<Touches>,
}

/// What a whole analysis would give after `changes`. `header` is the last project without its
/// packages and outcomes. `None` if only a whole analysis can tell, or if there is an error to report.
pub fn revise(
    loader: &Loader,
    ledger: Ledger,
    header: Project,
    changes: Changes,
    is_needed: bool,
) -> Option<Revised> {
    let mut revision = Revision::new(ledger, changes.keys, &changes.files)?;
    let settings = Arc::new(Settings::new(loader, revision.head().tested.clone()).ok()?);
    let detail = if revision.depends_on_order() { Detail::Order } else { Detail::Rules };
    reload(loader, &settings, &mut revision, changes.has_other_packages, detail)?;
    walk(loader, &settings, &mut revision)?;
    for (id, loaded) in loader.packages() {
        if revision.source(&id).is_none() {
            revision.add(&id, parts::source(loader, &id, &loaded, None, detail));
        }
    }
    let (ledger, parts, touches) = revision.finish(loader.bzl_traces(), &loader.files.rest())?;
    if touches.as_ref().is_some_and(Touches::is_empty) && !(changes.has_other_files || is_needed) {
        std::mem::forget(parts);
        return Some(Revised { ledger, project: header, touches });
    }

    let (mut project, head) = (header, &ledger.head);
    let (packages, outcomes) = super::gather(loader, parts, &head.redirected);
    project.packages = packages;
    let footprint = Mentions::of(&project.packages).fingerprint(&project.repositories);
    (super::settle(loader, &mut project, outcomes, footprint) == head.footprint).then_some(())?;
    // The search for files that hide headers goes by the repositories that are open.
    let compiled = project.targets().filter_map(|target| target.kind.cc());
    let searched = compiled.flat_map(|cc| cc.searched_folders()).map(|folder| &folder.repo);
    let repos = FastSet::from_iter(searched.chain(project.repositories.iter().map(|it| &it.repo)));
    for repo in head.opened.iter().filter(|repo| repos.contains(repo)) {
        loader.repo_files(repo).ok()?;
    }
    let before = (std::mem::take(&mut project.hiding), std::mem::take(&mut project.decoys));
    super::complete(loader, &mut project).ok()?;
    let touches = touches.filter(|_| (&before.0, &before.1) == (&project.hiding, &project.decoys));
    Some(Revised { ledger, project, touches })
}

/// Loads the packages that have read something that differs, and the new ones.
fn reload(
    loader: &Loader,
    settings: &Arc<Settings>,
    revision: &mut Revision,
    has_other_packages: bool,
    detail: Detail,
) -> Option<()> {
    let patterns = Patterns::new(loader).ok()?;
    let mut stale = revision.stale_packages();
    let requested = revision.sources().filter(|(_, source)| source.is_requested);
    let mut requested: FastSet<PackageId> = requested.map(|(id, _)| id.clone()).collect();
    if has_other_packages {
        let (count, found) = (requested.len(), patterns.packages(loader).ok()?);
        let new = Vec::from_iter(found.iter().filter(|id| !requested.contains(id)).cloned());
        // A package that is gone, or that some label has named before, is not followed.
        let is_unknown = new.iter().all(|id| revision.source(id).is_none());
        (found.len() == count + new.len() && is_unknown).then_some(())?;
        requested.extend(new.iter().cloned());
        stale.extend(new);
    }
    // A whole run analyses in parallel, and so is quicker if most has changed.
    (stale.len() * 2 <= revision.sources().count()).then_some(())?;
    let promoted = Vec::from_iter(revision.sources().flat_map(|(_, it)| &it.promoted).cloned());
    let loaded: Vec<_> = stale.par_iter().map(|id| loader.load_package(id)).collect();
    for (id, loaded) in stale.iter().zip(loaded) {
        let package = loaded.as_ref().ok()?;
        let has_flags = package.rules.values().any(|rule| parts::is_starlark_flag(rule));
        (!has_flags || !revision.loads_changed_file(id)).then_some(())?;
        let asking = requested.contains(id).then(|| patterns.asking(loader, package));
        let source = parts::source(loader, id, &loaded, asking.as_ref(), detail);
        let own = promoted.iter().filter(|label| label.package == *id);
        let targets = with_promoted(asking.map(|it| it.targets).unwrap_or_default(), own);
        let asked = targets.iter().map(|(label, by_default)| {
            let asked = outcomes::asked(loader, settings, label, *by_default);
            (asked.name, asked.by_default, asked.skipped)
        });
        let comment_of = |name: &_| package.rules.get(name).map(|rule| &rule.comment);
        for name in revision.replace(id, source, asked.collect(), comment_of)? {
            package.rules[&name].dependencies().for_each(|label| revision.expect(label));
        }
    }
    Some(())
}

/// Analyses the stale targets, round by round.
fn walk(loader: &Loader, settings: &Arc<Settings>, revision: &mut Revision) -> Option<()> {
    let (mut analyzer, mut count) = (None, 0);
    loop {
        let round = revision.next_round()?;
        if round.jobs.is_empty() {
            return Some(());
        }
        round.packages.par_iter().for_each(|id| _ = trace::unnoted(|| loader.load_package(id)));
        let analyzer = analyzer.get_or_insert_with(|| {
            let (mut analyzer, _) = super::start(loader, settings);
            let repos = revision.head().analysed.iter();
            analyzer.repos.extend(repos.map(|repo| (repo.canonical().to_owned(), repo.clone())));
            settings.exec_pins.get_or_init(|| revision.head().exec_pins.clone());
            analyzer
        });
        analyzer.unseen.extend(round.unseen);
        let blocked = round.blocked.into_iter();
        analyzer.recalled.extend(blocked.map(|(id, gaps)| (id, Err(Failure::Blocked(gaps)))));
        for job in round.jobs {
            match job {
                Job::Analyze(id) => {
                    _ = trace::unnoted(|| analyzer.dep(&id.label, &id.variant, Edge::PLAIN));
                }
                Job::Ask(label, mut asked) => {
                    outcomes::answer(analyzer, &label, &mut asked).ok()?;
                    revision.answer(&label.package, asked)?;
                }
            }
        }
        revision.take(parts::latest(analyzer, &mut count))?;
    }
}
