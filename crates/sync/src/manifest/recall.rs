//! Completes the records of a manifest from the files on disk.

use camino::Utf8Path;
use rayon::prelude::*;
use unbazel_ir::{Diagnostic, FastMap, FileSet};

use super::{Manifest, OutputId};
use crate::record::{Base, Proof};
use crate::written::Written;
use crate::{revise, unmerged};

impl Manifest {
    /// Prepares the records of one output for planning. `files` is what it has now, if anything.
    pub fn recall(
        &mut self,
        workspace: &Utf8Path,
        id: &OutputId,
        files: &FileSet,
    ) -> Result<(), Diagnostic> {
        let Some(records) = self.outputs.get_mut(id) else { return Ok(()) };
        // Git follows a renamed file, so its conflict can have lines that we wrote under the old path.
        let mut vanished: FastMap<String, Written> = FastMap::default();
        for (path, record) in records.iter().filter(|(path, _)| !files.contains_key(*path)) {
            if let (Proof::Marks(written), None) = (&record.proof, id.read(workspace, path)?) {
                vanished.entry(path.file_name().to_owned()).or_default().absorb(written);
            }
        }
        let outcomes = records.par_iter_mut().map(|(path, record)| {
            match (&mut record.proof, vanished.get(path.file_name())) {
                (Proof::Generated(Base { written, text }), _) if text.is_empty() => {
                    let now = files.get(path).map_or(&[][..], |file| &file.contents);
                    *text = match written.is_only(now) {
                        true => String::from_utf8_lossy(now).into_owned(),
                        false => {
                            let found = id.read(workspace, path)?.unwrap_or_default();
                            revise::base_of(written, &found, now)
                        }
                    };
                }
                (Proof::Marks(written), Some(vanished))
                    if id
                        .read(workspace, path)?
                        .is_some_and(|it| unmerged::sides(&it).is_some()) =>
                {
                    written.absorb(vanished);
                }
                _ => {}
            }
            Ok(())
        });
        outcomes.find_map_first(Result::err).map_or(Ok(()), Err)
    }
}
