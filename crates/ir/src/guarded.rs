//! Values that exist only under a condition.

use std::hash::Hash;

use foldhash::fast::FixedState;
use indexmap::IndexMap;
use thin_vec::ThinVec;

use crate::Condition;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Guarded<T> {
    pub when: Condition,
    pub value: T,
}

/// A sequence whose items each have a condition: in a configuration, it is the items whose
/// condition holds, in order. So `a + select(…) + select(…)` stays as long as it was written.
///
/// It is one word wide, since a target has dozens and most are empty.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct List<T>(ThinVec<Guarded<T>>);

impl<T> List<T> {
    pub const fn new() -> Self {
        Self(ThinVec::new())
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

    /// Makes room for so many more items. An empty list gets no more than that.
    pub fn reserve(&mut self, more: usize) {
        if self.is_empty() { self.0.reserve_exact(more) } else { self.0.reserve(more) }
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

    /// Groups adjacent items that have the same condition.
    pub fn runs(&self) -> impl Iterator<Item = (&Condition, &[Guarded<T>])> {
        self.0.chunk_by(|a, b| a.when == b.when).map(|run| (&run[0].when, run))
    }

    /// The condition under which the list is not empty.
    pub fn when_any(&self) -> Condition {
        Condition::any(self.runs().map(|(when, _)| when.clone())).simplified()
    }

    pub fn map<U>(&self, mut change: impl FnMut(&T) -> U) -> List<U> {
        let item = |item: &Guarded<T>| (item.when.clone(), change(&item.value));
        self.0.iter().map(item).collect()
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
        self.reserve(other.len());
        for (inner, run) in other.runs() {
            let both = when.and(inner);
            let both = if when.is_always() || inner.is_always() { both } else { both.simplified() };
            self.extend(run.iter().map(|item| (both.clone(), item.value.clone())));
        }
    }

    /// Keeps each value once, at its first position, under the disjunction of its conditions.
    pub fn merged(self) -> Self
    where
        T: Eq + Hash,
    {
        if self.is_short_and_distinct() {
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

    fn is_short_and_distinct(&self) -> bool
    where
        T: Eq,
    {
        const SHORT: usize = 8;
        let is_new = |(index, item): (usize, &Guarded<T>)| {
            self.0[..index].iter().all(|it| it.value != item.value)
        };
        self.len() <= SHORT && self.iter().enumerate().all(is_new)
    }

    /// Like [`List::merged`], for a list whose order matters: in each configuration, a value comes
    /// once and at its first position there. So it may stay twice, under conditions that exclude
    /// each other.
    pub fn distinct(self) -> Self
    where
        T: Clone + Eq + Hash,
    {
        if self.is_short_and_distinct() && !self.iter().any(|item| item.when.is_never()) {
            return self;
        }
        let mut values: IndexMap<T, Vec<usize>, _> =
            IndexMap::with_capacity_and_hasher(self.len(), FixedState::default());
        let mut kept: Vec<(Condition, usize)> = Vec::with_capacity(self.len());
        for Guarded { mut when, value } in self {
            let entry = values.entry(value);
            let index = entry.index();
            let places = entry.or_default();
            if let Some(&last) = places.last() {
                let before = Condition::any(places.iter().map(|place| kept[*place].0.clone()));
                if before.is_always() || when.implies(&before) {
                    continue;
                }
                let either = kept[last].0.or(&when);
                if !when.excludes(&before) {
                    when = when.and(&!&before).simplified();
                }
                let mut between = kept[last + 1..].chunk_by(|a, b| a.0 == b.0);
                if between.all(|run| run[0].0.excludes(&when)) {
                    let merged = if places.len() == 1 { either } else { kept[last].0.or(&when) };
                    kept[last].0 = merged.simplified();
                    continue;
                }
            }
            places.push(kept.len());
            kept.push((when, index));
        }
        let values: Vec<T> = values.into_keys().collect();
        kept.into_iter().map(|(when, index)| (when, values[index].clone())).collect()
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
        self.reserve(items.size_hint().0);
        items.for_each(|(when, value)| self.push(when, value));
    }
}

impl<T> Extend<Guarded<T>> for List<T> {
    fn extend<I: IntoIterator<Item = Guarded<T>>>(&mut self, items: I) {
        let items = items.into_iter();
        self.reserve(items.size_hint().0);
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
    type IntoIter = thin_vec::IntoIter<Guarded<T>>;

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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{Atom, Setting};

    proptest! {
        #[test]
        fn distinct_keeps_the_order_of_every_configuration(
            items in prop::collection::vec((0..7usize, 0..4u8), 0..10),
        ) {
            let on = |name: &str| Condition::is(Setting::Define(name.to_owned()), "1");
            let (a, b) = (on("a"), on("b"));
            let conditions = [a.and(&b), a.or(&b), !&a, !&b, a, b, Condition::ALWAYS];
            let list: List<u8> = items.iter().map(|(when, n)| (conditions[*when].clone(), *n)).collect();
            for set in ["", "a", "b", "ab"] {
                let truth = |atom: &Atom| matches!(&atom.setting, Setting::Define(name) if set.contains(name));
                let chosen = |list: List<u8>| list.into_iter().filter(|it| it.when.holds(&truth)).map(|it| it.value);
                let expected: indexmap::IndexSet<u8> = chosen(list.clone()).collect();
                prop_assert!(chosen(list.clone().distinct()).eq(expected));
            }
        }
    }
}
