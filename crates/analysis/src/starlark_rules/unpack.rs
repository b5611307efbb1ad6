//! Reads the plain Starlark values that rules pass to Bazel's API.

use starlark::values::dict::DictRef;
use starlark::values::list_or_tuple::UnpackListOrTuple;
use starlark::values::{UnpackValue, Value};
use unbazel_dialect::Problem;
use unbazel_loading::{Keywords, unknown_api};

use super::args::word_of;

pub(super) type Sequence<T> = UnpackListOrTuple<T>;

/// The elements of a list or a tuple.
pub(super) fn list_of(value: Value) -> Option<Vec<Value>> {
    Some(Sequence::<Value>::unpack_value(value).ok()??.items)
}

/// A keyword argument, unless it is absent or `None`.
pub(super) fn keyword<'v>(given: &Keywords<'v>, name: &str) -> Option<Value<'v>> {
    given.get(name).copied().filter(|value| !value.is_none())
}

/// The entries of an optional dict, as strings.
pub(super) fn string_pairs(dict: Option<DictRef>) -> Vec<(String, String)> {
    dict.iter().flat_map(|dict| dict.iter()).map(|(k, v)| (word_of(k), word_of(v))).collect()
}

/// The error that stops an implementation at a part of Bazel's API that unbazel lacks.
pub(super) fn unsupported(api: &str) -> anyhow::Error {
    Problem::Gap(unknown_api(api).gap).raise()
}
