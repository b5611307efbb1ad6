//! Works out what has to change on disk, and what stands in the way.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use rayon::prelude::*;
use unbazel_ir::{Diagnostic, FastMap, FileSet, OutputFile, Ownership, RelPath, Span};

use crate::Change;
use crate::disk::{self, Found, Inspector, failure};
use crate::manifest::{Claim, Journal, MANIFEST, Manifest, OutputId, Record};
use crate::marks::Parts;
use crate::revise::{self, State};
use crate::text::{digest, is_same, lines, normalized, with_line_ends_of};

/// What one back end generated, and where it goes.
#[derive(Clone, Debug)]
pub struct Output<'a> {
    pub back_end: &'a str,
    /// Absolute.
    pub folder: Utf8PathBuf,
    pub files: &'a FileSet,
}

impl Output<'_> {
    fn id(&self, workspace: &Utf8Path) -> OutputId {
        OutputId { back_end: self.back_end.to_owned(), folder: disk::way(workspace, &self.folder) }
    }
}

#[derive(Debug)]
pub struct Plan {
    pub(crate) workspace: Utf8PathBuf,
    /// In the order in which they are made: the manifest is last.
    pub(crate) changes: Vec<Change>,
    pub(crate) warnings: Vec<Diagnostic>,
    pub(crate) claims: Vec<Claim>,
    /// The journal of a run that did not finish.
    pub(crate) interrupted: Option<Journal>,
    /// Files that go, or have gone, each with the output folder that ends the pruning of its parents.
    pub(crate) vacated: Vec<(Utf8PathBuf, RelPath)>,
}

impl Plan {
    pub(crate) fn new(workspace: &Utf8Path, interrupted: Option<Journal>) -> Self {
        Self {
            workspace: workspace.to_owned(),
            changes: Vec::new(),
            warnings: Vec::new(),
            claims: Vec::new(),
            interrupted,
            vacated: Vec::new(),
        }
    }

    /// Two back ends can share a file, which is changed once.
    pub(crate) fn sort(&mut self) {
        self.changes.par_sort_by(|a, b| a.path.cmp(&b.path));
        self.changes.dedup_by(|a, b| a.path == b.path);
    }

    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// The [`digest`] of each generated file that it writes, by its path from the workspace root.
    pub fn digests(&self) -> impl Iterator<Item = (String, &str)> {
        self.claims.iter().map(|claim| (claim.output.path(&claim.file), claim.digest.as_str()))
    }

    /// About files that are left behind.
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
        let change = Change {
            path: path.to_owned(),
            back_end: None,
            package: None,
            before,
            after,
            executable: false,
            is_reproducible: false,
            may_lack_folder: false,
        };
        let manifest = self.changes.iter().position(|change| change.path == MANIFEST);
        self.changes.insert(manifest.unwrap_or(self.changes.len()), change);
        Ok(())
    }
}

/// Reads only. With `force`, edits to generated text are undone instead of being conflicts; a file
/// that we never wrote is a conflict all the same. Back ends that are not among `outputs` are left
/// as they are.
pub fn plan(
    workspace: &Utf8Path,
    outputs: &[Output],
    force: bool,
) -> Result<Plan, Vec<Diagnostic>> {
    let (last, interrupted) = Manifest::read(workspace).map_err(|error| vec![error])?;
    let mut planner = Planner {
        plan: Plan::new(workspace, interrupted),
        next: Manifest { ejected: last.ejected.clone(), outputs: BTreeMap::new() },
        last: &last,
        wanted: FastMap::default(),
        force,
    };
    let ids: Vec<OutputId> = outputs.iter().map(|output| output.id(workspace)).collect();
    let others = last.outputs.iter().filter(|(id, _)| !ids.contains(id));
    planner.next.outputs.extend(others.map(|(id, records)| (id.clone(), records.clone())));

    let mut errors = Vec::new();
    for (id, output) in ids.iter().zip(outputs) {
        let (inspector, records) = (Inspector::new(&output.folder), last.outputs.get(id));
        let files = output.files.iter().filter(|(_, file)| !is_ejected(&last, file));
        let (declined, files): (Vec<_>, Vec<_>) =
            files.partition(|(path, file)| is_declined(&inspector, path, file));
        for (path, file) in declined {
            errors.extend(planner.reserve(id, path, file).err());
        }
        let compare = |(path, file): &(&RelPath, &OutputFile)| {
            let record = record(file);
            let wanted = Wanted {
                id,
                path,
                file,
                record: &record,
                last: records.and_then(|it| it.get(*path)),
            };
            let change = wanted.change(&inspector, force);
            (record, change)
        };
        let compared: Vec<_> = files.par_iter().map(compare).collect();
        let mut records = Vec::with_capacity(files.len());
        for ((path, file), (record, change)) in files.into_iter().zip(compared) {
            records.push((path.clone(), record));
            match planner.reserve(id, path, file).and(change) {
                Ok(Some((claim, change))) => {
                    planner.plan.claims.push(claim);
                    planner.plan.changes.push(change);
                }
                Ok(None) => {}
                Err(error) => errors.push(error),
            }
        }
        planner.next.outputs.insert(id.clone(), records.into_iter().collect());
    }
    for (id, output) in ids.iter().zip(outputs) {
        for (path, record) in last.outputs.get(id).into_iter().flatten() {
            errors.extend(planner.retire(id, &output.folder, path, record).err());
        }
    }
    planner.note_moves(&ids);

    let Planner { mut plan, next, .. } = planner;
    plan.sort();
    errors.extend(plan.also_write(MANIFEST, Some(next.text().into_bytes())).err());
    if errors.is_empty() { Ok(plan) } else { Err(errors) }
}

