//! Sums up the proposed snapshots, and gathers those that got the same change.

use std::collections::BTreeSet;

use itertools::Itertools;
use unbazel_sync::{Change, relative_path};

use super::snapshot::{GAPS, sections};
use super::store::{Proposal, Store};
use crate::drift::cache::{self, LastRun};
use crate::drift::{self, Edit, Overview, history};
use crate::pipeline::{Analysis, Translation};

/// Proposals that one verdict settles.
pub struct Batch<'a> {
    /// There is at least one.
    pub proposals: Vec<&'a Proposal>,
    /// What each of them got.
    pub edits: BTreeSet<Edit>,
}

impl Batch<'_> {
    /// The titles of its proposals, or for several, their change and their names.
    pub fn title(&self) -> String {
        let [_, _, ..] = self.proposals.as_slice() else {
            return self.proposals.iter().map(|it| it.title()).collect();
        };
        let names = self.proposals.iter().map(|it| format!("{} ({})", it.name, it.back_end.name()));
        let place = format!("{} snapshots", self.proposals.len());
        format!("{}: {}", drift::what(&self.edits, &place), drift::listed(names, 5))
    }
}

/// The summary of `proposals`, and their batches in the order of the first proposal of each.
pub fn gather<'a>(
    analysis: &Analysis,
    store: &Store,
    proposals: &[&'a Proposal],
) -> (Overview, Vec<Batch<'a>>) {
    let each = proposals.iter().map(|it| changes(analysis, it)).collect_vec();
    let all = each.concat();
    // Git knows when the snapshots were recorded. The cache knows only of the last `sync`.
    let paths = proposals.iter().map(|it| it.path.as_str());
    let from_git = || history::changed_files(&analysis.root, cache::files_read(analysis), paths);
    let from_cache = || Some(LastRun::read(&analysis.root)?.changed_files(analysis));
    let changed = (!all.is_empty()).then(|| from_git().or_else(from_cache)).flatten();
    let changed = changed.unwrap_or_default();
    let drifts = drift::explain(analysis, &all, &changed);
    let outputs = store.translations.iter().map(Translation::located);
    let overview = Overview::new(analysis, outputs, &drifts, &changed);

    let (mut batches, mut of_files) = (Vec::<Batch>::new(), overview.edits.iter());
    for (proposal, changes) in proposals.iter().zip(&each) {
        let edits: BTreeSet<Edit> =
            of_files.by_ref().take(changes.len()).flatten().cloned().collect();
        // Only words say all there is to a change. Two new targets may have nothing in common.
        let is_told = edits.iter().all(|it| matches!(it, Edit::Added(_) | Edit::Removed(_)));
        match batches.iter_mut().find(|it| is_told && !edits.is_empty() && it.edits == edits) {
            Some(batch) => batch.proposals.push(proposal),
            None => batches.push(Batch { proposals: vec![proposal], edits }),
        }
    }
    (overview, batches)
}

/// The files of a snapshot that differ, as if they lay in the output.
fn changes(analysis: &Analysis, proposal: &Proposal) -> Vec<Change> {
    let (folder, _) = analysis.layout_of(proposal.back_end);
    let new = proposal.new.as_ref().map(|it| it.body.as_str());
    let [old, new] = [proposal.old.as_deref(), new].map(|it| sections(it.unwrap_or_default()));
    let change = |title: &str| {
        let [before, after] = [&old, &new].map(|sections| {
            let section = sections.iter().find(|(own, _)| *own == title);
            section.map(|(_, text)| text.trim_end().as_bytes().to_vec())
        });
        let path = match title == GAPS {
            true => proposal.path.clone(),
            false => relative_path(&analysis.root, &folder.join(title)),
        };
        // The list of gaps is part of the snapshot, so it is empty where it would be missing.
        let side = |text: Option<Vec<u8>>| text.or_else(|| (path == proposal.path).then(Vec::new));
        let mut change = Change::new(path.clone(), side(before), side(after));
        change.back_end = Some(proposal.back_end.name().to_owned());
        change.package = proposal.name.contains("//").then(|| proposal.name.clone());
        (change.before != change.after).then_some(change)
    };
    old.iter().chain(&new).map(|(title, _)| *title).unique().filter_map(change).collect()
}
