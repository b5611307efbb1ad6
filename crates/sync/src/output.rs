//! The input of a plan: the files that one back end generated, and the folder that they go in.

use camino::{Utf8Path, Utf8PathBuf};
use unbazel_ir::FileSet;

use crate::disk;
use crate::manifest::OutputId;

#[derive(Clone, Debug)]
pub struct Output<'a> {
    pub back_end: &'a str,
    /// An absolute path.
    pub folder: Utf8PathBuf,
    pub files: &'a FileSet,
}

impl Output<'_> {
    pub(crate) fn id(&self, workspace: &Utf8Path) -> OutputId {
        OutputId::new(self.back_end.to_owned(), disk::relative_path(workspace, &self.folder))
    }
}
