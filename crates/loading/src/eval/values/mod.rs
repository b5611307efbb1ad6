//! The Starlark types of Bazel's loading phase. Those of `ctx` are in the analysis crate.

mod attr;
mod label;
mod macros;
mod rule;
mod select;
mod signature;
mod subrule;

use starlark::environment::GlobalsBuilder;
use starlark::eval::Arguments;
use starlark::values::dict::AllocDict;
use starlark::values::list::AllocList;
use starlark::values::{Heap, Value};
use unbazel_dialect::to_starlark;
use unbazel_ir::Label;

use super::builder::Keywords;
use crate::loader::Loader;
use crate::package::{Configurable, Data, Part};

pub use self::attr::attrs_of;
pub use self::label::LabelValue;
pub(crate) use self::macros::Finalizer;
pub(crate) use self::rule::{RuleValue, templates};
pub(crate) use self::select::Select;
pub use self::signature::Signature;
pub use self::subrule::RUNNING_CTX;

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
    builder.namespace("config", |config| {
        rule::config(config);
        config.set("string_set", super::unknown_call::unknown_api("config.string_set"));
    });
}

/// The arguments of a call that takes only keywords.
pub fn keywords<'v>(args: &Arguments<'v, '_>, heap: Heap<'v>) -> starlark::Result<Keywords<'v>> {
    args.no_positional_args(heap)?;
    named(args)
}

pub fn named<'v>(args: &Arguments<'v, '_>) -> starlark::Result<Keywords<'v>> {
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

/// Copies `data` into Starlark. `label` makes the value for each label.
pub fn data_to_value<'v>(
    data: &Data,
    heap: Heap<'v>,
    label: &dyn Fn(&Label) -> Value<'v>,
) -> Value<'v> {
    let inner = |data| data_to_value(data, heap, label);
    match data {
        Data::None | Data::Glob(_) => Value::new_none(),
        Data::Bool(truth) => Value::new_bool(*truth),
        Data::Int(number) => heap.alloc(*number),
        Data::Str(text) => heap.alloc(&*to_starlark(text)),
        Data::Label(name) => label(name),
        Data::List(items) => heap.alloc(AllocList(items.iter().map(inner))),
        Data::Dict(dict) => heap.alloc(AllocDict(dict.iter().map(|(k, v)| (inner(k), inner(v))))),
    }
}

pub fn configurable_to_value<'v>(sum: &Configurable, loader: &Loader, heap: Heap<'v>) -> Value<'v> {
    let value = |data| to_value(data, loader, heap);
    if let Some(data) = sum.plain() {
        return value(data);
    }
    let key = |key: &Option<Label>| match key {
        Some(label) => heap.alloc(LabelValue::new(label.clone(), loader)),
        None => heap.alloc("//conditions:default"),
    };
    heap.alloc(Select::from_parts(sum.0.iter().map(|part| match part {
        Part::Value(data) => (value(data), false),
        Part::Select(branches) => {
            (heap.alloc(AllocDict(branches.iter().map(|(k, v)| (key(k), value(v))))), true)
        }
    })))
}
