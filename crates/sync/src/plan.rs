//! Works out what has to change on disk, and which conflicts prevent that.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};
use rayon::prelude::*;
use unbazel_ir::{Code, Diagnostic, FastMap, FileSet, OutputFile, Ownership, RelPath};

use crate::destination::{self, Access, Outside};
use crate::disk::{self, Found, Inspector, failure};
use crate::follow::{self, Follower};
use crate::manifest::{
    self, ATTRIBUTES, ATTRIBUTES_TEXT, Claim, Journal, MANIFEST, Manifest, OutputId,
};
use crate::owner::{Neighbours, Unlisted};
use crate::record::Record;
use crate::revise::{self, State};
use crate::text::{is_same, with_line_ends_of};
use crate::wanted::{Last, Wanted};
use crate::{Change, Output, unmerged};

/// What the user has decided about a run.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    /// Whether edits to generated text are undone, instead of being conflicts.
    pub force: bool,
    pub outside: Outside,
    /// Whether the run repeats a recorded conversion, whose files are ours even without a manifest.
    pub is_repeat: bool,
}

#[derive(Debug, Default)]
pub struct Plan {
    pub(crate) workspace: Utf8PathBuf,
    /// In the order in which they are made: the manifest is last.
    pub(crate) changes: Vec<Change>,
    pub(crate) warnings: Vec<Diagnostic>,
    pub(crate) claims: Vec<Claim>,
    /// The journal of a run that did not finish.
    pub(crate) interrupted: Option<Journal>,
    /// Deleted files, each as its output folder and its path there. Empty parents are removed too.
    pub(crate) vacated: Vec<(Utf8PathBuf, RelPath)>,
    /// Where the outputs lay after the last run.
    pub(crate) origins: Vec<OutputId>,
    pub(crate) ejected: BTreeSet<String>,
    /// The generated files that are people's, by their path from the workspace root.
    unlisted: Vec<String>,
    /// Whether the manifest on disk already covers the files, though its text may differ.
    is_manifest_enough: bool,
}

impl Plan {
    /// An empty plan. `open` lists the output folders that the run may change.
    pub(crate) fn new(
        workspace: &Utf8Path,
        mut interrupted: Option<Journal>,
        open: &[Utf8PathBuf],
    ) -> Self {
        // The files that the journal names get deleted, and the journal may come from an attacker.
        if let Some(journal) = &mut interrupted {
            journal.staged.retain(|path| destination::may_have_staged(workspace, path, open));
        }
        Self { workspace: workspace.to_owned(), interrupted, ..Self::default() }
    }

    /// Two back ends can share a file, which is changed once.
    pub(crate) fn sort(&mut self) {
        self.changes.par_sort_by(|a, b| a.path.cmp(&b.path));
        self.changes.dedup_by(|a, b| a.path == b.path);
    }

    /// Whether people have taken over any package.
    pub fn has_ejected(&self) -> bool {
        !self.ejected.is_empty()
    }

    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// The changes that a check reports. The manifest is left out if it only follows other files,
    /// or if it would only be tidied after a merge.
    pub fn drift(&self) -> &[Change] {
        match self.changes.split_last() {
            Some((last, others))
                if last.path == MANIFEST && (self.is_manifest_enough || !others.is_empty()) =>
            {
                others
            }
            _ => &self.changes,
        }
    }

    /// The [`digest`](crate::digest) of each generated file that it writes, by its path from the workspace root.
    pub fn digests(&self) -> impl Iterator<Item = (String, &str)> {
        self.claims.iter().map(|claim| (claim.output.path(&claim.file), claim.digest.as_str()))
    }

    /// The files of the outputs that are ejected or declined, which the manifest does not list.
    pub fn unlisted(&self) -> &[String] {
        &self.unlisted
    }

