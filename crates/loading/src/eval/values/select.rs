//! `select()`, and sums that have one in them.

use std::fmt;

use allocative::Allocative;
use anyhow::{anyhow, bail, ensure};
use starlark::coerce::Coerce;
use starlark::environment::{GlobalsBuilder, Methods, MethodsBuilder};
use starlark::values::dict::{AllocDict, DictRef};
use starlark::values::{
    Freeze, Heap, NoSerialize, ProvidesStaticType, StarlarkValue, Trace, Value, ValueLike,
    starlark_value,
};
use starlark::{methods_static, starlark_complex_value, starlark_module};
use unbazel_dialect::{Unknown, equals};

use crate::eval::guessed::Guessed;

#[derive(Debug, Trace, Freeze, Coerce, ProvidesStaticType, NoSerialize, Allocative)]
#[repr(C)]
pub struct SelectGen<V> {
    /// As in Bazel, a list here is shared with whoever made it, not copied.
    values: Vec<V>,
    /// For each value, whether it is the dict of a `select()`.
    selects: Vec<bool>,
}

starlark_complex_value!(pub Select);

impl<'v> Select<'v> {
    pub fn from_parts(parts: impl IntoIterator<Item = (Value<'v>, bool)>) -> Self {
        let (values, selects) = parts.into_iter().unzip();
        Self { values, selects }
    }
}

impl<'v, V: ValueLike<'v>> SelectGen<V> {
    pub fn parts(&self) -> impl Iterator<Item = (Value<'v>, bool)> {
        self.values.iter().map(|value| value.to_value()).zip(self.selects.iter().copied())
    }
}

/// The operands of a sum, each with whether it is the dict of a `select()`.
type Parts<'v> = Vec<(Value<'v>, bool)>;

fn parts_of(value: Value) -> Parts {
    Select::from_value(value).map_or_else(|| vec![(value, false)], |it| it.parts().collect())
}

/// The type that decides what a part can be joined with, or `None` if it joins with anything.
fn family((value, is_select): (Value, bool)) -> Option<&'static str> {
    let branches = DictRef::from_value(value).filter(|_| is_select);
    let first = branches.and_then(|branches| branches.values().next());
    match first.unwrap_or(value) {
        value if value.is_none() || Unknown::from_value(value).is_some() => None,
        value if Guessed::from_value(value).is_some() => None,
        value if matches!(value.get_type(), "tuple" | "depset") => Some("list"),
        value => Some(value.get_type()).filter(|kind| *kind != "select"),
    }
}

fn join<'v>(left: Parts<'v>, right: Parts<'v>, heap: Heap<'v>) -> starlark::Result<Value<'v>> {
    let [a, b] = [&left, &right].map(|parts| parts.iter().copied().find_map(family));
    if let (Some(a), Some(b)) = (a, b)
        && a != b
    {
        return Err(anyhow!("a select() cannot join values of the types {a} and {b}").into());
    }
    Ok(heap.alloc(Select::from_parts(left.into_iter().chain(right))))
}

impl<'v, V: ValueLike<'v>> fmt::Display for SelectGen<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |(value, is_select): (Value, bool)| {
            if is_select { format!("select({value})") } else { value.to_repr() }
        };
        f.write_str(&self.parts().map(show).collect::<Vec<_>>().join(" + "))
    }
}

methods_static!(METHODS = methods);

#[starlark_value(type = "select")]
impl<'v, V: ValueLike<'v>> StarlarkValue<'v> for SelectGen<V>
where
    Self: ProvidesStaticType<'v>,
{
    fn get_methods() -> Option<&'static Methods> {
        Some(METHODS.methods())
    }

    fn equals(&self, other: Value<'v>) -> starlark::Result<bool> {
        let other = Select::from_value(other).filter(|other| other.selects == self.selects);
        let Some(other) = other else { return Ok(false) };
        let mut pairs = self.parts().zip(other.parts());
        pairs.try_fold(true, |so_far, ((a, _), (b, _))| Ok(so_far && equals(a, b)?))
    }

    fn add(&self, other: Value<'v>, heap: Heap<'v>) -> Option<starlark::Result<Value<'v>>> {
        Some(join(self.parts().collect(), parts_of(other), heap))
    }

    fn radd(&self, other: Value<'v>, heap: Heap<'v>) -> Option<starlark::Result<Value<'v>>> {
        Some(join(parts_of(other), self.parts().collect(), heap))
    }

    fn bit_or(&self, other: Value<'v>, heap: Heap<'v>) -> starlark::Result<Value<'v>> {
        join(self.parts().collect(), parts_of(other), heap)
    }
}

#[starlark_module]
fn methods(builder: &mut MethodsBuilder) {
    /// `dict | select`, for which the crate has no reflected operator.
    fn __ror<'v>(this: Value<'v>, left: Value<'v>, heap: Heap<'v>) -> starlark::Result<Value<'v>> {
        join(parts_of(left), parts_of(this), heap)
    }
}

#[starlark_module]
pub(crate) fn functions(builder: &mut GlobalsBuilder) {
    fn select<'v>(
        x: Value<'v>,
        no_match_error: Option<&str>,
        heap: Heap<'v>,
    ) -> anyhow::Result<Value<'v>> {
        let _ = no_match_error;
        if Unknown::from_value(x).is_some() {
            return Ok(x);
        }
        let branches = DictRef::from_value(x)
            .ok_or_else(|| anyhow!("select() takes a dict, but got {}", x.get_type()))?;
        ensure!(!branches.is_empty(), "select({{}}) can never match: give it a condition");
        for key in branches.keys() {
            let kind = key.get_type();
            if !matches!(kind, "string" | "Label") && Unknown::from_value(key).is_none() {
                bail!("a key of select() must be a label, but got {} ({kind})", key.to_repr());
            }
        }
        Ok(heap.alloc(Select::from_parts([(heap.alloc(AllocDict(branches.iter())), true)])))
    }
}
