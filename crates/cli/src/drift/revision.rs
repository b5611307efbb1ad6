//! Brings the output up to date from the ledger of the last run, without loading what has not changed.
//!
//! Only loading and analysis are spared. The back ends get the whole project, as in any run. Any doubt,
//! and any error, leads to a whole run.

use std::collections::BTreeSet;

use camino::Utf8Path;
use rayon::prelude::*;
use unbazel_bazel::{Changes, EntryKind, Ledger, Workspace};
use unbazel_ir::{FastMap, RelPath};
use unbazel_sync::Plan;

use super::cache::{self, Details, LastRun};
use super::watch::{Role, Watch, contents_digest, find, generated_digest, listing_text};
use crate::config::{Config, FILE_NAME};
use crate::pipeline::{self, Analysis, Translation};
use crate::timings;

pub struct Revision {
    pub analysis: Analysis,
    /// There are none if the project and its output are both as they were.
    pub translations: Vec<Translation>,
    pub(super) ledger: Ledger,
    /// The watches of the last run, with their details.
    pub(super) watches: &'static [Watch<'static>],
    /// The files of each translation that were planned. `None` if all were.
    pub(super) planned: Option<Vec<Vec<RelPath>>>,
    pub(super) remarks: u64,
}

impl Revision {
    /// Tries a revision. `stale` has the indices of the watches of `last` that found a change.
    pub fn new(
        root: &Utf8Path,
        last: &LastRun<'static>,
        stale: &[usize],
        force: bool,
    ) -> Option<(Self, Plan)> {
        timings::begin("revision");
        let stale_watches = || stale.iter().map(|at| &last.watches[*at]);
        // What lies in the cache is made by repository rules, which a revision does not run.
        let is_followed = |it: &Watch| {
            it.role != Role::Destination && it.path != FILE_NAME && !cache::holds(&it.path)
        };
        stale_watches().all(is_followed).then_some(())?;
        let Details { watches, ledger, project, remarks } = last.details(root)?;
        let is_output_as_left = stale_watches().all(|watch| watch.role != Role::Output);

        // Bazel does not see the files that we have written.
        let written = watches.par_iter().filter(|watch| watch.past.generated.is_some());
        let written: BTreeSet<_> = written.filter_map(|it| RelPath::new(&it.path)).collect();
        let (hidden, unhidden) = match is_output_as_left {
            true => (written, Vec::new()),
            false => {
                let now = unbazel_sync::written_files(root).ok()?;
                let differing = now.symmetric_difference(&written).cloned().collect();
                (now, differing)
            }
        };
        let config = Config::read(root).ok()?;
        let workspace =
            Workspace::open(pipeline::options_hiding(root, &config, hidden).ok()?).ok()?;
        let changes = changes(root, &workspace, watches, stale, &unhidden);
        let revised = workspace.revise(ledger, project, changes, !is_output_as_left)?;
        let analysis = Analysis::new(root, config, workspace, revised.project);
        (!analysis.inputs().has_remote && read_as_before(&analysis, watches, stale))
            .then_some(())?;

        let (ledger, planned) = (revised.ledger, Some(Vec::new()));
        let mut revision =
            Self { analysis, translations: Vec::new(), ledger, watches, planned, remarks };
        if !revised.is_different && is_output_as_left {
            return Some((revision, Plan::default()));
        }
        (cache::remarks(&revision.analysis) == remarks).then_some(())?;
        revision.translations = revision.analysis.translations();
        timings::begin("planning");
        let translations = &revision.translations;
        revision.planned =
            is_output_as_left.then(|| differing(root, translations, watches)).flatten();
        let few =
            revision.planned.as_ref().and_then(|it| pipeline::plan_some(root, translations, it));
        revision.planned.take_if(|_| few.is_none());
        let plan = few.or_else(|| pipeline::plan(root, translations, force).ok())?;
        plan.warnings().is_empty().then_some((revision, plan))
    }
}

/// Tells the workspace what has changed, and gives it the listings of the folders that have not.
fn changes(
    root: &Utf8Path,
    workspace: &Workspace,
    watches: &'static [Watch<'static>],
    stale: &[usize],
    unhidden: &[RelPath],
) -> Changes {
    let (files, mut changes) = (workspace.files(), Changes::default());
    for watch in stale.iter().map(|at| &watches[*at]) {
        let path = watch.absolute_path(root);
        match watch.role {
            Role::Input => files.add_changed_file(&path, &mut changes),
            Role::Folder => files.add_changed_folder(&path, watch.listing(), &mut changes),
            Role::Output | Role::Destination => {}
        }
    }
    for path in unhidden {
        let folder = root.join(path.parent().unwrap_or_default().as_str());
        files.add_changed_entry(&folder, path.file_name(), EntryKind::File, &mut changes);
    }
    // The stale folders have just been listed, so they are not asked for.
    let root = root.to_owned();
    files.recall_with(Box::new(move |folder| {
        let path = Watch::new(&root, folder.as_str(), Role::Folder).path;
        watches[find(watches, &path, Role::Folder)?].listing().filter(|_| !cache::holds(&path))
    }));
    changes
}

/// Whether nothing else has changed since the watches were checked.
fn read_as_before(analysis: &Analysis, watches: &[Watch], stale: &[usize]) -> bool {
    let (root, inputs) = (&analysis.root, analysis.inputs());
    let mut read = cache::files(root, inputs, cache::config_digest(root));
    read.extend(inputs.folders.iter().map(|(path, folder)| Watch {
        digest: folder.listing.as_deref().map(|it| contents_digest(listing_text(it).as_bytes())),
        ..Watch::new(root, path, Role::Folder)
    }));
    read.iter().all(|now| {
        let then = find(watches, &now.path, now.role);
        then.is_none_or(|at| watches[at].digest == now.digest || stale.binary_search(&at).is_ok())
    })
}

/// The files of each translation that the last run did not generate as they are now. `None` if it
/// generated one that is now gone.
fn differing(
    root: &Utf8Path,
    translations: &[Translation],
    watches: &[Watch],
) -> Option<Vec<Vec<RelPath>>> {
    let generated = watches.iter().filter_map(|it| Some((&*it.path, it.past.generated?)));
    let generated: FastMap<&str, u64> = generated.collect();
    let (mut kept, mut all) = (0, Vec::new());
    for Translation { folder, files, .. } in translations {
        let start = Watch::new(root, folder.as_str(), Role::Output).path;
        let then = |path: &RelPath| match &*start {
            "" => generated.get(path.as_str()),
            start => generated.get(&*[start, path].join("/")),
        };
        let differing = Vec::from_iter(files)
            .into_par_iter()
            .filter(|(path, file)| then(path) != Some(&generated_digest(file)));
        let differing: Vec<RelPath> = differing.map(|(path, _)| path.clone()).collect();
        let new = differing.iter().filter(|path| then(path).is_none()).count();
        kept += files.len() - new;
        all.push(differing);
    }
    (kept == generated.len()).then_some(all)
}
