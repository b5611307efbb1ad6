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
use unbazel_dialect as dialect;
use unbazel_dialect::{Depset, Unknown};
use unbazel_ir::{FastSet, Gap, Glob, Label, PackageId};

use super::session::Session;
use super::values::{LabelValue, Select};
use crate::package::{Attr, AttrType, Configurable, Data, Part};

/// Begins the string that `glob()` returns in an overlay without its archive; an index follows.
pub(crate) const GLOB_MARK: char = '\u{2}';
const MAX_DEPTH: usize = 100;

pub struct Coercer<'a> {
    session: &'a Session<'a>,
    /// What strings are labels in.
    package: &'a PackageId,
    globs: &'a [Arc<Glob>],
    /// Why a value that was met is out of reach. Such values are left out.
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
        ensure!(
            attr.kind.is_joinable() || select.parts().count() == 1,
            "a value of its type cannot be joined with +"
        );
        let part = |(value, is_select): (Value, bool)| match DictRef::from_value(value)
            .filter(|_| is_select)
        {
            Some(branches) => self.select(attr, &branches),
            None => Ok(Part::Value(self.data(attr.kind, value)?)),
        };
        let mut parts = SmallVec::with_capacity(select.parts().count());
        select.parts().try_for_each(|it| part(it).map(|part| parts.push(part)))?;
        Ok(Configurable(parts))
    }

    fn select(&self, attr: &Attr, branches: &DictRef) -> anyhow::Result<Part> {
        let mut copied = Vec::with_capacity(branches.len());
        for (key, value) in branches.iter().filter(|(key, _)| !self.is_out_of_reach(*key)) {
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
                let text = |data: &Data| {
                    data.as_str()
                        .map_or_else(|| data.as_int().unwrap_or(0).to_string(), str::to_owned)
                };
                let allowed: Vec<String> = attr.values.iter().map(text).collect();
                bail!("it must be one of {}, but is {}", allowed.join(", "), value.to_repr());
            }
        }
        Ok(data)
    }

    pub fn data(&self, kind: AttrType, value: Value) -> anyhow::Result<Data> {
        use AttrType::*;
        if self.is_out_of_reach(value) {
            return Ok(kind.empty());
        }
        let wrong = |wanted: &str| {
            format!("expected {wanted}, but got {} ({})", value.to_repr(), value.get_type())
        };
        Ok(match kind {
            Bool => match (value.unpack_bool(), value.unpack_i32()) {
                (Some(truth), _) => Data::Bool(truth),
                (_, Some(number @ (0 | 1))) => Data::Bool(number == 1),
                _ => bail!(wrong("True, False, 0 or 1")),
            },
            // Bazel's three-valued attributes, such as `stamp`, take a Boolean too.
            Int => Data::Int(
                integer(value)
                    .or(value.unpack_bool().map(i64::from))
                    .with_context(|| wrong("an int"))?,
            ),
            String => Data::Str(
                dialect::from_starlark(value.unpack_str().with_context(|| wrong("a string"))?)
                    .into_owned(),
            ),
            Label => match self.glob(value) {
                Some(glob) => glob,
                None => Data::Label(self.session.label(value, self.package)?),
            },
            Output => {
                let label = self.session.label(value, self.package)?;
                ensure!(
                    label.package == *self.package,
                    "the output {label} is not in this package"
                );
                Data::Label(label)
            }
            IntList => self.list(Int, value).with_context(|| wrong("a list of ints"))??,
            StringList => {
                self.list(String, value).with_context(|| wrong("a list of strings"))??
            }
            OutputList => {
                self.list(Output, value).with_context(|| wrong("a list of file names"))??
            }
            NodepLabelList => {
                self.list(Label, value).with_context(|| wrong("a list of labels"))??
            }
            LabelList => {
                let list = self.list(Label, value).with_context(|| wrong("a list of labels"))??;
                if let Some(label) = repeated(list.items()) {
                    bail!("{label} is listed twice");
                }
                list
            }
            StringDict => {
                self.dict(String, String, value).with_context(|| wrong("a dict of strings"))??
            }
            StringListDict => self
                .dict(String, StringList, value)
                .with_context(|| wrong("a dict of lists of strings"))??,
            LabelKeyedStringDict => self
                .dict(Label, String, value)
                .with_context(|| wrong("a dict from labels to strings"))??,
            StringKeyedLabelDict => self
                .dict(String, Label, value)
                .with_context(|| wrong("a dict from strings to labels"))??,
            LabelListDict => self
                .dict(String, LabelList, value)
                .with_context(|| wrong("a dict of lists of labels"))??,
            Any => self.any(value, 0),
        })
    }

    /// `None` if the value is no sequence.
    fn list(&self, item: AttrType, value: Value) -> Option<anyhow::Result<Data>> {
        // Bazel takes any iterable, so a dict gives its keys.
        let keys = || DictRef::from_value(value).map(|dict| dict.keys().collect());
        let items = sequence(value).or_else(keys)?;
        let mut list = Vec::with_capacity(items.len());
        let mut items = items.iter().copied().filter(|value| !self.is_out_of_reach(*value));
        let copied = items.try_for_each(|value| self.data(item, value).map(|it| list.push(it)));
        Some(copied.map(|()| Data::List(list)))
    }

    fn dict(&self, key: AttrType, item: AttrType, value: Value) -> Option<anyhow::Result<Data>> {
        let dict = DictRef::from_value(value)?;
        let entries = dict.iter().map(|(k, v)| Ok((self.data(key, k)?, self.data(item, v)?)));
        Some(entries.collect::<anyhow::Result<_>>().map(Data::Dict))
    }

    fn any(&self, value: Value, depth: usize) -> Data {
        if self.is_out_of_reach(value) {
            Data::None
        } else if let Some(text) = value.unpack_str() {
            Data::Str(dialect::from_starlark(text).into_owned())
        } else if let Some(label) = LabelValue::from_value(value) {
            Data::Label(label.label.clone())
        } else if let Some(truth) = value.unpack_bool() {
            Data::Bool(truth)
        } else if depth > MAX_DEPTH {
            Data::None
        } else if let Some(items) = sequence(value) {
            Data::List(items.iter().map(|item| self.any(*item, depth + 1)).collect())
        } else if let Some(dict) = DictRef::from_value(value) {
            Data::Dict(
                dict.iter()
                    .map(|(k, v)| (self.any(k, depth + 1), self.any(v, depth + 1)))
                    .collect(),
            )
        } else {
            integer(value).map_or(Data::None, Data::Int)
        }
    }

    fn glob(&self, value: Value) -> Option<Data> {
        let index: usize = value.unpack_str()?.strip_prefix(GLOB_MARK)?.parse().ok()?;
        self.globs.get(index).cloned().map(Data::Glob)
    }

    fn is_out_of_reach(&self, value: Value) -> bool {
        if super::guessed::Guessed::from_value(value).is_some() {
            return true;
        }
        let gap = Unknown::gap_of(value);
        gap.inspect(|gap| _ = self.gap.borrow_mut().get_or_insert_with(|| gap.clone())).is_some()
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
