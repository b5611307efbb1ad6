//! Brings the output up to date from the ledger of the last run, without loading what has not changed.
//!
//! The back ends get the whole project, as in any run. They also write all of it, unless it differs only
//! by [`Touches`]. Any doubt, and any error, leads to a whole run.

use std::collections::BTreeSet;

use camino::Utf8Path;
use rayon::prelude::*;
use unbazel_bazel::{Changes, EntryKind, Ledger, Touches, Workspace};
use unbazel_ir::{OutputFile, RelPath};
use unbazel_sync::Plan;

use super::cache::{self, Details, LastRun};
use super::watch::{Role, Watch, contents_digest, find, generated_digest, listing_text};
use crate::config::{Config, FILE_NAME};
use crate::pipeline::{self, Analysis, Translation};
use crate::timings;

pub struct Revision {
    pub analysis: Analysis,
    /// They may have only the files that were planned. There are none if nothing differs.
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
        let touches = revised.touches.filter(|_| is_output_as_left);
        let plan = match touches.and_then(|touches| revision.plan_touched(&touches)) {
            Some(plan) => plan,
            None => revision.plan_all(is_output_as_left, force)?,
        };
        Some((revision, plan))
    }

    /// Translates only the packages that were touched.
    fn plan_touched(&mut self, touches: &Touches) -> Option<Plan> {
        if touches.is_empty() {
            return Some(Plan::default());
        }
        let (analysis, mut translations, mut planned) = (&self.analysis, Vec::new(), Vec::new());
        for back_end in analysis.config.outputs.keys() {
            let [then, now] = analysis.translate_again(*back_end, touches)?;
            // This shows that the packages come out by themselves as they do among all others.
            (self.differing(&then).is_empty() && then.files.keys().eq(now.files.keys()))
                .then_some(())?;
            planned.push(self.differing(&now));
            translations.push(now);
        }
        let plan = pipeline::plan_some(&analysis.root, &translations, &planned)?;
        (self.translations, self.planned) = (translations, Some(planned));
        Some(plan)
    }

    fn plan_all(&mut self, is_output_as_left: bool, force: bool) -> Option<Plan> {
        (cache::remarks(&self.analysis) == self.remarks).then_some(())?;
        self.translations = self.analysis.translations();
        timings::begin("planning");
        let (root, translations) = (&self.analysis.root, &self.translations);
        let few = is_output_as_left.then(|| {
            let planned = Vec::from_iter(translations.iter().map(|it| self.differing(it)));
            let kept = translations.iter().zip(&planned).map(|(translation, differing)| {
                let new =
                    differing.iter().filter(|path| self.generated(translation, path).is_none());
                translation.files.len() - new.count()
            });
            let earlier = self.watches.iter().filter(|watch| watch.past.generated.is_some());
            (kept.sum::<usize>() == earlier.count()).then_some(())?;
            let plan = pipeline::plan_some(root, translations, &planned)?;
            Some((pipeline::complete(root, translations, plan).ok()?, planned))
        });
        let (plan, planned) = few.flatten().unzip();
        let plan = plan.or_else(|| pipeline::plan(root, translations, force).ok())?;
        self.planned = planned;
        plan.warnings().is_empty().then_some(plan)
    }

    /// The digest of what the last run generated at a path of an output.
    fn generated(&self, translation: &Translation, path: &RelPath) -> Option<u64> {
        let path = translation.folder.join(path.as_str());
        let path = Watch::new(&self.analysis.root, path.as_str(), Role::Output).path;
        self.watches[find(self.watches, &path, Role::Output)?].past.generated
    }

    /// The files that the last run did not generate as they are in `translation`.
    fn differing(&self, translation: &Translation) -> Vec<RelPath> {
        let differs = |(path, file): &(&RelPath, &OutputFile)| {
            self.generated(translation, path) != Some(generated_digest(file))
        };
        let files = Vec::from_iter(&translation.files).into_par_iter();
        files.filter(differs).map(|(path, _)| path.clone()).collect()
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
