//! Carries out a plan, so that however the run ends each file is wholly old or wholly new.
//!
//! The journal is written first. Then each new file is *staged*: written beside its final path.
//! Only when all of them are on disk are they renamed, the manifest last, and the journal is
//! removed. A new folder is staged and renamed as a whole.

use std::io::ErrorKind;
use std::panic::resume_unwind;
use std::{fs, thread};

use rayon::prelude::*;
use unbazel_ir::{Code, Diagnostic};

use crate::disk::{self, failure};
use crate::manifest::{JOURNAL, Journal};
use crate::{Change, ChangeKind, Plan, STATE_FOLDER};

/// The changes that one rename or removal makes: a single one, or all the files of a new folder.
struct Step<'a> {
    /// The path of the file or the folder, from the workspace root.
    path: &'a str,
    changes: &'a [Change],
}

/// The order in which steps are committed. Text that moves must lie in its new file before the old
/// one changes or goes, since the run may be killed in between.
#[derive(PartialEq)]
enum Turn {
    Create,
    UpdateWithOwnText,
    Update,
    Delete,
}

impl Step<'_> {
    fn turn(&self) -> Turn {
        match self.changes[0].kind() {
            ChangeKind::Create => Turn::Create,
            ChangeKind::Update if !self.changes[0].is_reproducible => Turn::UpdateWithOwnText,
            ChangeKind::Update => Turn::Update,
            ChangeKind::Delete => Turn::Delete,
        }
    }

    fn is_folder(&self) -> bool {
        self.changes[0].path != self.path
    }
}

impl Plan {
    /// Returns the new folders, each with the changes that have made all of its files.
    pub fn apply(&self) -> Result<Vec<(&str, &[Change])>, Diagnostic> {
        if self.changes.is_empty() && self.interrupted.is_none() {
            return Ok(Vec::new());
        }
        for path in self.interrupted.iter().flat_map(|journal| &journal.staged) {
            disk::discard_staged(&self.workspace.join(path));
        }
        let had_state = self.workspace.join(STATE_FOLDER).exists();
        let steps = self.steps();
        if let Err(error) = self.stage(&steps) {
            self.unstage(&steps, had_state);
            return Err(error.with_help("nothing was changed".to_owned()));
        }
        self.commit(&steps)
            .map_err(|error| error.with_help("run the command again to finish".to_owned()))?;
        Ok(steps.iter().filter(|it| it.is_folder()).map(|it| (it.path, it.changes)).collect())
    }

    fn steps(&self) -> Vec<Step<'_>> {
        let is_missing = |folder: &str| {
            // The journal's folder is made before anything is staged.
            folder != STATE_FOLDER
                && self
                    .workspace
                    .join(folder)
                    .symlink_metadata()
                    .is_err_and(|it| it.kind() == ErrorKind::NotFound)
        };
        let (mut steps, mut rest) = (Vec::new(), self.changes.as_slice());
        while let Some(first) = rest.first() {
            let mut folders = first.path.match_indices('/').map(|(at, _)| &first.path[..at]);
            let lacks_folder =
                first.may_lack_folder && folders.clone().next_back().is_some_and(is_missing);
            let step = match folders.find(|folder| lacks_folder && is_missing(folder)) {
                Some(path) => {
                    let is_inside = |it: &&Change| it.path.starts_with(&first.path[..=path.len()]);
                    Step { path, changes: &rest[..rest.iter().take_while(is_inside).count()] }
                }
                None => Step { path: &first.path, changes: &rest[..1] },
            };
            rest = &rest[step.changes.len()..];
            steps.push(step);
        }
        steps
    }

    fn stage(&self, steps: &[Step]) -> Result<(), Diagnostic> {
        let earlier = self.interrupted.iter();
        let staged = earlier.clone().flat_map(|it| &it.staged).map(String::as_str);
        let journal = Journal::text(
            staged.chain(steps.iter().map(|step| step.path)),
            earlier.flat_map(|journal| &journal.claims).chain(&self.claims),
        );
        disk::write_atomically(&self.workspace.join(JOURNAL), journal.as_bytes())
            .map_err(|error| failure("write", JOURNAL, &error))?;
        drop(journal);

        // unbazel's records are flushed, so a separate thread writes them and waits for the disk.
        let (outputs, records) = split(steps);
        let stage_records = || records.iter().try_for_each(|step| self.stage_step(step));
        thread::scope(|scope| {
            let waiter = thread::Builder::new().spawn_scoped(scope, stage_records);
            each(outputs, |step| self.stage_step(step))?;
            match waiter {
                Ok(waiter) => waiter.join().unwrap_or_else(|panic| resume_unwind(panic)),
                Err(_) => stage_records(),
            }
        })?;
        // Check that no file has changed since planning, because an editor does not take our lock.
        each(steps, |Step { path, changes }| {
            let found =
                disk::read(&self.workspace.join(path)).map_err(|e| failure("read", path, &e))?;
            if found == changes[0].before {
                return Ok(());
            }
            Err(Diagnostic::error(
                Code::EditedOutput,
                format!("{path} changed while unbazel was running"),
            ))
        })
    }

    fn stage_step(&self, step: &Step) -> Result<(), Diagnostic> {
        let path = self.workspace.join(step.path);
        let folder = step.is_folder().then(|| disk::staged(&path));
        folder.iter().for_each(|_| disk::discard_staged(&path));
        let stage = |change: &Change| {
            let Some(contents) = &change.after else { return Ok(()) };
            let file = match &folder {
                Some(folder) => disk::create(
                    &folder.join(&change.path[step.path.len() + 1..]),
                    contents,
                    change.executable,
                ),
                None => disk::stage(&path, contents, change.executable, change.before.is_some()),
            };
            // Hand-written text must survive a power cut. Generated text can be made again.
            file.and_then(|file| if change.is_reproducible { Ok(()) } else { file.sync_data() })
                .map_err(|error| failure("write", &change.path, &error))
        };
        // One thread makes a folder and its files, so that none is tried before the folder is there.
        let is_beside =
            |a: &Change, b: &Change| disk::parent_of(&a.path) == disk::parent_of(&b.path);
        each(&Vec::from_iter(step.changes.chunk_by(is_beside)), |changes| {
            if let Some(folder) = &folder {
                // If this fails, so does the first file, with a better message.
                let _ = fs::create_dir(
                    folder.join(disk::parent_of(&changes[0].path[step.path.len() + 1..])),
                );
            }
            changes.iter().try_for_each(stage)
        })
    }

    /// Removes what was staged. It ignores errors, since the one that stopped the run matters more.
    fn unstage(&self, steps: &[Step], had_state: bool) {
        steps.iter().for_each(|step| disk::discard_staged(&self.workspace.join(step.path)));
        if self.interrupted.is_none() {
            let _ = disk::remove(&self.workspace.join(JOURNAL));
        }
        if !had_state {
            let _ = fs::remove_dir(self.workspace.join(STATE_FOLDER));
        }
    }

    fn commit(&self, steps: &[Step]) -> Result<(), Diagnostic> {
        let commit = |step: &Step| {
            let path = self.workspace.join(step.path);
            match step.changes[0].after {
                Some(_) => fs::rename(disk::staged(&path), &path),
                None => disk::remove(&path),
            }
            .map_err(|error| failure("replace", step.path, &error))
        };
        let (outputs, records) = split(steps);
        for turn in [Turn::Create, Turn::UpdateWithOwnText, Turn::Update, Turn::Delete] {
            each(outputs, |step| if step.turn() == turn { commit(step) } else { Ok(()) })?;
        }
        records.iter().try_for_each(commit)?;
        // Removing a folder fails unless it is empty.
        for (folder, path) in &self.vacated {
            let mut parents = std::iter::successors(path.parent(), |path| path.parent());
            parents.all(|it| !it.is_empty() && fs::remove_dir(folder.join(it.as_str())).is_ok());
        }
        disk::remove(&self.workspace.join(JOURNAL)).map_err(|e| failure("remove", JOURNAL, &e))?;
        let _ = fs::remove_dir(self.workspace.join(STATE_FOLDER));
        Ok(())
    }
}

