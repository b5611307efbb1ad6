//! `==` and `in`, whose result is unknown if it depends on an [`Unknown`].

use starlark::environment::GlobalsBuilder;
use starlark::values::dict::DictRef;
use starlark::values::list::ListRef;
use starlark::values::tuple::TupleRef;
use starlark::values::{Heap, Value};
use starlark::{Result, starlark_module};

use super::deferred::{Deferred, has_deferred};
use super::repr::MAX_NESTING;
use super::structs::Struct;
use super::unknown::{Exposure, Unknown};

#[starlark_module]
pub(super) fn register(builder: &mut GlobalsBuilder) {
    fn __equals<'v>(x: Value<'v>, y: Value<'v>, heap: Heap<'v>) -> starlark::Result<Value<'v>> {
        answer(undecided(x, y, 0), heap, || x.equals(y))
    }

    fn __differs<'v>(x: Value<'v>, y: Value<'v>, heap: Heap<'v>) -> starlark::Result<Value<'v>> {
        answer(undecided(x, y, 0), heap, || Ok(!x.equals(y)?))
    }

    fn __in<'v>(x: Value<'v>, y: Value<'v>, heap: Heap<'v>) -> starlark::Result<Value<'v>> {
        answer(undecided_member(x, y), heap, || y.is_in(x))
    }

    fn __not_in<'v>(x: Value<'v>, y: Value<'v>, heap: Heap<'v>) -> starlark::Result<Value<'v>> {
        answer(undecided_member(x, y), heap, || Ok(!y.is_in(x)?))
    }
}

fn answer<'v>(
    obstacle: Option<&Unknown>,
    heap: Heap<'v>,
    decide: impl FnOnce() -> Result<bool>,
) -> starlark::Result<Value<'v>> {
    match obstacle {
        Some(unknown) => Ok(heap.alloc(unknown.clone())),
        None => decide().map(Value::new_bool),
    }
}

/// `==` for the fields of our own types. An [`Unknown`] that decides the result counts as tested.
pub fn equals<'v>(x: Value<'v>, y: Value<'v>) -> Result<bool> {
    if let Some(unknown) = undecided(x, y, 0) {
        Exposure::test(&unknown.gap);
    }
    x.equals(y)
}

/// The elements of a list or a tuple.
pub(super) fn sequence<'v>(value: Value<'v>) -> Option<&'v [Value<'v>]> {
    let list = ListRef::from_value(value).map(ListRef::content);
    list.or_else(|| TupleRef::from_value(value).map(TupleRef::content))
}

/// An [`Unknown`] that comparing `x` with `y` would meet. Dict keys and set elements are skipped,
/// because hashing them has already counted as a test.
fn undecided<'v>(x: Value<'v>, y: Value<'v>, depth: usize) -> Option<&'v Unknown> {
    if x.unpack_str().is_some() && y.unpack_str().is_some() {
        return None;
    }
    Deferred::inspect(x);
    Deferred::inspect(y);
    if let Some(unknown) = Unknown::from_value(x).or_else(|| Unknown::from_value(y)) {
        return Some(unknown);
    }
    // A value equals itself whatever it holds, and the crate refuses values that are deeper.
    if x.ptr_eq(y) || depth > MAX_NESTING {
        return None;
    }
    let inner = |(x, y)| undecided(x, y, depth + 1);
    if let (Some(x), Some(y)) = (sequence(x), sequence(y)) {
        let pairs = x.iter().copied().zip(y.iter().copied());
        pairs.filter(|_| x.len() == y.len()).find_map(inner)
    } else if let (Some(x), Some(y)) = (DictRef::from_value(x), DictRef::from_value(y)) {
        x.iter().filter_map(|(key, own)| Some((own, y.get(key).ok()??))).find_map(inner)
    } else {
        let (x, y) = (Struct::from_value(x)?, Struct::from_value(y)?);
        x.fields().filter_map(|(name, own)| Some((own, y.get(name)?))).find_map(inner)
    }
}

/// An unknown that a search for `item` in `collection` would meet.
fn undecided_member<'v>(item: Value<'v>, collection: Value<'v>) -> Option<&'v Unknown> {
    Deferred::inspect(item);
    let whole = Unknown::from_value(item).or_else(|| Unknown::from_value(collection));
    whole.or_else(|| {
        let elements =
            sequence(collection).filter(|_| has_deferred() || Exposure::so_far().reached.is_some());
        elements?.iter().find_map(|element| undecided(item, *element, 0))
    })
}