/// Like [`plan`], for some marked files that the manifest has already. All others are left alone.
pub fn plan_revision(workspace: &Utf8Path, output: &Output) -> Result<Plan, Diagnostic> {
    let (mut plan, id) = (Plan::new(workspace, None), output.id(workspace));
    let inspector = Inspector::new(&output.folder);
    for (path, file) in output.files {
        let record = record(file);
        let wanted = Wanted { id: &id, path, file, record: &record, last: Some(&record) };
        if let Some((claim, change)) = wanted.change(&inspector, false)? {
            plan.claims.push(claim);
            plan.changes.push(change);
        }
    }
    plan.sort();
    Ok(plan)
}

/// What lies between the marks of a file in an output folder, unless it was edited.
pub fn generated_text(folder: &Utf8Path, path: &RelPath) -> Option<Vec<u8>> {
    let Ok(Found::File { contents, .. }) = Inspector::new(folder).inspect(path) else {
        return None;
    };
    let parts = Parts::of(&contents).filter(Parts::is_intact)?;
    Some(normalized(&parts.generated()).into_owned())
}

fn record(file: &OutputFile) -> Record {
    Record { package: file.package.as_ref().map(ToString::to_string), proof: revise::proof(file) }
}

/// The paths in `output` at which something lies that we did not write.
pub fn foreign_files(workspace: &Utf8Path, output: &Output) -> Vec<RelPath> {
    let (manifest, _) = Manifest::read(workspace).unwrap_or_default();
    let records = manifest.outputs.get(&output.id(workspace));
    let inspector = Inspector::new(&output.folder);
    let is_foreign = |path: &RelPath, file: &OutputFile| match inspector.inspect(path) {
        Ok(Found::File { contents, .. }) => {
            !records.is_some_and(|it| it.contains_key(path))
                && !revise::is_recognised(file, &contents)
        }
        Ok(Found::Obstacle(_)) => true,
        Ok(Found::Nothing) | Err(_) => false,
    };
    let files = output.files.par_iter().filter(|(_, file)| !is_ejected(&manifest, file));
    let files = files.filter(|(_, file)| file.ownership != Ownership::Offered);
    files.filter(|(path, file)| is_foreign(path, file)).map(|(path, _)| path.clone()).collect()
}

/// Whether `file` is only offered, and something else lies at its path.
fn is_declined(inspector: &Inspector, path: &RelPath, file: &OutputFile) -> bool {
    file.ownership == Ownership::Offered
        && match inspector.inspect(path) {
            Ok(Found::File { contents, .. }) => !is_same(&contents, &file.contents),
            Ok(Found::Obstacle(_)) => true,
            Ok(Found::Nothing) | Err(_) => false,
        }
}

fn is_ejected(manifest: &Manifest, file: &OutputFile) -> bool {
    !manifest.ejected.is_empty()
        && file
            .package
            .as_ref()
            .is_some_and(|package| manifest.ejected.contains(&package.to_string()))
}

struct Planner<'a> {
    plan: Plan,
    last: &'a Manifest,
    next: Manifest,
    /// The files that the outputs have now, by their path from the workspace root.
    wanted: FastMap<String, (&'a OutputId, &'a OutputFile)>,
    force: bool,
}

/// A file that an output has now.
struct Wanted<'a> {
    id: &'a OutputId,
    path: &'a RelPath,
    file: &'a OutputFile,
    record: &'a Record,
    last: Option<&'a Record>,
}

impl Wanted<'_> {
    /// `None` if it is on disk already.
    fn change(
        &self,
        inspector: &Inspector,
        force: bool,
    ) -> Result<Option<(Claim, Change)>, Diagnostic> {
        let Self { id, path, file, record, last } = *self;
        let shown = id.path(path);
        let found = inspector.inspect(path).map_err(|error| failure("read", &shown, &error))?;
        let (before, after, conflict) = match found {
            Found::Nothing => (None, revise::fresh(file), None),
            Found::Obstacle(clause) => return Err(foreign(&shown, &clause)),
            Found::File { contents, .. }
                if last.is_none() && !revise::is_recognised(file, &contents) =>
            {
                return Err(foreign(&shown, "a file is there that unbazel did not write"));
            }
            Found::File { contents, executable } => {
                let revision = revise::revise(file, &contents, last.map(|record| &record.proof));
                if revision.contents == contents && (executable || !file.executable) {
                    return Ok(None);
                }
                (Some(contents), revision.contents, revision.conflict)
            }
        };
        let claim = Claim {
            output: id.clone(),
            file: path.to_string(),
            digest: digest(&after),
            record: record.clone(),
        };
        let change = Change {
            path: shown,
            back_end: Some(id.back_end.clone()),
            package: record.package.clone(),
            is_reproducible: before.is_none() || after == revise::fresh(file),
            may_lack_folder: before.is_none() && !inspector.has_seen_folder_of(path),
            before,
            after: Some(after),
            executable: file.executable,
        };
        match conflict.filter(|_| !force) {
            Some(problem) => Err(edited(&change, &problem, file.ownership)),
            None => Ok(Some((claim, change))),
        }
    }
}

