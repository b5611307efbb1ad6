//! The operators that differ from Bazel's, and the functions that are called in their place.

use std::collections::HashMap;
use std::sync::LazyLock;

use anyhow::anyhow;
use starlark::environment::GlobalsBuilder;
use starlark::eval::Evaluator;
use starlark::values::dict::DictRef;
use starlark::values::tuple::TupleRef;
use starlark::values::{Heap, Value};
use starlark::{Result, starlark_module};

use crate::methods::{call, replace_set};
use crate::values::{Exposure, Unknown, repr, to_str};

pub(super) static REPLACEMENTS: LazyLock<HashMap<String, String>> = LazyLock::new(|| {
    let pairs = [("|", "__or"), ("&", "__and"), ("%", "__percent"), ("*", "__multiply")];
    let tests = [("==", "__equals"), ("!=", "__differs"), ("in", "__in"), ("not in", "__not_in")];
    let all = pairs.into_iter().chain(tests);
    all.map(|(operator, name)| (operator.to_owned(), name.to_owned())).collect()
});

/// Whether the function `name` takes the place of a binary operator.
pub fn is_operator(name: &str) -> bool {
    REPLACEMENTS.values().any(|function| function == name)
}

/// A repetition is allocated at once, before the limit on the heap can stop it.
const MAX_REPEATED: i64 = 1 << 26;

#[starlark_module]
pub(super) fn register(builder: &mut GlobalsBuilder) {
    fn __or<'v>(
        x: Value<'v>,
        y: Value<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<Value<'v>> {
        or(x, y, eval)
    }

    fn __and<'v>(x: Value<'v>, y: Value<'v>, heap: Heap<'v>) -> starlark::Result<Value<'v>> {
        and(x, y, heap)
    }

    fn __percent<'v>(x: Value<'v>, y: Value<'v>, heap: Heap<'v>) -> starlark::Result<Value<'v>> {
        percent(x, y, heap)
    }

    fn __multiply<'v>(x: Value<'v>, y: Value<'v>, heap: Heap<'v>) -> starlark::Result<Value<'v>> {
        for (items, count) in [(x, y), (y, x)] {
            if let (Some(count), Ok(length)) = (count.unpack_i32(), items.length())
                && i64::from(count) * i64::from(length) > MAX_REPEATED
            {
                let size = format!("{length} * {count} elements");
                let error = anyhow!("excessive repeat ({size}): the limit is {MAX_REPEATED}");
                return Err(error.into());
            }
        }
        x.mul(y, heap)
    }

    /// Wraps the right side of `+=`. An `Unknown` there would change a list that others may share.
    fn __addend<'v>(y: Value<'v>) -> starlark::Result<Value<'v>> {
        Unknown::from_value(y).inspect(|unknown| Exposure::test(&unknown.gap));
        Ok(y)
    }

    /// The new value of `x` after `x OPERATOR= y`. Dicts and sets change in place.
    fn __augment<'v>(
        operator: &str,
        x: Value<'v>,
        y: Value<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<Value<'v>> {
        let heap = eval.heap();
        let result = match operator {
            "|" if matches!((x.get_type(), y.get_type()), ("dict", "dict") | ("set", "set")) => {
                return call(x, "update", &[y], eval).map(|_| x);
            }
            "|" => or(x, y, eval),
            "&" => and(x, y, heap),
            "^" => x.bit_xor(y, heap),
            "-" => x.sub(y, heap),
            _ => percent(x, y, heap),
        }?;
        if x.get_type() == "set" { replace_set(x, result, eval).map(|_| x) } else { Ok(result) }
    }
}

/// The crate has no reflected `|`, so a value that supports `dict | value` has a method `__ror`.
fn or<'v>(x: Value<'v>, y: Value<'v>, eval: &mut Evaluator<'v, '_, '_>) -> Result<Value<'v>> {
    if DictRef::from_value(x).is_some()
        && let Some(reflected) = y.get_attr("__ror", eval.heap())?
    {
        return eval.eval_function(reflected, &[x], &[]);
    }
    x.bit_or(y, eval.heap())
}

/// The crate orders an intersection as the right set, and Bazel as the left.
fn and<'v>(x: Value<'v>, y: Value<'v>, heap: Heap<'v>) -> Result<Value<'v>> {
    match (x.get_type(), y.get_type()) {
        ("set", "set") => y.bit_and(x, heap),
        _ => x.bit_and(y, heap),
    }
}

/// Writes `%s` and `%r` as Bazel does, and leaves numbers to the crate.
fn percent<'v>(x: Value<'v>, y: Value<'v>, heap: Heap<'v>) -> Result<Value<'v>> {
    let Some(mut rest) = x.unpack_str() else { return x.percent(y, heap) };
    let single = [y];
    let mut arguments =
        TupleRef::from_value(y).map_or(&single[..], TupleRef::content).iter().copied();
    if let Some(unknown) = arguments.clone().find(|it| Unknown::from_value(*it).is_some()) {
        return Ok(unknown);
    }
    let mut next =
        || arguments.next().ok_or_else(|| anyhow!("not enough arguments for format string"));
    let mut out = String::new();
    while let Some((text, after)) = rest.split_once('%') {
        out.push_str(text);
        let mut chars = after.chars();
        match chars.next() {
            Some('%') => out.push('%'),
            Some('s') => out.push_str(&to_str(next()?)),
            Some('r') => out.push_str(&repr(next()?)),
            Some(c @ ('d' | 'o' | 'x' | 'X' | 'e' | 'E' | 'f' | 'F' | 'g' | 'G')) => {
                let number = heap.alloc(format!("%{c}")).percent(heap.alloc((next()?,)), heap)?;
                out.push_str(&number.to_str());
            }
            Some(c) => return Err(anyhow!("unsupported format character '{c}'").into()),
            None => return Err(anyhow!("the format string ends with '%'").into()),
        }
        rest = chars.as_str();
    }
    if arguments.next().is_some() {
        return Err(anyhow!("not all arguments converted during string formatting").into());
    }
    Ok(heap.alloc(out + rest))
}
