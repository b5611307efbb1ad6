//! The `json` module.

use std::fmt;

use anyhow::anyhow;
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use starlark::environment::GlobalsBuilder;
use starlark::starlark_module;
use starlark::values::dict::{AllocDict, DictRef};
use starlark::values::float::StarlarkFloat;
use starlark::values::{Heap, Value, ValueLike};

use super::deferred::{Deferred, Plain, has_deferred};
use super::repr::{MAX_NESTING, type_name};
use super::structs::Struct;
use crate::oracle;
use crate::text::{from_starlark, to_starlark};

#[starlark_module]
pub(super) fn register(builder: &mut GlobalsBuilder) {
    fn encode<'v>(
        #[starlark(require = pos)] x: Value<'v>,
        heap: Heap<'v>,
    ) -> starlark::Result<Value<'v>> {
        encoded(x, |json| json, heap)
    }

    fn encode_indent<'v>(
        #[starlark(require = pos)] x: Value<'v>,
        #[starlark(require = named, default = "")] prefix: &str,
        #[starlark(require = named, default = "\t")] indent: &str,
        heap: Heap<'v>,
    ) -> starlark::Result<Value<'v>> {
        encoded(x, |json| lay_out(&json, prefix, indent), heap)
    }

    fn indent(
        #[starlark(require = pos)] s: &str,
        #[starlark(require = named, default = "")] prefix: &str,
        #[starlark(require = named, default = "\t")] indent: &str,
    ) -> anyhow::Result<String> {
        serde_json::from_str::<de::IgnoredAny>(s).map_err(invalid)?;
        Ok(lay_out(s, prefix, indent))
    }

    fn decode<'v>(
        #[starlark(require = pos)] x: &str,
        default: Option<Value<'v>>,
        heap: Heap<'v>,
    ) -> anyhow::Result<Value<'v>> {
        let text = from_starlark(x);
        let mut reader = serde_json::Deserializer::from_str(&text);
        let value = Decoder(heap).deserialize(&mut reader).and_then(|v| reader.end().map(|()| v));
        value.or_else(|error| default.ok_or_else(|| invalid(error)))
    }
}

/// The text is deferred if a part of `value` is.
fn encoded<'v>(
    value: Value<'v>,
    finish: impl Fn(String) -> String,
    heap: Heap<'v>,
) -> starlark::Result<Value<'v>> {
    let text = || encode_value(value, Keys::Sorted, 0, heap).map(&finish);
    if has_deferred() {
        Deferred::of(heap, || text().map(Plain::Text))
    } else {
        Ok(heap.alloc(text()?))
    }
}

fn invalid(error: serde_json::Error) -> anyhow::Error {
    anyhow!("invalid JSON: {error}")
}

/// The order in which the keys of a dict are written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Keys {
    Sorted,
    AsInserted,
}

/// `depth` is the number of containers around `value`.
pub(super) fn encode_value<'v>(
    value: Value<'v>,
    keys: Keys,
    depth: usize,
    heap: Heap<'v>,
) -> starlark::Result<String> {
    if depth > MAX_NESTING {
        return Err(anyhow!("cannot encode as JSON: nesting depth limit exceeded").into());
    }
    let inner = |value| encode_value(value, keys, depth + 1, heap);
    let object = |entries: Vec<(&str, Value<'v>)>| {
        let entries = entries.into_iter().map(|(k, v)| Ok(format!("{}:{}", quote(k), inner(v)?)));
        Ok(format!("{{{}}}", entries.collect::<starlark::Result<Vec<_>>>()?.join(",")))
    };
    if let Some(string) = value.unpack_str() {
        return Ok(quote(string));
    }
    if let Some(chosen) =
        Deferred::from_value(value).and_then(|it| oracle::choose(&it.alternatives))
    {
        return encode_value(chosen.alloc(heap), keys, depth, heap);
    }
    if let Some(fields) = Struct::from_value(value) {
        return object(fields.fields().collect());
    }
    if let Some(dict) = DictRef::from_value(value) {
        let mut entries = Vec::new();
        for (key, value) in dict.iter() {
            let wrong =
                || anyhow!("cannot encode as JSON: dict has {} key, want string", type_name(key));
            entries.push((key.unpack_str().ok_or_else(wrong)?, value));
        }
        if keys == Keys::Sorted {
            entries.sort_by_key(|(key, _)| *key);
        }
        return object(entries);
    }
    let is_finite = || value.downcast_ref::<StarlarkFloat>().is_some_and(|x| x.0.is_finite());
    match type_name(value) {
        "NoneType" => Ok("null".to_owned()),
        "bool" => Ok(value.to_bool().to_string()),
        "int" => Ok(value.to_repr()),
        "float" if is_finite() => Ok(value.to_repr()),
        "float" => Err(anyhow!("cannot encode non-finite float {value} as JSON").into()),
        "list" | "tuple" | "range" | "set" => {
            let items: starlark::Result<Vec<_>> = value.iterate(heap)?.map(inner).collect();
            Ok(format!("[{}]", items?.join(",")))
        }
        other => Err(anyhow!("cannot encode {other} as JSON").into()),
    }
}

