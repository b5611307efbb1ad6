//! What a back end produces.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::{Label, Outcome, PackageId, RelPath};

/// Where the output will lie.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The relative path from the output folder to the workspace root: `.` when the output lies
    /// beside the sources, otherwise something like `../..`.
    pub workspace: String,
}

impl Layout {
    pub fn is_in_place(&self) -> bool {
        self.workspace == "."
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Emitted {
    pub files: FileSet,
    /// Outcomes that replace the project's, for targets that this back end cannot fully translate.
    pub shortfalls: Vec<Outcome>,
    /// The gaps of the project that only this back end has.
    pub gaps: Vec<std::sync::Arc<crate::Gap>>,
    /// Definitions that the files do without, and that text which people own may still need.
    pub spares: Vec<Spare>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spare {
    /// The name that it defines. One that ends in `_` stands for all names that begin so.
    pub name: String,
    /// It uses only the spares that are listed before it.
    pub text: String,
}

/// Files by their path in the output folder.
pub type FileSet = BTreeMap<RelPath, OutputFile>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OutputFile {
    /// The contents without the marks of ownership, which are added when the file is written.
    pub contents: Vec<u8>,
    pub ownership: Ownership,
    pub executable: bool,
    /// The package that it translates, if it belongs to one.
    pub package: Option<PackageId>,
    /// The bytes of `contents` that each target became.
    pub targets: Vec<(Label, Range<usize>)>,
}

impl OutputFile {
    pub fn new(contents: impl Into<Vec<u8>>, ownership: Ownership) -> Self {
        Self {
            contents: contents.into(),
            ownership,
            executable: false,
            package: None,
            targets: Vec::new(),
        }
    }
}

/// How a file shows that it is ours, and what people may add to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ownership {
    /// A header and an end mark in comments that begin with this. Text after the mark is kept.
    Marked(&'static str),
    /// A TOML file that is edited in place, so that people's keys and comments are kept.
    Toml,
    /// Exactly these bytes. Only the manifest knows that the file is ours.
    Verbatim,
    /// Like `Verbatim`, but a file of the user's at this path is kept and is not a conflict.
    Offered,
}

impl Spare {
    pub fn defines(&self, name: &str) -> bool {
        name == self.name || (self.name.ends_with('_') && name.starts_with(&self.name))
    }
}
