//! Where the values of a target came from, so that a back end can keep the names, the grouping and
//! the comments that its authors gave them. None of this affects what is built.

use std::sync::Arc;

use crate::{Label, List, Name};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Provenance {
    /// `None` if the BUILD file calls the rule itself, outside any comprehension and with no comment beside any item or key.
    pub call: Option<Arc<BuildCall>>,
    /// The constants that its lists of strings are made of, in the order of the attributes.
    pub lists: Vec<NamedList>,
    /// The constants of labels that its call in the BUILD file names, each with its items.
    pub label_lists: Vec<(Name, Vec<Label>)>,
}

impl Provenance {
    /// The macro that the BUILD file called, if it did not call the rule itself.
    pub fn generator(&self) -> Option<&Name> {
        self.call.as_ref()?.generator.as_ref()
    }
}

/// A call in a BUILD file. All the targets that it declares share this, even if a comprehension repeats it.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct BuildCall {
    /// The macro that is called, unless it is a rule.
    pub generator: Option<Name>,
    /// The name of the first target that the call declares, which identifies the call.
    pub first_target: Name,
    pub item_comments: Vec<ItemComment>,
    /// The comments on the keys of its `select()` calls. Each begins with a line that names its key.
    pub key_comments: Vec<ItemComment>,
}

/// A comment beside or above a string in a list, or a key of a dictionary.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct ItemComment {
    /// The string as it is written.
    pub item: String,
    /// What the string means if it is in an attribute that takes labels.
    pub label: Option<Label>,
    /// The lines of the comment, without the `#`.
    pub comment: Vec<String>,
}

/// A global list such as `ABSL_DEFAULT_COPTS`, whose items appear consecutively in an attribute.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedList {
    pub attribute: Name,
    pub name: Name,
    /// The .bzl or BUILD file that defines it.
    pub file: Label,
    /// Its strings as they are written, before Make variables are expanded and words are split.
    pub items: List<String>,
}