    /// Warnings about files that need a person's attention, such as those that are left behind.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// Writes (or with `None` deletes) one of unbazel's own records, such as `unbazel.toml`, in the
    /// same transaction. `path` is from the workspace root. Line ends alone are no change.
    pub fn also_write(&mut self, path: &str, contents: Option<Vec<u8>>) -> Result<(), Diagnostic> {
        let before =
            disk::read(&self.workspace.join(path)).map_err(|e| failure("read", path, &e))?;
        let after = match (&before, contents) {
            (None, None) => return Ok(()),
            (Some(before), Some(after)) if is_same(before, &after) => return Ok(()),
            (Some(before), Some(after)) => Some(with_line_ends_of(before, after)),
            (_, after) => after,
        };
        let change = Change::new(path.to_owned(), before, after);
        let manifest = self.changes.iter().position(|change| change.path == MANIFEST);
        // A new folder is staged as a whole, so the changes in it must stay together.
        let folder = path.rfind('/').map(|at| &path[..=at]).filter(|it| !MANIFEST.starts_with(it));
        let neighbour =
            folder.and_then(|it| self.changes.iter().rposition(|c| c.path.starts_with(it)));
        let place = neighbour.map(|at| at + 1).or(manifest);
        self.changes.insert(place.unwrap_or(self.changes.len()), change);
        Ok(())
    }

    /// Writes the manifest, and the attributes with which git merges it unless people have their own.
    pub(crate) fn write_manifest(&mut self, text: String) -> Result<(), Diagnostic> {
        if manifest::read_text(&self.workspace, ATTRIBUTES)?.is_none() {
            self.also_write(ATTRIBUTES, Some(ATTRIBUTES_TEXT.into()))?;
        }
        self.also_write(MANIFEST, Some(text.into_bytes()))
    }
}

/// Plans the changes for `outputs`, and writes nothing. A file that this workspace did not write is
/// a conflict whatever the choices are, and so is a change that could lose hand-written text. A
/// back end that is not among `outputs` loses its unedited files.
pub fn plan(
    workspace: &Utf8Path,
    outputs: &[Output],
    choices: &Choices,
) -> Result<Plan, Vec<Diagnostic>> {
    let (mut last, interrupted) = Manifest::read(workspace).map_err(|error| vec![error])?;
    let ids: Vec<OutputId> = outputs.iter().map(|output| output.id(workspace)).collect();
    let access =
        |id: &OutputId| destination::require_access(workspace, &id.folder, &choices.outside);
    let accesses: Vec<Access> =
        ids.iter().map(access).collect::<Result<_, _>>().map_err(|error| vec![error])?;
    let folders: Vec<Utf8PathBuf> = outputs.iter().map(|output| output.folder.clone()).collect();
    let no_files = FileSet::new();
    for id in
        Vec::from_iter(last.outputs.keys().filter(|id| is_open(workspace, id, choices)).cloned())
    {
        let files = ids.iter().position(|it| *it == id).map_or(&no_files, |at| outputs[at].files);
        last.recall(workspace, &id, files).map_err(|error| vec![error])?;
    }
    let mut planner = Planner {
        workspace,
        choices,
        plan: Plan::new(workspace, interrupted, &folders),
        neighbours: Neighbours::new(workspace),
        last: &last,
        next: Manifest { ejected: last.ejected.clone(), ..Manifest::default() },
        wanted: FastMap::default(),
        emptied: BTreeSet::new(),
        errors: Vec::new(),
    };
    let others = last.outputs.iter().filter(|(id, _)| !ids.contains(id));
    planner.next.outputs.extend(others.map(|(id, records)| (id.clone(), records.clone())));

    for ((id, output), access) in ids.iter().zip(outputs).zip(accesses) {
        let compared = planner.compare(id, output, access);
        planner.errors.extend(compared.err());
    }
    for id in &ids {
        for (path, record) in last.outputs.get(id).into_iter().flatten() {
            let retired = planner.retire(id, path, record);
            planner.errors.extend(retired.err());
        }
        for former in former_outputs(&last, id) {
            let left = planner.leave(former);
            planner.errors.extend(left.err());
        }
    }

    let is_dropped = |id: &&OutputId| ids.iter().all(|it| it.back_end != id.back_end);
    for id in last.outputs.keys().filter(is_dropped) {
        let dropped = planner.drop_output(id);
        planner.errors.extend(dropped.err());
    }

    let Planner { mut plan, next, mut errors, .. } = planner;
    plan.is_manifest_enough = last.covers(&next);
    plan.ejected.clone_from(&next.ejected);
    plan.sort();
    let paths = plan.changes.iter().map(|change| change.path.as_str());
    errors.extend(paths.filter_map(|path| destination::refuse_version_control(path).err()));
    errors.extend(plan.write_manifest(next.text()).err());
    if errors.is_empty() { Ok(plan) } else { Err(errors) }
}