/// The steps for the outputs, and those for our own records.
fn split<'s, 'a>(steps: &'s [Step<'a>]) -> (&'s [Step<'a>], &'s [Step<'a>]) {
    steps.split_at(steps.iter().take_while(|step| step.changes[0].back_end.is_some()).count())
}

/// Works in parallel. The error is that of the first item that fails, whatever the threads do.
fn each<T: Sync>(
    items: &[T],
    work: impl Fn(&T) -> Result<(), Diagnostic> + Sync,
) -> Result<(), Diagnostic> {
    // On the thread for records, rayon would start a second pool for this one item.
    if let [only] = items {
        return work(only);
    }
    items.par_iter().find_map_first(|item| work(item).err()).map_or(Ok(()), Err)
}

#[cfg(test)]
mod tests {
    use camino::Utf8Path;
    use unbazel_ir::{FileSet, OutputFile, Ownership, RelPath};

    use super::*;
    use crate::{Choices, Output, plan, written_files};

    /// Each generation changes two files, and has a third in a folder that no other has.
    fn plan_of(root: &Utf8Path, generation: usize) -> Plan {
        let own = format!("only{generation}/file");
        let files =
            [("a", Ownership::Verbatim), ("b", Ownership::Toml), (&own, Ownership::Verbatim)];
        let file = |ownership| OutputFile::new(format!("key = {generation}\n"), ownership);
        let files: FileSet =
            files.map(|(name, kind)| (RelPath::default().child(name), file(kind))).into();
        plan(
            root,
            &[Output {
                back_end: "test",
                folder: root.into(),
                files: &files,
                is_fixed: |_, _| false,
            }],
            &Choices::default(),
        )
        .unwrap()
    }

    /// Does what a run has done if it is killed after so many changes.
    fn interrupt(plan: Plan, done: usize) {
        let steps = plan.steps();
        plan.stage(&steps).unwrap();
        let journal = fs::read(plan.workspace.join(JOURNAL)).unwrap();
        plan.commit(&steps[..done.min(steps.len())]).unwrap();
        fs::write(plan.workspace.join(JOURNAL), journal).unwrap();
    }

    #[test]
    fn runs_killed_at_any_step_are_finished_by_one_with_other_output() {
        for (first, second) in (0..6).flat_map(|first| (0..7).map(move |second| (first, second))) {
            let folder = tempfile::tempdir().unwrap();
            let root = Utf8Path::from_path(folder.path()).unwrap();
            plan_of(root, 0).apply().unwrap();
            interrupt(plan_of(root, 1), first);
            interrupt(plan_of(root, 2), second);
            let names =
                || root.read_dir_utf8().unwrap().map(|it| it.unwrap().file_name().to_owned());
            let owned = written_files(root).unwrap();
            assert!(names().all(
                |name| name == STATE_FOLDER || owned.iter().any(|it| it.below(&name).is_some())
            ));

            plan_of(root, 3).apply().unwrap();
            let mut left: Vec<String> = names().collect();
            left.sort();
            assert_eq!(left, [STATE_FOLDER, "a", "b", "only3"], "after {first} and {second}");
            assert!(!root.join(JOURNAL).exists() && plan_of(root, 3).changes().is_empty());
        }
    }
}
