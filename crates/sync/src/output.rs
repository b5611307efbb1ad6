//! The input of a plan: the files that one back end generated, and the folder that they go in.

use camino::{Utf8Path, Utf8PathBuf};
use unbazel_ir::{FileSet, OutputFile, RelPath};

use crate::disk;
use crate::manifest::OutputId;
use crate::record::Record;

#[derive(Clone, Debug)]
pub struct Output<'a> {
    pub back_end: &'a str,
    /// An absolute path.
    pub folder: Utf8PathBuf,
    pub files: &'a FileSet,
    /// Whether a file has text that depends only on the version of unbazel.
    pub is_fixed: fn(&RelPath, &OutputFile) -> bool,
}

impl Output<'_> {
    /// The record of one of its files. `last` is the record that the last run made.
    pub(crate) fn record(
        &self,
        path: &RelPath,
        file: &OutputFile,
        last: Option<&Record>,
    ) -> Record {
        Record::of(file, (self.is_fixed)(path, file), last)
    }

    pub(crate) fn id(&self, workspace: &Utf8Path) -> OutputId {
        OutputId::new(self.back_end.to_owned(), disk::relative_path(workspace, &self.folder))
    }
}
