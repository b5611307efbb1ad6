//! Merges the providers of an implementation's runs. Runs that differ only in their depsets become
//! one, whose depset elements carry conditions, so a dependent can forward them in a single run.

use std::collections::HashMap;

use starlark::environment::Module;
use starlark::values::tuple::AllocTuple;
use starlark::values::{Heap, Value};
use unbazel_dialect::worlds::Worlds;
use unbazel_dialect::{Depset, Struct};
use unbazel_ir::List;

use crate::engine::Providers;

/// Merges the results of the runs into as few alternatives as possible.
pub(super) fn merge(results: List<Providers>) -> List<Providers> {
    let mut worlds = Worlds::of(&results);
    let runs: Vec<_> = results.iter().collect();
    let mut groups: Vec<Vec<usize>> = Vec::new();
    Module::with_temp_heap(|module| {
        let is_alike = |a: &Providers, b: &Providers| {
            let both = |key| a.get(key, module.heap()).zip(b.get(key, module.heap()));
            a.keys == b.keys && a.keys.iter().filter_map(both).all(|(a, b)| are_alike(a, b))
        };
        for (index, run) in runs.iter().enumerate() {
            match groups.iter_mut().find(|group| is_alike(&runs[group[0]].value, &run.value)) {
                Some(group) => group.push(index),
                None => groups.push(vec![index]),
            }
        }
    });
    let mut merged = List::new();
    for group in groups {
        let mut members = List::new();
        members.extend(group.iter().map(|index| runs[*index].clone()));
        match one_of(&members) {
            Some(one) => merged.push(worlds.only(&group), one),
            None => merged.extend(members),
        }
    }
    merged
}

/// Whether two values are equal but for the depsets in their fields.
fn are_alike<'v>(a: Value<'v>, b: Value<'v>) -> bool {
    if let Some((a, b)) = Depset::from_value(a).zip(Depset::from_value(b)) {
        return a.has_the_order_of(b);
    }
    let Some((a, b)) = Struct::from_value(a).zip(Struct::from_value(b)) else {
        return a.equals(b).unwrap_or(false);
    };
    a.provider() == b.provider()
        && a.fields().count() == b.fields().count()
        && a.fields().all(|(name, value)| b.get(name).is_some_and(|other| are_alike(value, other)))
}

/// Merges runs that differ only in their depsets. Returns `None` if that is not possible.
fn one_of(runs: &List<Providers>) -> Option<Providers> {
    let first = runs.values().next()?;
    if runs.len() == 1 || first.keys.is_empty() {
        return Some(first.clone());
    }
    let mut worlds = Worlds::of(runs);
    let values = Module::with_temp_heap(|module| {
        let heap = module.heap();
        let instance = |key| {
            let each: Option<Vec<_>> = runs.values().map(|run| run.get(key, heap)).collect();
            one_value(&each?, &mut worlds, heap)
        };
        let instances: Vec<Value> = first.keys.iter().map(instance).collect::<Option<_>>()?;
        module.set_extra_value(heap.alloc(AllocTuple(instances)));
        module.freeze().ok()?.owned_extra_value()
    })?;
    Some(Providers { keys: first.keys.clone(), values: Some(values) })
}

fn one_value<'v>(each: &[Value<'v>], worlds: &mut Worlds, heap: Heap<'v>) -> Option<Value<'v>> {
    let first = *each.first()?;
    if each.iter().all(|value| are_interchangeable(*value, first)) {
        return Some(first);
    }
    if let Some(model) = Struct::from_value(first) {
        let field = |(name, _): (&str, Value<'v>)| {
            let each = each.iter().map(|value| Struct::from_value(*value)?.get(name));
            Some((name.to_owned(), one_value(&each.collect::<Option<Vec<_>>>()?, worlds, heap)?))
        };
        let fields: Vec<_> = model.fields().map(field).collect::<Option<_>>()?;
        return Some(heap.alloc(Struct::new(model.provider().cloned(), fields)));
    }
    let members = each.iter().map(|set| Depset::members(*set));
    let (direct, transitive): (Vec<_>, Vec<_>) = members.collect::<Option<_>>()?;
    let [direct, transitive] = [direct, transitive].map(|lists| aligned(&lists, worlds));
    Some(heap.alloc(Depset::from_value(first)?.with_members(direct, transitive)))
}

/// Each run makes its own copy of a depset, which is not equal to the others.
fn are_interchangeable<'v>(a: Value<'v>, b: Value<'v>) -> bool {
    match Depset::from_value(a).zip(Depset::from_value(b)) {
        Some((a, b)) => a.is_a_copy_of(b),
        None => a.equals(b).unwrap_or(false),
    }
}

fn aligned<'v>(lists: &[Vec<Value<'v>>], worlds: &mut Worlds) -> List<Value<'v>> {
    let mut distinct: Vec<Value> = Vec::new();
    let mut by_hash: HashMap<Option<u32>, Vec<usize>> = HashMap::new();
    let mut number = |value: &Value<'v>| {
        let is_hashed = Depset::from_value(*value).is_none();
        let hash = value.get_hashed().ok().filter(|_| is_hashed).map(|it| it.hash().get());
        let known = by_hash.entry(hash).or_default();
        let same = known.iter().find(|index| are_interchangeable(distinct[**index], *value));
        same.copied().unwrap_or_else(|| {
            known.push(distinct.len());
            distinct.push(*value);
            distinct.len() - 1
        })
    };
    let lists: Vec<Vec<usize>> =
        lists.iter().map(|list| list.iter().map(&mut number).collect()).collect();
    worlds.aligned(&lists).map(|index| distinct[*index])
}