/// The paths of a new `output` that are taken by something that this workspace did not write.
pub fn foreign_files(workspace: &Utf8Path, output: &Output) -> Result<Vec<RelPath>, Diagnostic> {
    let ((manifest, _), id) = (Manifest::read(workspace)?, output.id(workspace));
    let (inspector, neighbours) = (Inspector::new(&output.folder), Neighbours::new(workspace));
    let unlisted = Unlisted::new(workspace, &manifest, &id, output, false);
    let is_foreign = |path: &RelPath, file: &OutputFile| {
        let last = last(&manifest, &id, path, &unlisted);
        let record = output.record(path, file, None);
        let wanted = Wanted { id: &id, path, file, record: &record, last, moved: None };
        wanted.change(&inspector, &neighbours, true).is_err_and(|it| it.code == Code::ForeignFile)
    };
    let files = output.files.par_iter().filter(|(_, file)| !manifest.is_ejected(file));
    let files = files.filter(|(_, file)| file.ownership != Ownership::Offered);
    Ok(files.filter(|(path, file)| is_foreign(path, file)).map(|(path, _)| path.clone()).collect())
}

fn last<'a>(
    manifest: &'a Manifest,
    id: &OutputId,
    path: &RelPath,
    unlisted: &'a Unlisted,
) -> Last<'a> {
    let record = manifest.outputs.get(id).and_then(|records| records.get(path));
    record.map_or(Last::Unlisted(unlisted), |record| Last::Listed(&record.proof))
}

/// Whether `file` is optional ([`Ownership::Offered`]), and something else lies at its path.
fn is_declined(inspector: &Inspector, path: &RelPath, file: &OutputFile) -> bool {
    file.ownership == Ownership::Offered
        && match inspector.inspect(path) {
            Ok(Found::File { contents, .. }) => !is_same(&contents, &file.contents),
            Ok(Found::Obstacle(_)) => true,
            // Comparing the file meets the error again, and reports it.
            Ok(Found::Nothing) | Err(_) => false,
        }
}

/// The other folders that the back end of `id` has written in.
fn former_outputs<'a>(manifest: &'a Manifest, id: &OutputId) -> impl Iterator<Item = &'a OutputId> {
    manifest.outputs.keys().filter(move |other| other.back_end == id.back_end && *other != id)
}

fn is_open(workspace: &Utf8Path, id: &OutputId, choices: &Choices) -> bool {
    destination::access(workspace, &id.folder, &choices.outside)
        .is_ok_and(|it| it != Access::Refused)
}

/// A warning if a change mends the generated text of a merge, and people's text still conflicts.
fn unsettled(change: &Change) -> Option<Diagnostic> {
    unmerged::sides(change.before.as_ref()?).and(unmerged::sides(change.after.as_ref()?))?;
    let message = format!("{} still has a git conflict, in your own text", change.path);
    Some(Diagnostic::warning(Code::EditedOutput, message).with_help("settle it by hand".to_owned()))
}

struct Planner<'a> {
    workspace: &'a Utf8Path,
    choices: &'a Choices,
    plan: Plan,
    neighbours: Neighbours<'a>,
    last: &'a Manifest,
    next: Manifest,
    /// The files that the outputs have now, by their path from the workspace root.
    wanted: FastMap<String, (&'a OutputId, &'a OutputFile)>,
    /// The files whose additions move to another, by their path from the workspace root.
    emptied: BTreeSet<String>,
    errors: Vec<Diagnostic>,
}

