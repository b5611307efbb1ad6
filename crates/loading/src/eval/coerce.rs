//! Checks Starlark values against attribute types, and copies them.

use std::borrow::Cow;
use std::cell::RefCell;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use smallvec::SmallVec;
use starlark::values::dict::DictRef;
use starlark::values::list::ListRef;
use starlark::values::tuple::TupleRef;
use starlark::values::{UnpackValue, Value};
use unbazel_dialect::{Depset, Unknown, from_starlark};
use unbazel_ir::{FastSet, Gap, Glob, Label, PackageId, Subject};

use super::guessed::Guessed;
use super::session::Session;
use super::values::{LabelValue, Select};
use crate::package::{Attr, AttrType, Configurable, Data, Part};

/// In an overlay without its archive, `glob()` returns this mark and an index into the globs.
pub(crate) const GLOB_MARK: char = '\u{2}';
const MAX_DEPTH: usize = 100;

pub struct Coercer<'a> {
    session: &'a Session<'a>,
    /// The package that label strings are relative to.
    package: &'a PackageId,
    globs: &'a [Arc<Glob>],
    /// The gap of the first `Unknown` that was met. Unknown values are left out of the result.
    gap: RefCell<Option<Arc<Gap>>>,
}

impl<'a> Coercer<'a> {
    pub fn new(session: &'a Session<'a>, package: &'a PackageId) -> Self {
        Self { session, package, globs: &[], gap: RefCell::new(None) }
    }

    pub(crate) fn with_globs(self, globs: &'a [Arc<Glob>]) -> Self {
        Self { globs, ..self }
    }

    pub fn gap(&self) -> Option<Arc<Gap>> {
        self.gap.borrow().clone()
    }

    pub fn configurable(&self, attr: &Attr, value: Value) -> anyhow::Result<Configurable> {
        let Some(select) = Select::from_value(value) else {
            return Ok(Configurable::of(self.checked(attr, value)?));
        };
        ensure!(attr.configurable, "it takes no select()");
        let is_allowed = attr.kind.is_joinable() || select.parts().count() == 1;
        ensure!(is_allowed, "a value of its type cannot be joined with +");
        let mut parts = SmallVec::with_capacity(select.parts().count());
        for (value, is_select) in select.parts() {
            parts.push(match DictRef::from_value(value).filter(|_| is_select) {
                Some(branches) => self.select(attr, &branches)?,
                None => Part::Value(self.data(attr.kind, value)?),
            });
        }
        Ok(Configurable(parts))
    }

    fn select(&self, attr: &Attr, branches: &DictRef) -> anyhow::Result<Part> {
        let mut copied = Vec::with_capacity(branches.len());
        for (key, value) in branches.iter().filter(|(key, _)| !self.is_unknown(*key)) {
            let key = self.session.label(key, self.package)?;
            let is_default = key.package.path.as_str() == "conditions" && &*key.name == "default";
            let value = if value.is_none() { Data::None } else { self.data(attr.kind, value)? };
            copied.push(((!is_default).then_some(key), value));
        }
        Ok(Part::Select(copied))
    }

    /// Like [`Coercer::data`], and also checks the attribute's own limits.
    pub fn checked(&self, attr: &Attr, value: Value) -> anyhow::Result<Data> {
        let data = self.data(attr.kind, value)?;
        if self.gap.borrow().is_none() {
            ensure!(attr.allow_empty || data != attr.kind.empty(), "it must not be empty");
            if !attr.values.is_empty() && !attr.values.contains(&data) {
                let text = |data: &Data| match data {
                    Data::Str(text) => text.clone(),
                    _ => data.as_int().unwrap_or(0).to_string(),
                };
                let allowed: Vec<String> = attr.values.iter().map(text).collect();
                bail!("it must be one of {}, but is {}", allowed.join(", "), value.to_repr());
            }
        }
        Ok(data)
    }

    pub fn data(&self, kind: AttrType, value: Value) -> anyhow::Result<Data> {
        use AttrType::*;
        if self.is_unknown(value) {
            return Ok(kind.empty());
        }
        let wrong = |wanted: &str| {
            format!("expected {wanted}, but got {} ({})", value.to_repr(), value.get_type())
        };
        let list = |item, wanted| self.list(item, value).with_context(|| wrong(wanted))?;
        let dict =
            |key, item, wanted| self.dict(key, item, value).with_context(|| wrong(wanted))?;
        Ok(match kind {
            Bool => match (value.unpack_bool(), value.unpack_i32()) {
                (Some(truth), _) => Data::Bool(truth),
                (_, Some(number @ (0 | 1))) => Data::Bool(number == 1),
                _ => bail!(wrong("True, False, 0 or 1")),
            },
            // Bazel's three-valued attributes, such as `stamp`, take a Boolean too.
            Int => {
                let number = integer(value).or(value.unpack_bool().map(i64::from));
                Data::Int(number.with_context(|| wrong("an int"))?)
            }
            String | Label | Output if self.is_made_of_glob(kind, value) => kind.empty(),
            String => text(value).with_context(|| wrong("a string"))?,
            Label => match self.glob(value) {
                Some(glob) => glob,
                None => Data::Label(self.session.label(value, self.package)?),
            },
            Output => {
                let label = self.session.label(value, self.package)?;
                let is_here = label.package == *self.package;
                ensure!(is_here, "the output {label} is not in this package");
                Data::Label(label)
            }
            IntList => list(Int, "a list of ints")?,
            StringList => list(String, "a list of strings")?,
            OutputList => list(Output, "a list of file names")?,
            NodepLabelList => list(Label, "a list of labels")?,
            LabelList => {
                let list = list(Label, "a list of labels")?;
                if let Some(label) = repeated(list.items()) {
                    bail!("{label} is listed twice");
                }
                list
            }
            StringDict => dict(String, String, "a dict of strings")?,
            StringListDict => dict(String, StringList, "a dict of lists of strings")?,
            LabelKeyedStringDict => dict(Label, String, "a dict from labels to strings")?,
            StringKeyedLabelDict => dict(String, Label, "a dict from strings to labels")?,
            LabelListDict => dict(String, LabelList, "a dict of lists of labels")?,
            Any => self.any(value, 0),
        })
    }

