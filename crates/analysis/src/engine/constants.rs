//! Finds the Starlark constants that an attribute's list of strings is made of.

use std::ops::Range;

use unbazel_ir::{List, NamedList};
use unbazel_loading::{Configurable, Data, Part};

use super::context::Context;

/// One branch of one operand of an attribute, and its position in the flattened list of strings.
pub(super) struct Run<'r> {
    pub part: usize,
    pub items: &'r [Data],
    /// The index of its first item in that list.
    pub start: usize,
}

impl Context<'_, '_> {
    /// Records which constants appear as contiguous runs in `strings`, the value of `attribute`. If
    /// two overlap, the longer one wins.
    pub(super) fn note_constants(&mut self, attribute: &str, runs: &[Run], strings: &List<String>) {
        let lists = &mut self.out.target.provenance.lists;
        let given = self.rule.given(attribute);
        let Some(given) = given.filter(|_| lists.iter().all(|it| it.attribute != *attribute))
        else {
            return;
        };
        let mut found = Vec::from_iter(self.constants.iter().filter_map(|constant| {
            Some((find(&constant.value, given, runs, strings.len())?, constant))
        }));
        found.sort_by_key(|(range, _)| std::cmp::Reverse(range.len()));
        let mut kept: Vec<(Range<usize>, NamedList)> = Vec::new();
        for (range, constant) in found {
            if kept.iter().all(|(other, _)| other.end <= range.start || range.end <= other.start) {
                let mut items = List::new();
                items.extend(strings.iter().skip(range.start).take(range.len()).cloned());
                let (name, file) = (constant.name.clone(), constant.file.clone());
                kept.push((range, NamedList { attribute: attribute.into(), name, file, items }));
            }
        }
        kept.sort_by_key(|(range, _)| range.start);
        lists.extend(kept.into_iter().map(|(_, list)| list));
    }
}

/// Where the items of `constant` lie among the `count` strings of an attribute.
fn find(
    constant: &Configurable,
    given: &Configurable,
    runs: &[Run],
    count: usize,
) -> Option<Range<usize>> {
    let range = match constant.0.as_slice() {
        // `+` joins plain lists into one, so a plain constant may lie anywhere in a run.
        [Part::Value(list)] => runs.iter().find_map(|run| {
            let at = run.items.windows(list.items().len()).position(|it| it == list.items())?;
            Some(run.start + at..run.start + at + list.items().len())
        })?,
        parts => {
            let first = given.0.windows(parts.len()).position(|it| it == parts)?;
            let start_of =
                |part| runs.iter().find(|it| it.part >= part).map_or(count, |it| it.start);
            start_of(first)..start_of(first + parts.len())
        }
    };
    Some(range).filter(|range| !range.is_empty() && range.end <= count)
}
