//! Carries out a plan, so that however the run ends each file is wholly old or wholly new.
//!
//! The journal is written first, then every new file beside its place. Only when all of that has
//! fitted on the disk are they renamed, the manifest last, and the journal removed.

use std::fs;
use std::io::{self, ErrorKind};
use std::sync::{Mutex, PoisonError};

use camino::{Utf8Path, Utf8PathBuf};
use rayon::prelude::*;
use unbazel_ir::Diagnostic;

use crate::disk::{self, failure};
use crate::manifest::{JOURNAL, Journal};
use crate::{Change, Plan, STATE_FOLDER};

impl Plan {
    pub fn apply(self) -> Result<(), Diagnostic> {
        if self.changes.is_empty() && self.interrupted.is_none() {
            return Ok(());
        }
        for path in self.interrupted.iter().flat_map(|journal| &journal.staged) {
            let _ = disk::remove(&disk::staged(&self.workspace.join(path)));
        }
        let mut made = Vec::new();
        if let Err(error) = self.stage(&mut made) {
            self.unstage(&made);
            return Err(error.with_help("nothing was changed".to_owned()));
        }
        self.commit().map_err(|error| error.with_help("run the command again to finish".to_owned()))
    }

    fn place(&self, change: &Change) -> Utf8PathBuf {
        self.workspace.join(&change.path)
    }

    /// Adds the folders that it makes to `made`, outermost first.
    fn stage(&self, made: &mut Vec<Utf8PathBuf>) -> Result<(), Diagnostic> {
        let earlier = self.interrupted.iter();
        let journal = Journal::text(
            earlier.clone().flat_map(|it| &it.staged).chain(self.changes.iter().map(|it| &it.path)),
            earlier.flat_map(|journal| &journal.claims).chain(&self.claims),
        );
        let path = self.workspace.join(JOURNAL);
        make_parents(&path, made)
            .and_then(|()| disk::write_atomically(&path, journal.as_bytes()))
            .map_err(|error| failure("write", JOURNAL, &error))?;

        let made = Mutex::new(made);
        each(&self.changes, |change| {
            let Some(contents) = &change.after else { return Ok(()) };
            let path = self.place(change);
            let stage = || disk::stage(&path, contents, change.executable, change.before.is_some());
            let in_new_folder = |error: io::Error| match error.kind() {
                ErrorKind::NotFound => {
                    make_parents(&path, &mut made.lock().unwrap_or_else(PoisonError::into_inner))?;
                    stage()
                }
                _ => Err(error),
            };
            stage()
                .or_else(in_new_folder)
                // People's text has to outlast a power cut. Flushing the rest would only be slow.
                .and_then(|file| if change.is_reproducible { Ok(()) } else { file.sync_data() })
                .map_err(|error| failure("write", &change.path, &error))
        })?;
        // An editor does not take our lock.
        each(&self.changes, |change| {
            let found =
                disk::read(&self.place(change)).map_err(|e| failure("read", &change.path, &e))?;
            if found == change.before {
                return Ok(());
            }
            let message = format!("{} changed while unbazel was running", change.path);
            Err(Diagnostic::error("edited-output", message))
        })
    }

    /// Best effort: the error that brought us here is the one to report.
    fn unstage(&self, made: &[Utf8PathBuf]) {
        for change in &self.changes {
            let _ = disk::remove(&disk::staged(&self.place(change)));
        }
        if self.interrupted.is_none() {
            let _ = disk::remove(&self.workspace.join(JOURNAL));
        }
        for folder in made.iter().rev() {
            let _ = fs::remove_dir(folder);
        }
    }

    fn commit(&self) -> Result<(), Diagnostic> {
        let commit = |change: &Change| {
            let path = self.place(change);
            match change.after {
                Some(_) => fs::rename(disk::staged(&path), &path),
                None => disk::remove(&path),
            }
            .map_err(|error| failure("replace", &change.path, &error))
        };
        let (outputs, records) = self
            .changes
            .split_at(self.changes.iter().take_while(|it| it.back_end.is_some()).count());
        each(outputs, commit)?;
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

/// Works in parallel. The error is that of the first change that fails, whatever the threads do.
fn each(
    changes: &[Change],
    work: impl Fn(&Change) -> Result<(), Diagnostic> + Sync,
) -> Result<(), Diagnostic> {
    changes.par_iter().find_map_first(|change| work(change).err()).map_or(Ok(()), Err)
}

fn make_parents(path: &Utf8Path, made: &mut Vec<Utf8PathBuf>) -> io::Result<()> {
    let missing: Vec<&Utf8Path> = path.ancestors().skip(1).take_while(|it| !it.exists()).collect();
    for folder in missing.into_iter().rev() {
        fs::create_dir(folder)?;
        made.push(folder.to_owned());
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use unbazel_ir::{FileSet, OutputFile, Ownership, RelPath};

    use super::*;
    use crate::{Output, owned_files, plan};

    /// Each generation changes two files, and has a third that no other has.
    fn plan_of(root: &Utf8Path, generation: usize) -> Plan {
        let own = format!("only{generation}");
        let files =
            [("a", Ownership::Verbatim), ("b", Ownership::Toml), (&own, Ownership::Verbatim)];
        let file = |ownership| OutputFile::new(format!("{own} = 1\n"), ownership);
        let files: FileSet =
            files.map(|(name, kind)| (RelPath::default().child(name), file(kind))).into();
        plan(root, &[Output { back_end: "test", folder: root.into(), files: &files }], false)
            .unwrap()
    }

    /// Does what a run has done if it is killed after so many changes.
    fn interrupt(mut plan: Plan, done: usize) {
        plan.stage(&mut Vec::new()).unwrap();
        let journal = fs::read(plan.workspace.join(JOURNAL)).unwrap();
        plan.changes.truncate(done);
        plan.commit().unwrap();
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
            let owned = owned_files(root);
            assert!(
                names().all(|name| name == STATE_FOLDER || owned.iter().any(|it| **it == name))
            );

            plan_of(root, 3).apply().unwrap();
            let mut left: Vec<String> = names().collect();
            left.sort();
            assert_eq!(left, [STATE_FOLDER, "a", "b", "only3"], "after {first} and {second}");
            assert!(!root.join(JOURNAL).exists() && plan_of(root, 3).changes().is_empty());
        }
    }
}
