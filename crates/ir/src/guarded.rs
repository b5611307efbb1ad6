//! Values that exist only under a condition.

use std::hash::Hash;

use foldhash::fast::FixedState;
use indexmap::IndexMap;

use crate::Condition;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Guarded<T> {
    pub when: Condition,
    pub value: T,
}

/// A sequence whose items each have a condition: in a configuration, it is the items whose
/// condition holds, in order. So `a + select(…) + select(…)` stays as long as it was written.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct List<T>(Vec<Guarded<T>>);

impl<T> List<T> {
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    /// Items that are there in every configuration.
    pub fn always(values: impl IntoIterator<Item = T>) -> Self {
        values.into_iter().map(|value| (Condition::ALWAYS, value)).collect()
    }

    pub fn push(&mut self, when: Condition, value: T) {
        if !when.is_never() {
            // Most lists stay very short, and there are millions.
            if self.0.capacity() == 0 {
                self.0.reserve_exact(1);
            }
            self.0.push(Guarded { when, value });
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Guarded<T>> {
        self.0.iter()
    }

    pub fn iter_mut(&mut self) -> std::slice::IterMut<'_, Guarded<T>> {
        self.0.iter_mut()
    }

    /// Every item of any configuration.
    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.0.iter().map(|item| &item.value)
    }

    /// Neighbours that have the same condition, together.
    pub fn runs(&self) -> impl Iterator<Item = (&Condition, &[Guarded<T>])> {
        self.0.chunk_by(|a, b| a.when == b.when).map(|run| (&run[0].when, run))
    }

    /// Where the list has any item.
    pub fn when_any(&self) -> Condition {
        Condition::any(self.runs().map(|(when, _)| when.clone())).simplified()
    }

    pub fn map<U>(&self, mut change: impl FnMut(&T) -> U) -> List<U> {
        self.filter_map(|value| Some(change(value)))
    }

    pub fn filter_map<U>(&self, mut change: impl FnMut(&T) -> Option<U>) -> List<U> {
        self.0.iter().filter_map(|item| Some((item.when.clone(), change(&item.value)?))).collect()
    }

    pub fn retain(&mut self, keep: impl FnMut(&Guarded<T>) -> bool) {
        self.0.retain(keep);
    }

    /// Appends `other`, whose items then need `when` too.
    pub fn extend_when(&mut self, when: &Condition, other: &List<T>)
    where
        T: Clone,
    {
        for (inner, run) in other.runs() {
            let both = when.and(inner);
            let both = if when.is_always() || inner.is_always() { both } else { both.simplified() };
            self.extend(run.iter().map(|item| (both.clone(), item.value.clone())));
        }
    }

    /// Each value once, at its first place, under any of the conditions that it had.
    pub fn merged(self) -> Self
    where
        T: Eq + Hash,
    {
        const SHORT: usize = 8;
        let is_new = |(index, item): (usize, &Guarded<T>)| {
            self.0[..index].iter().all(|it| it.value != item.value)
        };
        if self.len() <= SHORT && self.iter().enumerate().all(is_new) {
            return self;
        }
        let mut merged: IndexMap<T, Vec<Condition>, FixedState> =
            IndexMap::with_capacity_and_hasher(self.len(), FixedState::default());
        for Guarded { when, value } in self {
            merged.entry(value).or_default().push(when);
        }
        let either = |mut conditions: Vec<Condition>| match conditions.len() {
            1 => conditions.remove(0),
            _ => Condition::any(conditions).simplified(),
        };
        merged.into_iter().map(|(value, conditions)| (either(conditions), value)).collect()
    }
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Extend<(Condition, T)> for List<T> {
    fn extend<I: IntoIterator<Item = (Condition, T)>>(&mut self, items: I) {
        let items = items.into_iter();
        if self.is_empty() {
            self.0.reserve_exact(items.size_hint().0);
        }
        items.for_each(|(when, value)| self.push(when, value));
    }
}

impl<T> Extend<Guarded<T>> for List<T> {
    fn extend<I: IntoIterator<Item = Guarded<T>>>(&mut self, items: I) {
        self.0.extend(items);
    }
}

impl<T> FromIterator<(Condition, T)> for List<T> {
    fn from_iter<I: IntoIterator<Item = (Condition, T)>>(items: I) -> Self {
        let mut list = Self::new();
        list.extend(items);
        list
    }
}

impl<T> IntoIterator for List<T> {
    type Item = Guarded<T>;
    type IntoIter = std::vec::IntoIter<Guarded<T>>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a, T> IntoIterator for &'a List<T> {
    type Item = &'a Guarded<T>;
    type IntoIter = std::slice::Iter<'a, Guarded<T>>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}
