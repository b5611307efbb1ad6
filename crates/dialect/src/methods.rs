//! The methods of strings, lists, dicts and sets that differ from those of the `starlark` crate.
//!
//! Those types cannot be extended, so a call that may differ is spliced to go through `__method`.

use std::fmt;

use allocative::Allocative;
use anyhow::anyhow;
use starlark::environment::GlobalsBuilder;
use starlark::eval::{Arguments, Evaluator};
use starlark::values::list::AllocList;
use starlark::values::{
    Heap, NoSerialize, ProvidesStaticType, StarlarkValue, Trace, Value, starlark_value,
};
use starlark::{Result, starlark_module};

use crate::builtins::stringify;
use crate::values::Unknown;

/// How Bazel's version of a method is built from the crate's methods.
#[derive(Clone, Copy, Debug)]
enum Bridge {
    /// Takes these parameters by name as well as by position.
    Named(&'static [&'static str]),
    /// Treats only ASCII as letters, digits and spaces. The rest are parts of UTF-8 sequences.
    Ascii,
    Elems,
    Format,
    Replace,
    ListPop,
    SetPop,
    SetIsDisjoint,
    /// Applies a method of sets to each argument in turn.
    SetFold {
        method: &'static str,
        in_place: bool,
    },
}

impl Bridge {
    fn of(receiver: &str, name: &str) -> Option<Self> {
        let fold = |method, in_place| Self::SetFold { method, in_place };
        Some(match (receiver, name) {
            ("string", "elems") => Self::Elems,
            ("string", "format") => Self::Format,
            ("string", "replace") => Self::Replace,
            ("string", "split" | "rsplit") => Self::Named(&["sep", "maxsplit"]),
            ("string", "splitlines") => Self::Named(&["keepends"]),
            (
                "string",
                "strip" | "lstrip" | "rstrip" | "upper" | "lower" | "title" | "capitalize",
            )
            | ("string", "isalnum" | "isalpha" | "isdigit" | "islower" | "isupper")
            | ("string", "isspace" | "istitle") => Self::Ascii,
            ("list", "pop") => Self::ListPop,
            ("dict", "get" | "setdefault" | "pop") => Self::Named(&["key", "default"]),
            ("set", "pop") => Self::SetPop,
            ("set", "isdisjoint") => Self::SetIsDisjoint,
            ("set", "union") => fold("union", false),
            ("set", "intersection") => fold("intersection", false),
            ("set", "difference") => fold("difference", false),
            ("set", "update") => fold("union", true),
            ("set", "intersection_update") => fold("intersection", true),
            ("set", "difference_update") => fold("difference", true),
            ("set", "symmetric_difference_update") => fold("symmetric_difference", true),
            _ => return None,
        })
    }
}

/// Whether a call needs the splice, judged by its text. Common calls keep the crate's fast path.
pub(super) fn may_differ(name: &str, commas: usize, has_keyword: bool) -> bool {
    let bridge = ["string", "list", "dict", "set"].iter().find_map(|kind| Bridge::of(kind, name));
    match bridge {
        None => false,
        Some(Bridge::Named(_)) => has_keyword,
        Some(Bridge::Replace) => has_keyword || commas > 1,
        Some(_) => true,
    }
}

#[starlark_module]
pub(super) fn register(builder: &mut GlobalsBuilder) {
    fn __method<'v>(
        receiver: Value<'v>,
        name: Value<'v>,
        heap: Heap<'v>,
    ) -> starlark::Result<Value<'v>> {
        let word = name.unpack_str_err()?;
        match Bridge::of(receiver.get_type(), word) {
            Some(bridge) => Ok(heap.alloc_complex_no_freeze(Method { receiver, name, bridge })),
            None => receiver.get_attr_error(word, heap),
        }
    }
}

/// Calls the crate's own method.
pub(crate) fn call<'v>(
    receiver: Value<'v>,
    name: &str,
    args: &[Value<'v>],
    eval: &mut Evaluator<'v, '_, '_>,
) -> Result<Value<'v>> {
    eval.eval_function(receiver.get_attr_error(name, eval.heap())?, args, &[])
}

/// Replaces the contents of `set` with `elements`.
pub(crate) fn replace_set<'v>(
    set: Value<'v>,
    elements: Value<'v>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Result<Value<'v>> {
    call(set, "clear", &[], eval)?;
    call(set, "update", &[elements], eval)
}

/// A bound method. It is always called at once, so it is never frozen.
#[derive(Debug, Trace, NoSerialize, ProvidesStaticType, Allocative)]
struct Method<'v> {
    receiver: Value<'v>,
    name: Value<'v>,
    #[trace(static)]
    #[allocative(skip)]
    bridge: Bridge,
}