    /// Returns `None` if `value` is not a sequence.
    fn list(&self, item: AttrType, value: Value) -> Option<anyhow::Result<Data>> {
        // Bazel takes any iterable, so a dict gives its keys.
        let keys = || DictRef::from_value(value).map(|dict| dict.keys().collect());
        let items = sequence(value).or_else(keys)?;
        let mut list = Vec::with_capacity(items.len());
        let mut items = items.iter().copied().filter(|value| !self.is_unknown(*value));
        let copied = items.try_for_each(|value| self.data(item, value).map(|it| list.push(it)));
        Some(copied.map(|()| Data::List(list)))
    }

    fn dict(&self, key: AttrType, item: AttrType, value: Value) -> Option<anyhow::Result<Data>> {
        let dict = DictRef::from_value(value)?;
        let entries = dict.iter().map(|(k, v)| Ok((self.data(key, k)?, self.data(item, v)?)));
        Some(entries.collect::<anyhow::Result<_>>().map(Data::Dict))
    }

    fn any(&self, value: Value, depth: usize) -> Data {
        let inner = |value| self.any(value, depth + 1);
        if self.is_unknown(value) {
            Data::None
        } else if let Some(text) = text(value) {
            text
        } else if let Some(label) = LabelValue::from_value(value) {
            Data::Label(label.label.clone())
        } else if let Some(truth) = value.unpack_bool() {
            Data::Bool(truth)
        } else if depth > MAX_DEPTH {
            Data::None
        } else if let Some(items) = sequence(value) {
            Data::List(items.iter().copied().map(inner).collect())
        } else if let Some(dict) = DictRef::from_value(value) {
            Data::Dict(dict.iter().map(|(key, value)| (inner(key), inner(value))).collect())
        } else {
            integer(value).map_or(Data::None, Data::Int)
        }
    }

    fn glob(&self, value: Value) -> Option<Data> {
        let index: usize = value.unpack_str()?.strip_prefix(GLOB_MARK)?.parse().ok()?;
        self.globs.get(index).cloned().map(Data::Glob)
    }

    /// Whether Starlark has computed `value` from the results of a glob that only the archive has.
    fn is_made_of_glob(&self, kind: AttrType, value: Value) -> bool {
        let is_made = !self.globs.is_empty()
            && value.unpack_str().is_some_and(|text| text.contains(GLOB_MARK))
            && (kind != AttrType::Label || self.glob(value).is_none());
        if is_made {
            let reason =
                "its BUILD file computes with the results of a glob, which needs the archive";
            let gap = || Gap::new(Subject::Package(self.package.clone()), reason);
            self.gap.borrow_mut().get_or_insert_with(gap);
        }
        is_made
    }

    fn is_unknown(&self, value: Value) -> bool {
        let gap = Unknown::gap_of(value);
        let gap = gap.inspect(|gap| _ = self.gap.borrow_mut().get_or_insert_with(|| gap.clone()));
        gap.is_some() || Guessed::from_value(value).is_some()
    }
}

/// The first label that comes a second time.
fn repeated(items: &[Data]) -> Option<&Label> {
    const SHORT: usize = 16;
    let mut seen = FastSet::default();
    items.iter().enumerate().find_map(|(at, item)| {
        item.as_label().filter(|label| match items.len() {
            ..=SHORT => items[..at].contains(item),
            _ => !seen.insert(*label),
        })
    })
}

fn text(value: Value) -> Option<Data> {
    Some(Data::Str(from_starlark(value.unpack_str()?).into_owned()))
}

fn integer(value: Value) -> Option<i64> {
    i64::unpack_value(value).ok().flatten()
}

fn sequence<'v>(value: Value<'v>) -> Option<Cow<'v, [Value<'v>]>> {
    let list = ListRef::from_value(value).map(|list| list.content().into());
    let tuple = || TupleRef::from_value(value).map(|tuple| tuple.content().into());
    list.or_else(tuple).or_else(|| Depset::from_value(value).map(|it| it.plain_items().into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeat_is_found_in_a_list_of_any_length() {
        let label = |number: usize| PackageId::default().label(&number.to_string());
        for length in [2, 15, 16, 100] {
            let mut items = Vec::from_iter((0..length).map(label).map(Data::Label));
            assert_eq!(repeated(&items), None);
            items.push(Data::Label(label(1)));
            assert_eq!(repeated(&items), Some(&label(1)));
        }
    }
}
