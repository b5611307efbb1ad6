//! One file that a plan would create, change or delete.

use crate::manifest::OutputId;
use crate::record::Record;
use crate::text::{first_difference, unified_diff};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    Create,
    Update,
    Delete,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Change {
    /// The file's path from the workspace root. It begins with `..` if the output lies outside.
    pub path: String,
    /// The back end that generates the file. `None` for unbazel's own records, such as the
    /// manifest.
    pub back_end: Option<String>,
    /// The package that the file translates, as `//a/b`.
    pub package: Option<String>,
    pub before: Option<Vec<u8>>,
    pub after: Option<Vec<u8>>,
    pub executable: bool,
    /// Whether `after` has nothing in it that people wrote.
    pub is_reproducible: bool,
    /// Whether its folder may have to be made.
    pub(crate) may_lack_folder: bool,
}

impl Change {
    pub fn new(path: String, before: Option<Vec<u8>>, after: Option<Vec<u8>>) -> Self {
        Self { path, before, after, ..Self::default() }
    }

    pub(crate) fn deletion(id: &OutputId, path: &str, record: &Record, before: Vec<u8>) -> Self {
        let (back_end, package) = (Some(id.back_end.clone()), record.package.clone());
        Self { back_end, package, ..Self::new(id.path(path), Some(before), None) }
    }

    pub fn kind(&self) -> ChangeKind {
        match (&self.before, &self.after) {
            (None, _) => ChangeKind::Create,
            (_, None) => ChangeKind::Delete,
            _ => ChangeKind::Update,
        }
    }

    pub fn diff(&self) -> String {
        if self.before == self.after {
            return format!(
                "diff --git a/{0} b/{0}\nold mode 100644\nnew mode 100755\n",
                self.path
            );
        }
        unified_diff(&self.path, self.before.as_deref(), self.after.as_deref())
    }

    /// The first line of the present file that changes, from 1.
    pub fn line(&self) -> usize {
        let [before, after] =
            [&self.before, &self.after].map(|it| it.as_deref().unwrap_or_default());
        first_difference(before, after)
    }
}