impl<'a> Planner<'a> {
    /// Plans the files that an output has now.
    fn compare(
        &mut self,
        id: &'a OutputId,
        output: &'a Output,
        access: Access,
    ) -> Result<(), Diagnostic> {
        let (workspace, manifest, force) = (self.workspace, self.last, self.choices.force);
        let inspector = Inspector::new(&output.folder);
        let (ejected, files): (Vec<_>, Vec<_>) =
            output.files.iter().partition(|it| manifest.is_ejected(it.1));
        let (declined, files): (Vec<_>, Vec<_>) =
            files.into_iter().partition(|(path, file)| is_declined(&inspector, path, file));
        self.plan.unlisted.extend(ejected.iter().chain(&declined).map(|(path, _)| id.path(path)));
        for (path, file) in declined.iter().chain(&files) {
            let reserved = self.reserve(id, path, file);
            self.errors.extend(reserved.err());
        }

        let neighbours = &self.neighbours;
        let former: Vec<&OutputId> =
            former_outputs(manifest, id).filter(|it| self.is_open(it)).collect();
        let has_moved = !manifest.outputs.contains_key(id) && !former.is_empty();
        let origins = if has_moved { former.as_slice() } else { &[id] };
        self.plan.origins.extend(origins.iter().copied().cloned());
        follow::check_ejected(workspace, manifest, id, &former, output.files)?;
        let (former, all) = (&former, output.files);
        let follower = Follower { workspace, neighbours, manifest, id, files: all, former, force };
        let moves = follower.moves()?;
        let was_written = self.choices.is_repeat && access == Access::Own;
        let unlisted = Unlisted::new(workspace, manifest, id, output, was_written);
        let compare = |(path, file): &(&RelPath, &OutputFile)| {
            let listed = manifest.outputs.get(id).and_then(|records| records.get(*path));
            let (record, last) =
                (output.record(path, file, listed), last(manifest, id, path, &unlisted));
            let wanted =
                Wanted { id, path, file, record: &record, last, moved: moves.revisions.get(*path) };
            let change = wanted.change(&inspector, neighbours, force);
            ((*path).clone(), record, change)
        };
        let compared: Vec<_> = files.par_iter().map(compare).collect();
        let mut records = Vec::with_capacity(files.len());
        for (path, record, change) in compared {
            records.push((path, record));
            match change {
                Ok(Some((claim, change))) => {
                    self.plan.warnings.extend(unsettled(&change));
                    self.plan.claims.push(claim);
                    self.plan.changes.push(change);
                }
                Ok(None) => {}
                Err(error) => self.errors.push(error),
            }
        }
        self.next.outputs.insert(id.clone(), records.into_iter().collect());
        self.emptied.extend(moves.emptied);
        Ok(())
    }

    /// Whether the run may change a folder that is no longer an output.
    fn is_open(&self, id: &OutputId) -> bool {
        is_open(self.workspace, id, self.choices)
    }

    /// Two back ends can share a file only if they agree on it.
    fn reserve(
        &mut self,
        id: &'a OutputId,
        path: &RelPath,
        file: &'a OutputFile,
    ) -> Result<(), Diagnostic> {
        match self.wanted.insert(id.path(path), (id, file)) {
            Some((other, theirs)) if theirs.contents != file.contents => {
                let message = format!(
                    "{} and {} both generate {}",
                    other.back_end,
                    id.back_end,
                    id.path(path)
                );
                let help = "give them different output folders".to_owned();
                Err(Diagnostic::error(Code::OutputCollision, message).with_help(help))
            }
            _ => Ok(()),
        }
    }

