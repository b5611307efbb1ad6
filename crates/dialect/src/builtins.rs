//! The builtin functions whose parameters or results differ between Bazel and the `starlark` crate.

use std::cmp::Ordering;

use starlark::environment::GlobalsBuilder;
use starlark::eval::Evaluator;
use starlark::values::none::{NoneOr, NoneType};
use starlark::values::tuple::UnpackTuple;
use starlark::values::{Heap, Value};
use starlark::{ErrorKind, starlark_module};

use crate::values::{Deferred, Unknown, repr};

#[starlark_module]
pub(super) fn register(builder: &mut GlobalsBuilder) {
    fn fail<'v>(
        #[starlark(args)] args: UnpackTuple<Value<'v>>,
        #[starlark(require = named, default = NoneOr::None)] msg: NoneOr<Value<'v>>,
        #[starlark(require = named, default = NoneOr::None)] attr: NoneOr<&str>,
        #[starlark(require = named, default = " ")] sep: &str,
    ) -> starlark::Result<NoneType> {
        let words = msg.into_option().into_iter().chain(args).map(repr::to_message);
        let prefix = attr.into_option().map(|attr| format!("attribute {attr}:"));
        let message = prefix.into_iter().chain(words).collect::<Vec<_>>().join(sep);
        Err(starlark::Error::new_kind(ErrorKind::Fail(anyhow::Error::msg(message))))
    }

    /// Prints nothing, because a macro's output is meant for people who run Bazel.
    fn print<'v>(
        #[starlark(args)] args: UnpackTuple<Value<'v>>,
        #[starlark(require = named)] sep: Option<&str>,
    ) -> starlark::Result<NoneType> {
        let _ = (args, sep);
        Ok(NoneType)
    }

    fn repr<'v>(#[starlark(require = pos)] x: Value<'v>) -> starlark::Result<String> {
        Ok(repr::repr(x))
    }

    fn str<'v>(
        #[starlark(require = pos)] x: Value<'v>,
        heap: Heap<'v>,
    ) -> starlark::Result<Value<'v>> {
        Ok(stringify(x, heap))
    }

    #[starlark(speculative_exec_safe)]
    fn r#type<'v>(
        #[starlark(require = pos)] x: Value<'v>,
        heap: Heap<'v>,
    ) -> starlark::Result<Value<'v>> {
        Deferred::inspect(x);
        Ok(if Unknown::from_value(x).is_some() { x } else { heap.alloc(repr::type_name(x)) })
    }

    /// The crate's own is evaluated when a function is compiled. A member that we are unsure of would
    /// then be a gap even in a branch that never runs.
    fn hasattr<'v>(
        #[starlark(require = pos)] x: Value<'v>,
        #[starlark(require = pos)] name: &str,
        heap: Heap<'v>,
    ) -> starlark::Result<bool> {
        Ok(x.has_attr(name, heap))
    }

    fn enumerate<'v>(
        list: Value<'v>,
        #[starlark(default = 0)] start: i32,
        heap: Heap<'v>,
    ) -> starlark::Result<Vec<(i64, Value<'v>)>> {
        Ok((i64::from(start)..).zip(list.iterate(heap)?).collect())
    }

    fn sorted<'v>(
        #[starlark(require = pos)] iterable: Value<'v>,
        #[starlark(default = NoneOr::None)] key: NoneOr<Value<'v>>,
        #[starlark(require = named, default = false)] reverse: bool,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<Vec<Value<'v>>> {
        let order = if reverse { Ordering::Greater } else { Ordering::Less };
        let mut items = keyed(iterable, key, eval)?;
        sort(&mut items, order)?;
        Ok(items.into_iter().map(|item| item.value).collect())
    }

    fn min<'v>(
        #[starlark(args)] args: UnpackTuple<Value<'v>>,
        #[starlark(require = named, default = NoneOr::None)] key: NoneOr<Value<'v>>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<Value<'v>> {
        extreme(&args.items, key, Ordering::Less, eval)
    }

    fn max<'v>(
        #[starlark(args)] args: UnpackTuple<Value<'v>>,
        #[starlark(require = named, default = NoneOr::None)] key: NoneOr<Value<'v>>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<Value<'v>> {
        extreme(&args.items, key, Ordering::Greater, eval)
    }
}

pub(crate) fn stringify<'v>(value: Value<'v>, heap: Heap<'v>) -> Value<'v> {
    let is_kept = value.unpack_str().is_some() || Unknown::from_value(value).is_some();
    if is_kept { value } else { heap.alloc(repr::to_str(value)) }
}

#[derive(Clone, Copy)]
struct Keyed<'v> {
    key: Value<'v>,
    value: Value<'v>,
}

fn keyed<'v>(
    iterable: Value<'v>,
    key: NoneOr<Value<'v>>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> starlark::Result<Vec<Keyed<'v>>> {
    let values = iterable.iterate(eval.heap())?;
    let mut key_of = |value| match key {
        NoneOr::None => Ok(value),
        NoneOr::Other(key) => eval.eval_function(key, &[value], &[]),
    };
    values.map(|value| Ok(Keyed { key: key_of(value)?, value })).collect()
}

/// A stable merge sort. The standard library's may panic when a comparison fails midway.
fn sort(items: &mut [Keyed], order: Ordering) -> starlark::Result<()> {
    if items.len() < 2 {
        return Ok(());
    }
    let mut copy = items.to_vec();
    let (left, right) = copy.split_at_mut(items.len() / 2);
    sort(left, order)?;
    sort(right, order)?;
    let (mut left, mut right) = (&*left, &*right);
    for slot in items {
        let side = match (left.first(), right.first()) {
            (Some(a), Some(b)) if b.key.compare(a.key)? == order => &mut right,
            (Some(_), _) => &mut left,
            (None, _) => &mut right,
        };
        *slot = side[0];
        *side = &side[1..];
    }
    Ok(())
}

fn extreme<'v>(
    args: &[Value<'v>],
    key: NoneOr<Value<'v>>,
    order: Ordering,
    eval: &mut Evaluator<'v, '_, '_>,
) -> starlark::Result<Value<'v>> {
    let iterable = if let [only] = args { *only } else { eval.heap().alloc(args.to_vec()) };
    let mut items = keyed(iterable, key, eval)?.into_iter();
    let mut best = items.next().ok_or_else(|| anyhow::anyhow!("expected at least one item"))?;
    for item in items {
        if item.key.compare(best.key)? == order {
            best = item;
        }
    }
    Ok(best.value)
}
