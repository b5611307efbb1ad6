//! Merges the lists that the runs of an implementation produce into one conditional list.

use std::collections::HashMap;
use std::hash::Hash;

use indexmap::IndexMap;
use unbazel_ir::{Condition, Expr, Guarded, List};

/// A longer disjunction of runs is factored before the solver sees it.
const MAX_UNFACTORED_LENGTH: usize = 32;

/// The mutually exclusive conditions of some runs. Configurations outside all of them are ignored.
pub struct Worlds {
    whens: Vec<Condition>,
    known: HashMap<Vec<usize>, Condition>,
}

impl Worlds {
    pub fn of<T>(results: &List<T>) -> Self {
        let whens = results.iter().map(|result| result.when.clone()).collect();
        Self { whens, known: HashMap::default() }
    }

    /// A short condition that holds in these runs, given in order, and in no other.
    pub fn only(&mut self, chosen: &[usize]) -> Condition {
        if chosen.len() == self.whens.len() {
            return Condition::ALWAYS;
        }
        if let Some(known) = self.known.get(chosen) {
            return known.clone();
        }
        let mut when = Condition::any(chosen.iter().map(|index| self.whens[*index].clone()));
        if when.length() > MAX_UNFACTORED_LENGTH {
            when = self.factored(chosen);
        }
        let when = if chosen.len() > 1 { when.simplified() } else { when };
        self.known.insert(chosen.to_vec(), when.clone());
        when
    }

    /// Shortens each chosen run to the decisions that distinguish it from the runs that are not
    /// chosen. The shorter term then also covers every other run that made those decisions.
    fn factored(&self, chosen: &[usize]) -> Condition {
        let others = (0..self.whens.len()).filter(|index| chosen.binary_search(index).is_err());
        let others: Vec<&Condition> = others.map(|index| &self.whens[index]).collect();
        let mut left: Vec<&Condition> = chosen.iter().map(|index| &self.whens[*index]).collect();
        let mut terms = Vec::new();
        while let Some(&run) = left.first() {
            let mut kept = decisions(run).to_vec();
            for index in (0..kept.len()).rev() {
                let decision = kept.remove(index);
                let term = Condition::all(kept.iter().cloned());
                if !others.iter().all(|other| other.excludes(&term)) {
                    kept.insert(index, decision);
                }
            }
            let term = Condition::all(kept.iter().cloned());
            let has_all = |other: &Condition| kept.iter().all(|it| decisions(other).contains(it));
            left.retain(|other| !has_all(other) && !other.implies(&term));
            terms.push(term);
        }
        Condition::any(terms)
    }

    /// Merges one sequence per run into a list that keeps each run's order. Items may repeat.
    pub fn aligned<T: Copy + Eq + Hash>(&mut self, lists: &[Vec<T>]) -> List<T> {
        let mut all: Vec<(T, Vec<usize>)> = Vec::new();
        for (world, list) in lists.iter().enumerate() {
            let last: HashMap<T, usize> =
                all.iter().enumerate().map(|(position, (item, _))| (*item, position)).collect();
            let mut old = std::mem::take(&mut all).into_iter().enumerate();
            let mut passed = 0;
            for item in list {
                if last.get(item).is_none_or(|position| *position < passed) {
                    all.push((*item, vec![world]));
                    continue;
                }
                for (position, (other, mut worlds)) in old.by_ref() {
                    passed = position + 1;
                    worlds.extend((other == *item).then_some(world));
                    all.push((other, worlds));
                    if other == *item {
                        break;
                    }
                }
            }
            all.extend(old.map(|(_, entry)| entry));
        }
        all.into_iter().map(|(item, worlds)| (self.only(&worlds), item)).collect()
    }
}

fn decisions(run: &Condition) -> &[Condition] {
    match run.expr() {
        Expr::All(parts) => parts,
        _ => std::slice::from_ref(run),
    }
}

/// Each distinct value, with the indices of the lists that have it.
fn occurrences<T: Eq + Hash, L: IntoIterator<Item = T>>(
    lists: impl IntoIterator<Item = L>,
) -> IndexMap<T, Vec<usize>> {
    let mut found: IndexMap<T, Vec<usize>> = IndexMap::default();
    for (index, list) in lists.into_iter().enumerate() {
        for value in list {
            let indices = found.entry(value).or_default();
            indices.extend((indices.last() != Some(&index)).then_some(index));
        }
    }
    found
}

/// Joins the list of each run, keeping each list whole. Runs with equal lists share one copy.
pub fn combine<R, T: Clone + Eq + Hash>(
    results: &List<R>,
    mut of: impl FnMut(&R) -> List<T>,
) -> List<T> {
    let mut worlds = Worlds::of(results);
    let mut all = List::new();
    for (list, chosen) in occurrences(results.values().map(|result| [of(result)])) {
        all.extend_when(&worlds.only(&chosen), &list);
    }
    all
}

/// Like [`combine`], for lists whose order means nothing: each item comes once.
pub fn union<R, T: Clone + Eq + Hash>(results: &List<R>, of: impl FnMut(&R) -> List<T>) -> List<T> {
    let mut worlds = Worlds::of(results);
    let guard = |(item, chosen): (Guarded<T>, Vec<usize>)| {
        (worlds.only(&chosen).and(&item.when), item.value)
    };
    occurrences(results.values().map(of)).into_iter().map(guard).collect::<List<T>>().merged()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use unbazel_ir::{Atom, Setting};

    use super::*;
    use crate::oracle;

    const FLAGS: usize = 6;

    fn flag(index: usize) -> Condition {
        Condition::is(Setting::Define(index.to_string()), "1")
    }

    fn runs() -> List<usize> {
        let bits = || (0..FLAGS).map(|bit| usize::from(oracle::decide(&flag(bit))) << bit).sum();
        oracle::explore(&Condition::ALWAYS, bits).unwrap()
    }

    #[test]
    fn what_depends_on_one_decision_has_that_as_its_condition() {
        let list = union(&runs(), |bits| List::always((bits & 16 != 0).then_some(())));
        assert_eq!(list, [(flag(4), ())].into_iter().collect());
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(8))]

        #[test]
        fn an_aligned_list_is_each_runs_own(
            lists in prop::collection::vec(prop::collection::vec(0..5u8, 0..5), 1 << FLAGS),
        ) {
            let runs = runs();
            let all = Worlds::of(&runs).aligned(&lists);
            for (bits, list) in runs.values().zip(&lists) {
                let truth = |atom: &Atom| {
                    (0..FLAGS).any(|bit| bits >> bit & 1 == 1 && flag(bit) == Condition::atom(atom.clone()))
                };
                let chosen = all.iter().filter(|item| item.when.holds(&truth));
                prop_assert_eq!(&chosen.map(|item| item.value).collect::<Vec<_>>(), list);
            }
        }
    }
}