    /// Deletes a file of the last run if it is no longer wanted and has nothing of people's in it.
    fn retire(&mut self, id: &OutputId, path: &RelPath, record: &Record) -> Result<(), Diagnostic> {
        let (shown, folder) = (id.path(path), self.workspace.join(&id.folder));
        let is_shared = || {
            let mut others =
                self.next.outputs.iter().filter(|(other, _)| other.folder == id.folder);
            others.any(|(_, records)| records.contains_key(path))
        };
        let is_ejected = record.package.as_ref().is_some_and(|it| self.last.ejected.contains(it));
        if self.wanted.contains_key(&shown) || is_ejected || is_shared() {
            return Ok(());
        }
        match inspect(&folder, path, &shown)? {
            Found::Obstacle(_) => return Ok(()),
            Found::Nothing => {}
            Found::File { .. } if self.neighbours.owner_of(&shown)?.is_some() => return Ok(()),
            Found::File { contents, .. } => {
                let is_disposable = match revise::state(&contents, &record.proof) {
                    State::AsWritten => true,
                    State::Edited => self.choices.force,
                    State::Extended => self.emptied.contains(&shown),
                };
                if !is_disposable {
                    // It stays on record, so that it is updated if its package comes back.
                    let records = self.next.outputs.entry(id.clone()).or_default();
                    records.insert(path.clone(), record.clone());
                    self.warn(
                        format!("{shown} is no longer generated, but stays because it was edited"),
                        "delete it once you have saved what you need".to_owned(),
                    );
                    return Ok(());
                }
                self.plan.changes.push(Change::deletion(id, path, record, contents));
            }
        }
        self.plan.vacated.push((folder, path.clone()));
        Ok(())
    }

    /// Deletes the unedited files of a back end that is no longer chosen.
    fn drop_output(&mut self, id: &OutputId) -> Result<(), Diagnostic> {
        if !self.is_open(id) {
            return self.leave(id);
        }
        let records = self.next.outputs.remove(id).unwrap_or_default();
        records.iter().try_for_each(|(path, record)| self.retire(id, path, record))
    }

    /// Handles the old folder of an output that has moved. Its files stay until a person deletes
    /// them. Only those whose additions moved are deleted, so that nobody edits the stale copy.
    fn leave(&mut self, id: &OutputId) -> Result<(), Diagnostic> {
        let (folder, is_open) = (self.workspace.join(&id.folder), self.is_open(id));
        let mut records = self.next.outputs.remove(id).unwrap_or_default();
        let (mut remains, mut edited) = (false, Vec::new());
        for (path, record) in std::mem::take(&mut records) {
            let shown = id.path(&path);
            if !is_open {
                remains |= self.workspace.join(&shown).exists();
            } else if let Found::File { contents, .. } = inspect(&folder, &path, &shown)? {
                if self.wanted.contains_key(&shown) && *path != *destination::OWNER_NOTE {
                    continue;
                }
                if self.emptied.contains(&shown) {
                    self.plan.changes.push(Change::deletion(id, &path, &record, contents));
                    self.plan.vacated.push((folder.clone(), path));
                    continue;
                }
                remains |= !self.wanted.contains_key(&shown);
                if revise::state(&contents, &record.proof) != State::AsWritten {
                    edited.push(shown);
                }
            }
            records.insert(path, record);
        }
        if remains {
            self.next.outputs.insert(id.clone(), records);
            let location = if id.folder.is_empty() { "the source tree" } else { &id.folder };
            let mut help = format!("delete its files, which {MANIFEST} lists");
            if !edited.is_empty() {
                help += &format!(
                    "
but first save your edits to {}",
                    edited.join(", ")
                );
            }
            self.warn(
                format!("the {} output in {location} is no longer kept up to date", id.back_end),
                help,
            );
        }
        Ok(())
    }

    fn warn(&mut self, message: String, help: String) {
        self.plan.warnings.push(Diagnostic::warning(Code::LeftBehind, message).with_help(help));
    }
}

pub(crate) fn inspect(folder: &Utf8Path, path: &RelPath, shown: &str) -> Result<Found, Diagnostic> {
    Inspector::new(folder).inspect(path).map_err(|error| failure("read", shown, &error))
}