impl<'a> Planner<'a> {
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
                Err(Diagnostic::error("output-collision", message).with_help(help))
            }
            _ => Ok(()),
        }
    }

    /// Deletes a file of the last run if it is no longer wanted and has nothing of people's in it.
    fn retire(
        &mut self,
        id: &OutputId,
        folder: &Utf8Path,
        path: &RelPath,
        record: &Record,
    ) -> Result<(), Diagnostic> {
        let shown = id.path(path);
        let is_shared = || {
            let mut others =
                self.next.outputs.iter().filter(|(other, _)| other.folder == id.folder);
            others.any(|(_, records)| records.contains_key(path))
        };
        let is_ejected = record.package.as_ref().is_some_and(|it| self.last.ejected.contains(it));
        if self.wanted.contains_key(&shown) || is_ejected || is_shared() {
            return Ok(());
        }
        match inspect(folder, path, &shown)? {
            Found::Obstacle(_) => return Ok(()),
            Found::Nothing => {}
            Found::File { contents, .. } => match revise::state(&contents, &record.proof) {
                state if state == State::AsWritten || state == State::Edited && self.force => {
                    self.plan.changes.push(Change {
                        path: shown,
                        back_end: Some(id.back_end.clone()),
                        package: record.package.clone(),
                        before: Some(contents),
                        after: None,
                        executable: false,
                        is_reproducible: false,
                        may_lack_folder: false,
                    });
                }
                _ => {
                    // It stays on record, so that it is updated if its package comes back.
                    self.next
                        .outputs
                        .entry(id.clone())
                        .or_default()
                        .insert(path.clone(), record.clone());
                    let message =
                        format!("{shown} is no longer generated, but stays because it was edited");
                    let help = "delete it once you have saved what you need".to_owned();
                    self.plan
                        .warnings
                        .push(Diagnostic::warning("left-behind", message).with_help(help));
                    return Ok(());
                }
            },
        }
        self.plan.vacated.push((folder.to_owned(), path.clone()));
        Ok(())
    }

    /// Nothing is deleted outside the present outputs, so one that moved stays until people delete it.
    fn note_moves(&mut self, present: &[OutputId]) {
        self.next.outputs.retain(|id, records| {
            if present.contains(id) || present.iter().all(|it| it.back_end != id.back_end) {
                return true;
            }
            let exists = |path: &RelPath| self.plan.workspace.join(id.path(path)).exists();
            let remains = records.keys().any(exists);
            if remains {
                let folder = if id.folder.is_empty() { "the source tree" } else { &id.folder };
                let message =
                    format!("the {} output in {folder} is no longer kept up to date", id.back_end);
                let help = format!("delete its files, which {MANIFEST} lists");
                self.plan
                    .warnings
                    .push(Diagnostic::warning("left-behind", message).with_help(help));
            }
            remains
        });
    }
}

pub(crate) fn inspect(folder: &Utf8Path, path: &RelPath, shown: &str) -> Result<Found, Diagnostic> {
    Inspector::new(folder).inspect(path).map_err(|error| failure("read", shown, &error))
}

fn foreign(path: &str, clause: &str) -> Diagnostic {
    Diagnostic::error("foreign-file", format!("cannot write {path}: {clause}"))
        .with_help("move it away, or convert into another folder with `--out DIR`".to_owned())
}

fn edited(change: &Change, problem: &str, ownership: Ownership) -> Diagnostic {
    let line = change.line();
    let text =
        lines(change.before.as_deref().unwrap_or_default()).nth(line - 1).unwrap_or_default();
    let text = String::from_utf8_lossy(text).trim_end().to_owned();
    let span = Span { file: change.path.clone(), line, columns: (0, text.chars().count()), text };
    let mut ways = vec!["make it in the Bazel files".to_owned()];
    match ownership {
        Ownership::Marked(_) => ways.push("move it below the end mark".to_owned()),
        Ownership::Toml => ways.push("mark the value `# keep`".to_owned()),
        Ownership::Verbatim | Ownership::Offered => {}
    }
    ways.extend(
        change.package.iter().map(|it| format!("take the package over with `unbazel eject {it}`")),
    );
    let help = format!(
        "to keep the edit, {}\n`unbazel sync --force` would change the file like this:\n{}",
        ways.join(", or "),
        change.diff().trim_end(),
    );
    Diagnostic::error("edited-output", format!("cannot update {}: {problem}", change.path))
        .at(span)
        .with_help(help)
}
