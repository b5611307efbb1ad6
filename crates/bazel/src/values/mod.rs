//! Bazel's own Starlark types, as far as loading needs them. Those of `ctx` are in `analysis`.

mod attr;
mod depset;
mod keywords;
mod label;
mod macros;
mod rule;
mod select;

use starlark::environment::GlobalsBuilder;
use starlark::values::dict::AllocDict;
use starlark::values::list::AllocList;
use starlark::values::{Heap, Value};

pub(crate) use crate::dialect::Unknown;
pub(crate) use attr::attrs_of;
pub(crate) use depset::{Depset, Item, Leaf};
pub(crate) use keywords::Signature;
pub(crate) use label::LabelValue;
pub(crate) use macros::Finalizer;
pub(crate) use rule::{Aspect, RuleValue, Transition};
pub(crate) use select::Select;

use crate::Workspace;
use crate::dialect::to_starlark;
use crate::loading::{Configurable, Data, Keywords, Part};

/// Implements what Starlark asks of a value that refers to no other values, other than
/// `StarlarkValue`. The type must derive `ProvidesStaticType`, and print with `show`.
macro_rules! simple_value {
    ($name:ident, |$this:ident, $f:ident| $show:expr) => {
        starlark::starlark_simple_value!($name);
        $crate::values::opaque_value!($name, |$this, $f| $show);
    };
}

macro_rules! opaque_value {
    ($name:ident, |$this:ident, $f:ident| $show:expr) => {
        impl std::fmt::Display for $name {
            fn fmt(&self, $f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let $this = self;
                $show
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }

        impl allocative::Allocative for $name {
            fn visit<'a, 'b: 'a>(&self, visitor: &'a mut allocative::Visitor<'b>) {
                visitor.visit_simple_sized::<Self>();
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, _: S) -> Result<S::Ok, S::Error> {
                Err(serde::ser::Error::custom(format!("{self} cannot be encoded")))
            }
        }
    };
}
pub(crate) use {opaque_value, simple_value};

/// The globals of both BUILD and .bzl files.
pub(crate) fn globals(builder: &mut GlobalsBuilder) {
    select::functions(builder);
    depset::functions(builder);
}

pub(crate) fn bzl_globals(builder: &mut GlobalsBuilder) {
    label::functions(builder);
    rule::functions(builder);
    macros::functions(builder);
    builder.namespace("attr", attr::functions);
    builder.namespace("config", rule::config);
}

/// The arguments of a call that takes only keywords.
pub(crate) fn keywords<'v>(
    args: &starlark::eval::Arguments<'v, '_>,
    heap: Heap<'v>,
) -> starlark::Result<Keywords<'v>> {
    args.no_positional_args(heap)?;
    named(args)
}

pub(crate) fn named<'v>(
    args: &starlark::eval::Arguments<'v, '_>,
) -> starlark::Result<Keywords<'v>> {
    let given = args.names_map()?;
    let mut named = Keywords::with_capacity(given.len());
    for (name, value) in given {
        named.insert_hashed_unique_unchecked(name.get_hashed_str(), value);
    }
    Ok(named)
}

pub(crate) fn to_value<'v>(data: &Data, workspace: &Workspace, heap: Heap<'v>) -> Value<'v> {
    data_to_value(data, heap, &|label| heap.alloc(LabelValue::new(label.clone(), workspace)))
}

/// Copies `data` into Starlark, with what `label` makes of each label.
pub(crate) fn data_to_value<'v>(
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

pub(crate) fn configurable_to_value<'v>(
    value: &Configurable,
    workspace: &Workspace,
    heap: Heap<'v>,
) -> Value<'v> {
    if let Some(data) = value.plain() {
        return to_value(data, workspace, heap);
    }
    let key = |key: &Option<unbazel_ir::Label>| match key {
        Some(label) => heap.alloc(LabelValue::new(label.clone(), workspace)),
        None => heap.alloc("//conditions:default"),
    };
    heap.alloc(Select::from_parts(value.0.iter().map(|part| match part {
        Part::Value(data) => (to_value(data, workspace, heap), false),
        Part::Select(branches) => (
            heap.alloc(AllocDict(
                branches.iter().map(|(k, v)| (key(k), to_value(v, workspace, heap))),
            )),
            true,
        ),
    })))
}
