//! `File`, and the conversions between Starlark collections and lists of files.

use std::cmp::Ordering;
use std::hash::Hash;

use anyhow::{Context, bail};
use starlark::any::ProvidesStaticType;
use starlark::collections::StarlarkHasher;
use starlark::values::{Demand, Heap, StarlarkValue, Value, ValueError, starlark_value};
use unbazel_dialect::{Depset, Item, Leaf, Struct, oracle, simple_value, to_starlark};
use unbazel_ir::{Condition, ExecPath, File, Guarded, List, PackageId, Root};
use unbazel_loading::LabelValue;

use super::ctx::with_running;
use super::unpack::list_of;

#[derive(ProvidesStaticType)]
pub(crate) struct FileValue(pub File);

simple_value!(FileValue, |this, f| {
    let kind = if this.0.owner.is_some() { "generated" } else { "source" };
    write!(f, "<{kind} file {}>", to_starlark(&this.0.location.path))
});

const FIELDS: &str =
    "basename dirname extension is_directory is_source is_symlink owner path root short_path";

/// `ctx.bin_dir` and `File.root`.
pub(crate) fn root_value<'v>(root: &Root, heap: Heap<'v>) -> Value<'v> {
    heap.alloc(Struct::new(None, [("path", heap.alloc(root.path().as_str()))]))
}

#[starlark_value(type = "File")]
impl<'v> StarlarkValue<'v> for FileValue {
    fn get_attr(&self, attribute: &str, heap: Heap<'v>) -> Option<Value<'v>> {
        let (file, text) = (&self.0, |text: &str| heap.alloc(&*to_starlark(text)));
        Some(match attribute {
            "path" => text(&file.exec_path()),
            "short_path" => text(&file.location.short_path()),
            "basename" => text(file.location.path.file_name()),
            "dirname" => {
                let folder = file.exec_path().parent().unwrap_or_default();
                text(if folder.is_empty() { "." } else { &folder })
            }
            "extension" => text(file.extension()),
            "is_source" => Value::new_bool(file.owner.is_none()),
            "is_directory" => Value::new_bool(file.is_directory),
            "is_symlink" => Value::new_bool(false),
            "root" => root_value(&file.location.root, heap),
            "owner" => heap.alloc(with_running(|inputs| {
                let ExecPath { repo, path, .. } = &file.location;
                let folder =
                    || PackageId { repo: repo.clone(), path: path.parent().unwrap_or_default() };
                let label = file.owner.as_ref().map(|owner| owner.label.clone());
                let label = label.or_else(|| inputs?.source_label(file));
                let label = label.unwrap_or_else(|| folder().label(path.file_name()));
                LabelValue { label, bzlmod: inputs.is_none_or(|inputs| inputs.bzlmod) }
            })),
            _ => return None,
        })
    }

    fn provide(&'v self, demand: &mut Demand<'_, 'v>) {
        demand.provide_value(Item::File(self.0.clone()));
    }

    fn dir_attr(&self) -> Vec<String> {
        FIELDS.split(' ').map(str::to_owned).collect()
    }

    fn write_hash(&self, hasher: &mut StarlarkHasher) -> starlark::Result<()> {
        self.0.location.hash(hasher);
        Ok(())
    }

    fn equals(&self, other: Value<'v>) -> starlark::Result<bool> {
        Ok(Self::from_value(other).is_some_and(|other| other.0.location == self.0.location))
    }

    fn compare(&self, other: Value<'v>) -> starlark::Result<Ordering> {
        match Self::from_value(other) {
            Some(other) => Ok(self.0.exec_path().cmp(&other.0.exec_path())),
            None => ValueError::unsupported_with(self, "<", other),
        }
    }
}

/// A file, or the program of a `FilesToRunProvider`.
pub(crate) fn file_of(value: Value) -> anyhow::Result<File> {
    let program = Struct::from_value(value).and_then(|files_to_run| files_to_run.get("executable"));
    let problem = || format!("expected a File, but got {} ({})", value.to_repr(), value.get_type());
    Ok(FileValue::from_value(program.unwrap_or(value)).with_context(problem)?.0.clone())
}

/// The elements of a depset, or of a list that may hold depsets. They keep their conditions, so
/// reading them needs no extra runs.
fn items_of(value: Option<Value>) -> anyhow::Result<List<Item>> {
    let Some(value) = value.filter(|value| !value.is_none()) else { return Ok(List::new()) };
    if let Some(set) = Depset::from_value(value) {
        return set.items();
    }
    let problem = || format!("expected a list or a depset, but got {}", value.get_type());
    let mut items = List::new();
    for item in list_of(value).with_context(problem)? {
        match (Depset::from_value(item), Struct::from_value(item)) {
            (Some(set), _) => items.extend(set.items()?),
            (_, Some(_)) => items.push(Condition::ALWAYS, Item::File(file_of(item)?)),
            _ => items.push(Condition::ALWAYS, Item::of(item)?),
        }
    }
    Ok(items)
}

pub(crate) fn files_of(value: Option<Value>) -> anyhow::Result<List<File>> {
    let file = |item: Guarded<Item>| match item.value {
        Item::File(file) => Ok((item.when, file)),
        Item::Text(text) => bail!("expected a File, but got the string \"{text}\""),
    };
    Ok(items_of(value)?.into_iter().map(file).collect::<anyhow::Result<List<File>>>()?.merged())
}

pub(crate) fn texts_of(value: Option<Value>) -> anyhow::Result<List<String>> {
    Ok(items_of(value)?.map(|item| match item {
        Item::File(file) => file.exec_text(),
        Item::Text(text) => text.clone(),
    }))
}

/// A set of files or strings that keep their conditions until a rule lists them.
pub(crate) fn leaf(items: List<Item>) -> Leaf {
    Leaf::new(items, |file, heap| heap.alloc(FileValue(file.clone())))
}

pub(crate) fn depset_of_files<'v>(files: &List<File>) -> Depset<'v> {
    leaf(files.map(|file| Item::File(file.clone()))).depset()
}

pub(crate) fn file_or_none<'v>(file: Option<File>, heap: Heap<'v>) -> Value<'v> {
    file.map_or_else(Value::new_none, |file| heap.alloc(FileValue(file)))
}

/// A Starlark list of the files that are present in the current run.
pub(crate) fn file_list<'v>(files: &List<File>, heap: Heap<'v>) -> Value<'v> {
    heap.alloc(Vec::from_iter(oracle::pick(files).into_iter().cloned().map(FileValue)))
}
