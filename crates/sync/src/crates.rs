//! The little that merging has to know about a Cargo manifest: which crate it describes, which of
//! its tables belong to the Cargo workspace, and which of its values are paths.

use itertools::Itertools;
use toml_edit::{DocumentMut, Item, TableLike, Value};

use crate::disk::{join, parent_of};
use crate::record::{Proof, Record};

/// The tables that Cargo reads only in the root manifest.
const WORKSPACE_TABLES: [&str; 4] = ["workspace", "profile", "patch", "replace"];

/// What a generated manifest says about the target that it stands for.
#[derive(Clone)]
pub(crate) struct Crate {
    pub label: String,
    pub name: String,
    /// The name of its library, or else of its first program or test.
    target: Option<String>,
    /// The root source file of that target, relative to the same folder as the manifest's path.
    pub source: Option<String>,
}

impl Crate {
    /// `None` unless the text is that of a package whose description or metadata has a label.
    pub fn of(path: &str, text: &str) -> Option<Self> {
        let document: DocumentMut = text.parse().ok()?;
        let string = |table: &Item, key| Some(table.get(key)?.as_str()?.to_owned());
        let package = document.get("package")?;
        let label = package.get("metadata").and_then(|it| string(it.get("bazel")?, "target"));
        let described = || string(package, "description").filter(|it| it.starts_with(['/', '@']));
        let label = label.or_else(described)?;
        let first = |kind| document.get(kind)?.get(0);
        let target = document.get("lib").or_else(|| first("bin")).or_else(|| first("test"));
        Some(Self {
            label,
            name: string(package, "name")?,
            target: target.and_then(|it| string(it, "name")),
            source: target.and_then(|it| string(it, "path")).map(|it| join(parent_of(path), &it)),
        })
    }

    /// The crate that the last run generated at `path`, if it generated one.
    pub fn recorded(path: &str, record: &Record) -> Option<Self> {
        if let Proof::Generated(base) = &record.proof { Self::of(path, &base.text) } else { None }
    }

    /// The Bazel package, as `//a/b`.
    pub fn package(&self) -> &str {
        self.label.split_once(':').map_or(&self.label, |(package, _)| package)
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.label == other.label || self.name == other.name
    }

    /// The one of `crates` that has this label, or else this name.
    pub fn itself_among<'c, T>(&self, crates: &'c [(T, Crate)]) -> Option<&'c T> {
        only(crates, |other| self.label == other.label)
            .or_else(|| only(crates, |other| self.name == other.name))
    }

    /// The one of `crates` that is this target under another name, or in another package.
    pub fn renamed_among<'c, T>(&self, crates: &'c [(T, Crate)]) -> Option<&'c T> {
        fn names(it: &Crate) -> Option<(&str, &str)> {
            Some((it.target.as_deref()?, it.source.as_deref()?.rsplit('/').next()?))
        }
        only(crates, |other| self.source.is_some() && self.source == other.source)
            .or_else(|| only(crates, |other| names(self).is_some() && names(self) == names(other)))
    }

    /// Whether `other` could be this crate, renamed in its package or moved under its name.
    pub fn resembles(&self, other: &Self) -> bool {
        self.package() == other.package()
            || self.label[self.package().len()..] == other.label[other.package().len()..]
    }
}

fn only<T>(crates: &[(T, Crate)], test: impl Fn(&Crate) -> bool) -> Option<&T> {
    crates.iter().filter(|(_, it)| test(it)).exactly_one().ok().map(|(it, _)| it)
}

/// A root manifest as two: what belongs to the workspace, and what belongs to its own crate.
pub(crate) fn split(document: &DocumentMut) -> [DocumentMut; 2] {
    let (mut workspace, mut own) = (document.clone(), document.clone());
    workspace.retain(|key, _| WORKSPACE_TABLES.contains(&key));
    own.retain(|key, _| !WORKSPACE_TABLES.contains(&key));
    own.set_trailing("");
    [workspace, own]
}

/// Replaces each relative path that Cargo takes from the manifest's folder.
pub(crate) fn map_paths(document: &mut DocumentMut, map: &dyn Fn(&str) -> String) {
    visit(document.as_table_mut(), "", map);
}

fn visit(table: &mut dyn TableLike, name: &str, map: &dyn Fn(&str) -> String) {
    for (key, item) in table.iter_mut() {
        let is_path = matches!(
            (name, key.get()),
            (_, "path")
                | ("package", "readme" | "license-file" | "build" | "workspace")
                | ("workspace", "members" | "default-members" | "exclude")
        );
        match item {
            // Other tools read these tables, each in its own way.
            _ if matches!(
                (name, key.get()),
                ("package" | "workspace", "metadata") | ("", "features")
            ) => {}
            Item::Value(Value::Array(array)) if is_path => {
                array.iter_mut().for_each(|value| replace(value, map));
            }
            Item::Value(value) if is_path && value.is_str() => replace(value, map),
            Item::ArrayOfTables(tables) => {
                tables.iter_mut().for_each(|table| visit(table, key.get(), map));
            }
            _ => {
                item.as_table_like_mut().into_iter().for_each(|table| visit(table, key.get(), map))
            }
        }
    }
}

fn replace(value: &mut Value, map: &dyn Fn(&str) -> String) {
    let Some(old) = value.as_str().filter(|it| camino::Utf8Path::new(it).is_relative()) else {
        return;
    };
    let new = map(old);
    if new != old {
        let decor = value.decor().clone();
        *value = new.into();
        *value.decor_mut() = decor;
    }
}
