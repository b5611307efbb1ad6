//! The names under which other projects know this one.

use std::collections::BTreeMap;

use crate::{Condition, Label, Setting};

/// What the maintainer has chosen, or what a well-known library is usually called. Whatever is not
/// given here follows from the project's name and from labels.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Identity {
    /// The name for `find_package`.
    pub package: Option<String>,
    pub soversion: Option<String>,
    /// More files and folders that are installed directly under `include/`.
    pub headers: Vec<String>,
    /// No two libraries have one alias.
    pub libraries: BTreeMap<Label, LibraryName>,
    /// For each target that is in a group, the setting that turns the group on.
    pub groups: BTreeMap<Label, Setting>,
}

impl Identity {
    /// The condition under which the builder wants a target for its own sake.
    pub fn is_wanted(&self, label: &Label) -> Condition {
        self.groups.get(label).map_or(Condition::ALWAYS, |it| Condition::is(it.clone(), "true"))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LibraryName {
    /// What others link, such as `absl::strings`.
    pub alias: String,
    /// The name of its file, without a prefix and a suffix.
    pub file: String,
    /// Its pkg-config module.
    pub module: String,
}

impl LibraryName {
    /// `absl::strings` has the file and module `absl_strings`, and `re2::re2` has `re2`.
    pub fn new(alias: String) -> Self {
        let plain = match alias.split_once("::") {
            Some((namespace, name)) if namespace == name => name.to_owned(),
            _ => alias.replace("::", "_"),
        };
        Self { alias, file: plain.clone(), module: plain }
    }
}