impl fmt::Display for Method<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[starlark_value(type = "builtin_function_or_method")]
impl<'v> StarlarkValue<'v> for Method<'v> {
    fn invoke(
        &self,
        _me: Value<'v>,
        args: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> Result<Value<'v>> {
        let (receiver, name, heap) = (self.receiver, self.name(), eval.heap());
        let positional = |names| self.positional(args, names, heap);
        match self.bridge {
            Bridge::Named(names) => call(receiver, name, &positional(names)?, eval),
            Bridge::Ascii => self.ascii(&positional(&[])?, eval),
            Bridge::Elems => {
                let elems = call(receiver, name, &positional(&[])?, eval)?;
                Ok(heap.alloc(AllocList(elems.iterate(heap)?)))
            }
            Bridge::Format => {
                let values = Vec::from_iter(args.positions(heap)?.map(|x| stringify(x, heap)));
                let named = args.names_map()?.into_iter();
                let named: Vec<_> = named.map(|(k, x)| (k.as_str(), stringify(x, heap))).collect();
                let mut all = values.iter().chain(named.iter().map(|(_, value)| value));
                if let Some(unknown) = all.find(|value| Unknown::from_value(**value).is_some()) {
                    return Ok(*unknown);
                }
                eval.eval_function(receiver.get_attr_error(name, heap)?, &values, &named)
            }
            Bridge::Replace => {
                let mut args = positional(&["old", "new", "count"])?;
                if matches!(args[..], [_, _, count] if count.unpack_i32().is_some_and(|n| n < 0)) {
                    args.pop();
                }
                call(receiver, name, &args, eval)
            }
            Bridge::ListPop => {
                let mut args = positional(&[])?;
                if let [index] = &mut args[..]
                    && let Some(from_end @ ..0) = index.unpack_i32()
                    && let from_start @ 0.. = from_end + receiver.length()?
                {
                    *index = heap.alloc(from_start);
                }
                call(receiver, name, &args, eval)
            }
            Bridge::SetPop => {
                args.positional::<0>(heap)?;
                let first =
                    receiver.iterate(heap)?.next().ok_or_else(|| anyhow!("set is empty"))?;
                call(receiver, "remove", &[first], eval).map(|_| first)
            }
            Bridge::SetIsDisjoint => {
                let common = call(receiver, "intersection", &[args.positional1(heap)?], eval)?;
                Ok(Value::new_bool(!common.to_bool()))
            }
            Bridge::SetFold { method, in_place } => {
                let mut result = call(receiver, "union", &[heap.alloc(AllocList::EMPTY)], eval)?;
                for other in positional(&[])? {
                    result = call(result, method, &[other], eval)?;
                }
                if in_place { replace_set(receiver, result, eval) } else { Ok(result) }
            }
        }
    }
}

impl<'v> Method<'v> {
    fn name(&self) -> &'v str {
        self.name.unpack_str().unwrap_or_default()
    }

    /// All the arguments, with the named ones moved to the positions that `names` gives them.
    fn positional(
        &self,
        args: &Arguments<'v, '_>,
        names: &[&str],
        heap: Heap<'v>,
    ) -> Result<Vec<Value<'v>>> {
        let mut values: Vec<_> = args.positions(heap)?.collect();
        let mut named: Vec<_> = args.names_map()?.into_iter().collect();
        while let Some(next) = names.get(values.len())
            && let Some(index) = named.iter().position(|(name, _)| name.as_str() == *next)
        {
            values.push(named.remove(index).1);
        }
        let Some((name, _)) = named.first() else { return Ok(values) };
        Err(anyhow!("{self}() got unexpected keyword argument '{}'", name.as_str()).into())
    }

    /// Calls the method with each non-ASCII byte disguised as a caseless private-use character.
    fn ascii(&self, args: &[Value<'v>], eval: &mut Evaluator<'v, '_, '_>) -> Result<Value<'v>> {
        const BYTES: u32 = 0x80;
        const PRIVATE_USE: u32 = 0xE000;
        let heap = eval.heap();
        let shift = |value: Value<'v>, from: u32, to: u32| {
            let Some(string) = value.unpack_str().filter(|s| !s.is_ascii()) else { return value };
            let moved = string.chars().map(|c| match u32::from(c).checked_sub(from) {
                Some(offset @ ..0x80) => char::from_u32(to + offset).unwrap_or(c),
                _ => c,
            });
            heap.alloc(moved.collect::<String>())
        };
        let mut args = Vec::from_iter(args.iter().map(|arg| shift(*arg, BYTES, PRIVATE_USE)));
        // `strip(None)` is `strip()`.
        args.pop_if(|chars| chars.is_none());
        let result = call(shift(self.receiver, BYTES, PRIVATE_USE), self.name(), &args, eval)?;
        Ok(shift(result, PRIVATE_USE, BYTES))
    }
}
