//! Bazel's own Starlark types, as far as loading needs them. Those of `ctx` are in `analysis`.

mod attr;
mod label;
mod macros;
mod rule;
mod select;
mod signature;

use starlark::environment::GlobalsBuilder;
use starlark::values::dict::AllocDict;
use starlark::values::list::AllocList;
use starlark::values::{Heap, Value};
use unbazel_dialect::to_starlark;

use super::builder::Keywords;
use crate::loader::Loader;
use crate::package::{Configurable, Data, Part};

pub use self::attr::attrs_of;
pub use self::label::LabelValue;
pub(crate) use self::macros::Finalizer;
pub(crate) use self::rule::RuleValue;
pub(crate) use self::select::Select;
pub use self::signature::Signature;

/// The globals of both BUILD and .bzl files.
pub fn common_globals(builder: &mut GlobalsBuilder) {
    select::functions(builder);
    unbazel_dialect::depset_globals(builder);
}

pub fn bzl_globals(builder: &mut GlobalsBuilder) {
    label::functions(builder);
    rule::functions(builder);
    macros::functions(builder);
    builder.namespace("attr", attr::functions);
    builder.namespace("config", rule::config);
}

/// The arguments of a call that takes only keywords.
pub fn keywords<'v>(
    args: &starlark::eval::Arguments<'v, '_>,
    heap: Heap<'v>,
) -> starlark::Result<Keywords<'v>> {
    args.no_positional_args(heap)?;
    named(args)
}

pub fn named<'v>(args: &starlark::eval::Arguments<'v, '_>) -> starlark::Result<Keywords<'v>> {
    let given = args.names_map()?;
    let mut named = Keywords::with_capacity(given.len());
    for (name, value) in given {
        named.insert_hashed_unique_unchecked(name.get_hashed_str(), value);
    }
    Ok(named)
}

pub fn to_value<'v>(data: &Data, loader: &Loader, heap: Heap<'v>) -> Value<'v> {
    data_to_value(data, heap, &|label| heap.alloc(LabelValue::new(label.clone(), loader)))
}

/// Copies `data` into Starlark, with what `label` makes of each label.
pub fn data_to_value<'v>(
    data: &Data,
    heap: Heap<'v>,
    label: &dyn Fn(&unbazel_ir::Label) -> Value<'v>,
) -> Value<'v> {
    let inner = |data| data_to_value(data, heap, label);
    match data {
        Data::None | Data::Glob(_) => Value::new_none(),
        Data::Bool(truth) => Value::new_bool(*truth),
        Data::Int(number) => heap.alloc(*number),
        Data::Str(text) => heap.alloc(&*to_starlark(text)),
        Data::Label(name) => label(name),
        Data::List(items) => heap.alloc(AllocList(items.iter().map(inner))),
        Data::Dict(entries) => {
            heap.alloc(AllocDict(entries.iter().map(|(key, value)| (inner(key), inner(value)))))
        }
    }
}

pub fn configurable_to_value<'v>(
    value: &Configurable,
    loader: &Loader,
    heap: Heap<'v>,
) -> Value<'v> {
    if let Some(data) = value.plain() {
        return to_value(data, loader, heap);
    }
    let key = |key: &Option<unbazel_ir::Label>| match key {
        Some(label) => heap.alloc(LabelValue::new(label.clone(), loader)),
        None => heap.alloc("//conditions:default"),
    };
    heap.alloc(Select::from_parts(value.0.iter().map(|part| match part {
        Part::Value(data) => (to_value(data, loader, heap), false),
        Part::Select(branches) => (
            heap.alloc(AllocDict(
                branches.iter().map(|(k, v)| (key(k), to_value(v, loader, heap))),
            )),
            true,
        ),
    })))
}
