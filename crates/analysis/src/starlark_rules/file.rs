//! `File`.

use std::cmp::Ordering;
use std::hash::Hash;

use anyhow::{Context, bail};
use starlark::any::ProvidesStaticType;
use starlark::collections::StarlarkHasher;
use starlark::values::list_or_tuple::UnpackListOrTuple;
use starlark::values::{
    Demand, Heap, StarlarkValue, UnpackValue, Value, ValueError, starlark_value,
};
use unbazel_dialect::{Depset, Item, Leaf, Struct, simple_value, to_starlark};
use unbazel_ir::{Condition, File, List, PackageId, Root};
use unbazel_loading::LabelValue;

#[derive(ProvidesStaticType)]
pub(crate) struct FileValue(pub File);

simple_value!(FileValue, |this, f| {
    let kind = if this.0.owner.is_some() { "generated" } else { "source" };
    write!(f, "<{kind} file {}>", to_starlark(&this.0.location.path))
});

const FIELDS: [&str; 10] = [
    "basename",
    "dirname",
    "extension",
    "is_directory",
    "is_source",
    "is_symlink",
    "owner",
    "path",
    "root",
    "short_path",
];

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
            "dirname" => text(
                file.exec_path()
                    .parent()
                    .as_deref()
                    .filter(|folder| !folder.is_empty())
                    .unwrap_or("."),
            ),
            "extension" => text(file.extension()),
            "is_source" => Value::new_bool(file.owner.is_none()),
            "is_directory" => Value::new_bool(file.is_directory),
            "is_symlink" => Value::new_bool(false),
            "root" => root_value(&file.location.root, heap),
            "owner" => heap.alloc(super::ctx::with_running(|inputs| {
                let label = file
                    .owner
                    .as_ref()
                    .map(|owner| owner.label.clone())
                    .or_else(|| inputs?.source_label(file));
                let folder = || PackageId {
                    repo: file.location.repo.clone(),
                    path: file.location.path.parent().unwrap_or_default(),
                };
                let label = label.unwrap_or_else(|| folder().label(file.location.path.file_name()));
                LabelValue { label, bzlmod: inputs.is_none_or(|inputs| inputs.bzlmod) }
            })),
            _ => return None,
        })
    }

    fn provide(&'v self, demand: &mut Demand<'_, 'v>) {
        demand.provide_value(Item::File(self.0.clone()));
    }

    fn dir_attr(&self) -> Vec<String> {
        FIELDS.map(str::to_owned).into()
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
    let file = FileValue::from_value(program.unwrap_or(value));
    Ok(file
        .with_context(|| {
            format!("expected a File, but got {} ({})", value.to_repr(), value.get_type())
        })?
        .0
        .clone())
}

/// The elements of a depset or of a list, which may have depsets in it. It never forks.
pub(super) fn items_of(value: Option<Value>) -> anyhow::Result<List<Item>> {
    let Some(value) = value.filter(|value| !value.is_none()) else { return Ok(List::new()) };
    if let Some(set) = Depset::from_value(value) {
        return set.items();
    }
    let list = UnpackListOrTuple::<Value>::unpack_value(value).ok().flatten();
    let mut items = List::new();
    for item in
        list.with_context(|| format!("expected a list or a depset, but got {}", value.get_type()))?
    {
        match (Depset::from_value(item), Struct::from_value(item)) {
            (Some(set), _) => items.extend(set.items()?),
            (_, Some(_)) => items.push(Condition::ALWAYS, Item::File(file_of(item)?)),
            _ => items.push(Condition::ALWAYS, Item::of(item)?),
        }
    }
    Ok(items)
}

pub(crate) fn files_of(value: Option<Value>) -> anyhow::Result<List<File>> {
    let file = |item: unbazel_ir::Guarded<Item>| match item.value {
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