fn quote(string: &str) -> String {
    serde_json::Value::from(string).to_string()
}

/// Indents valid JSON, keeping the spelling of its strings and numbers.
fn lay_out(json: &str, prefix: &str, indent: &str) -> String {
    let mut out = String::new();
    let mut depth = 0;
    let new_line = |depth| format!("\n{prefix}{}", indent.repeat(depth));
    let mut chars = json.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '"' => {
                out.push(c);
                while let Some(c) = chars.next() {
                    out.push(c);
                    match c {
                        '"' => break,
                        '\\' => out.extend(chars.next()),
                        _ => {}
                    }
                }
            }
            '[' | '{' => {
                out.push(c);
                while chars.next_if(char::is_ascii_whitespace).is_some() {}
                if let Some(close) = chars.next_if(|c| matches!(c, ']' | '}')) {
                    out.push(close);
                } else {
                    depth += 1;
                    out += &new_line(depth);
                }
            }
            ']' | '}' => {
                depth -= 1;
                out += &new_line(depth);
                out.push(c);
            }
            ',' => out.extend([",", &new_line(depth)]),
            ':' => out += ": ",
            _ if c.is_ascii_whitespace() => {}
            _ => out.push(c),
        }
    }
    out
}

/// Builds Starlark values directly, because `serde_json::Value` would sort the keys.
#[derive(Clone, Copy)]
struct Decoder<'v>(Heap<'v>);

/// With `arbitrary_precision`, which starlark turns on, serde_json hands over a float or a big
/// integer as a map from this key to its text.
const NUMBER_KEY: &str = "$serde_json::private::Number";

impl<'v> Decoder<'v> {
    fn number(self, text: &str) -> Option<Value<'v>> {
        let heap = self.0;
        if text.contains(['.', 'e', 'E']) {
            return text.parse::<f64>().ok().map(|float| heap.alloc(float));
        }
        let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
        digits.chars().try_fold(heap.alloc(0), |number, digit| {
            let digit = heap.alloc(sign * i64::from(digit.to_digit(10)?));
            number.mul(heap.alloc(10), heap).and_then(|tens| tens.add(digit, heap)).ok()
        })
    }
}

impl<'de, 'v> DeserializeSeed<'de> for Decoder<'v> {
    type Value = Value<'v>;

    fn deserialize<D: de::Deserializer<'de>>(self, reader: D) -> Result<Value<'v>, D::Error> {
        reader.deserialize_any(self)
    }
}

impl<'de, 'v> Visitor<'de> for Decoder<'v> {
    type Value = Value<'v>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value<'v>, E> {
        Ok(Value::new_none())
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value<'v>, E> {
        Ok(Value::new_bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value<'v>, E> {
        Ok(self.0.alloc(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value<'v>, E> {
        Ok(self.0.alloc(value))
    }

    fn visit_str<E>(self, value: &str) -> Result<Value<'v>, E> {
        Ok(self.0.alloc(&*to_starlark(value)))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value<'v>, A::Error> {
        let list = std::iter::from_fn(|| items.next_element_seed(self).transpose());
        Ok(self.0.alloc(list.collect::<Result<Vec<_>, _>>()?))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value<'v>, A::Error> {
        let mut dict = Vec::new();
        while let Some(key) = entries.next_key::<String>()? {
            if key == NUMBER_KEY {
                let number = self.number(&entries.next_value::<String>()?);
                return number.ok_or_else(|| de::Error::custom("invalid number"));
            }
            dict.push((to_starlark(&key).into_owned(), entries.next_value_seed(self)?));
        }
        Ok(self.0.alloc(AllocDict(dict)))
    }
}
