//! Attribute values, copied out of Starlark's heap.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};
use unbazel_ir::{Glob, Label};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Data {
    None,
    Bool(bool),
    Int(i64),
    Str(String),
    Label(Label),
    /// In a list of labels, a glob over an archive that has not been fetched.
    Glob(Arc<Glob>),
    List(Vec<Data>),
    Dict(Vec<(Data, Data)>),
}

impl Data {
    pub fn as_str(&self) -> Option<&str> {
        if let Self::Str(text) = self { Some(text) } else { None }
    }

    pub fn as_label(&self) -> Option<&Label> {
        if let Self::Label(label) = self { Some(label) } else { None }
    }

    pub fn as_int(&self) -> Option<i64> {
        if let Self::Int(number) = self { Some(*number) } else { None }
    }

    pub fn is_true(&self) -> bool {
        matches!(self, Self::Bool(true) | Self::Int(1))
    }

    /// A list's items, or a single value as the only item.
    pub fn items(&self) -> &[Data] {
        match self {
            Self::None => &[],
            Self::List(items) => items,
            single => std::slice::from_ref(single),
        }
    }

    pub fn entries(&self) -> &[(Data, Data)] {
        if let Self::Dict(entries) = self { entries } else { &[] }
    }

    pub(crate) fn to_strings(&self) -> Vec<String> {
        self.items().iter().filter_map(Self::as_str).map(str::to_owned).collect()
    }

    pub(crate) fn to_labels(&self) -> Vec<Label> {
        self.labels().into_iter().cloned().collect()
    }

    /// Every label in it, at any depth.
    pub fn labels(&self) -> Vec<&Label> {
        match self {
            Self::Label(label) => vec![label],
            Self::List(items) => items.iter().flat_map(Self::labels).collect(),
            Self::Dict(dict) => {
                dict.iter().flat_map(|(k, v)| [k, v]).flat_map(Self::labels).collect()
            }
            _ => Vec::new(),
        }
    }

    /// What `+` or `|` makes of the parts of one attribute.
    pub fn joined<'a>(parts: impl IntoIterator<Item = &'a Data>) -> Data {
        let sum = parts.into_iter().fold(Self::None, |mut sum, next| {
            match (&mut sum, next) {
                (Self::Str(text), Self::Str(more)) => text.push_str(more),
                (Self::List(items), Self::List(more)) => items.extend_from_slice(more),
                (Self::Dict(entries), Self::Dict(more)) => entries.extend_from_slice(more),
                _ => return next.clone(),
            }
            sum
        });
        match sum {
            Self::Dict(entries) => {
                Self::Dict(indexmap::IndexMap::<_, _>::from_iter(entries).into_iter().collect())
            }
            sum => sum,
        }
    }
}

/// An attribute's value as it was written: a sum of plain values and selects.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Configurable(pub SmallVec<[Part; 1]>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    Value(Data),
    /// A branch without a key is `//conditions:default`.
    Select(Vec<(Option<Label>, Data)>),
}

impl Configurable {
    pub fn of(data: Data) -> Self {
        Self(smallvec![Part::Value(data)])
    }

    /// The value, if it has no select in it.
    pub fn plain(&self) -> Option<&Data> {
        if let [Part::Value(data)] = self.0.as_slice() { Some(data) } else { None }
    }

    /// The values of all parts and branches.
    pub fn values(&self) -> impl Iterator<Item = &Data> {
        self.0.iter().flat_map(|part| {
            let (value, branches) = match part {
                Part::Value(data) => (Some(data), [].as_slice()),
                Part::Select(branches) => (None, branches.as_slice()),
            };
            value.into_iter().chain(branches.iter().map(|(_, data)| data))
        })
    }

    /// The conditions that its selects name.
    pub fn keys(&self) -> impl Iterator<Item = &Label> {
        let selects = self.0.iter().filter_map(|part| {
            if let Part::Select(branches) = part { Some(branches) } else { None }
        });
        selects.flatten().filter_map(|(key, _)| key.as_ref())
    }
}
