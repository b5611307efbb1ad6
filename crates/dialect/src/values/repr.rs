//! How Bazel writes values, and what it calls their types.

use std::fmt::Write;

use starlark::values::Value;
use starlark::values::dict::DictRef;
use starlark::values::list::ListRef;
use starlark::values::tuple::TupleRef;

use super::structs::Struct;

/// A value that is nested deeper than this is assumed to contain itself.
pub(crate) const MAX_NESTING: usize = 1000;

/// Bazel's `type(value)`.
pub fn type_name<'v>(value: Value<'v>) -> &'v str {
    match value.get_type() {
        "function" if value.parameters_spec().is_none() => "builtin_function_or_method",
        name => Struct::from_value(value).map_or(name, Struct::type_name),
    }
}

/// Bazel's `str(value)`, as a Starlark string.
pub fn to_str(value: Value) -> String {
    match value.get_type() {
        "list" | "tuple" | "dict" | "set" | "function" => repr(value),
        _ => value.to_str(),
    }
}

/// Formats a value as `fail` does: like `str`, but a label omits the main repository's `@`.
pub(crate) fn to_message(value: Value) -> String {
    let text = to_str(value);
    match text.trim_start_matches('@') {
        local if value.get_type() == "Label" && local.starts_with("//") => local.to_owned(),
        _ => text,
    }
}

/// Bazel's `repr(value)`, as a Starlark string.
pub fn repr(value: Value) -> String {
    let mut printer = Printer::default();
    printer.value(value);
    printer.out
}

pub(crate) fn repr_struct(value: &Struct) -> String {
    let mut printer = Printer::default();
    printer.fields(value);
    printer.out
}

pub(super) fn quote(string: &str, out: &mut String) {
    out.push('"');
    for c in string.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            ..' ' => _ = write!(out, "\\x{:02x}", u32::from(c)),
            _ => out.push(c),
        }
    }
    out.push('"');
}

#[derive(Default)]
struct Printer<'v> {
    out: String,
    /// The containers that are being written.
    open: Vec<Value<'v>>,
}

impl<'v> Printer<'v> {
    fn value(&mut self, value: Value<'v>) {
        if let Some(string) = value.unpack_str() {
            return quote(string, &mut self.out);
        }
        if self.open.len() > MAX_NESTING || self.open.iter().any(|open| open.ptr_eq(value)) {
            return self.out.push_str("...");
        }
        self.open.push(value);
        if let Some(list) = ListRef::from_value(value) {
            self.items("[", list.iter(), "]", Self::value);
        } else if let Some(tuple) = TupleRef::from_value(value) {
            self.items("(", tuple.iter(), if tuple.len() == 1 { ",)" } else { ")" }, Self::value);
        } else if let Some(dict) = DictRef::from_value(value) {
            self.items("{", dict.iter(), "}", |printer, (key, value)| {
                printer.value(key);
                printer.out.push_str(": ");
                printer.value(value);
            });
        } else if let Some(fields) = Struct::from_value(value) {
            self.fields(fields);
        } else {
            self.opaque(value);
        }
        self.open.pop();
    }

    fn opaque(&mut self, value: Value<'v>) {
        match (type_name(value), value.function_name()) {
            ("Label", _) => {
                self.out.push_str("Label(");
                quote(&to_message(value), &mut self.out);
                self.out.push(')');
            }
            ("set", _) if !value.to_bool() => self.out.push_str("set()"),
            ("function", Some(name)) => _ = write!(self.out, "<function {name}>"),
            (_, Some(name)) => _ = write!(self.out, "<built-in function {name}>"),
            _ => self.out.push_str(&value.to_repr()),
        }
    }

    fn fields(&mut self, fields: &Struct<'v>) {
        self.items("struct(", fields.fields(), ")", |printer, (name, value)| {
            printer.out.extend([name, " = "]);
            printer.value(value);
        });
    }

    fn items<T>(
        &mut self,
        open: &str,
        items: impl Iterator<Item = T>,
        close: &str,
        write: fn(&mut Self, T),
    ) {
        self.out.push_str(open);
        for (index, item) in items.enumerate() {
            if index > 0 {
                self.out.push_str(", ");
            }
            write(self, item);
        }
        self.out.push_str(close);
    }
}
