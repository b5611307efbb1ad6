//! Makes one set of providers from those of all the runs of an implementation, where they differ
//! only in depsets. Depsets keep their conditions, so a dependent that passes them on does not fork.

use starlark::environment::Module;
use starlark::values::tuple::AllocTuple;
use starlark::values::{Heap, OwnedFrozenValue, Value};
use unbazel_ir::{Condition, Guarded, List};

use super::Providers;
use crate::dialect::{Provider, Struct};
use crate::values::{Depset, Item};

/// The tuple of one instance for each of `keys`, which holds in every run.
pub(super) fn instances(keys: &[Provider], worlds: &List<Providers>) -> Option<OwnedFrozenValue> {
    Module::with_temp_heap(|module| {
        let heap = module.heap();
        let instance = |key| {
            let each = worlds.iter().map(|it| Some((it.when.clone(), it.value.get(key, heap)?)));
            one_value(&each.collect::<Option<List<_>>>()?, heap)
        };
        let instances: Vec<Value> = keys.iter().map(instance).collect::<Option<_>>()?;
        module.set_extra_value(heap.alloc(AllocTuple(instances)));
        module.freeze().ok()?.owned_extra_value()
    })
}

fn one_value<'v>(values: &List<Value<'v>>, heap: Heap<'v>) -> Option<Value<'v>> {
    let first = *values.values().next()?;
    if values.values().all(|value| value.equals(first).unwrap_or(false)) {
        return Some(first);
    }
    if let Some(model) = Struct::from_value(first) {
        let all = values.filter_map(|value| Struct::from_value(*value));
        let is_alike = |other: &&Struct<'v>| {
            other.provider() == model.provider() && other.fields().count() == model.fields().count()
        };
        if all.len() < values.len() || !all.values().all(is_alike) {
            return None;
        }
        let field = |(name, _): (&str, Value<'v>)| {
            let each = all.iter().map(|it| Some((it.when.clone(), it.value.get(name)?)));
            Some((name.to_owned(), one_value(&each.collect::<Option<List<_>>>()?, heap)?))
        };
        let fields: Vec<_> = model.fields().map(field).collect::<Option<_>>()?;
        return Some(heap.alloc(Struct::new(model.provider().cloned(), fields)));
    }
    let lists = values
        .iter()
        .map(|it| Some((it.when.clone(), Depset::from_value(it.value)?.ordered_items()?)));
    Some(heap.alloc(Depset::guarded(one_list(lists.collect::<Option<_>>()?))))
}

/// What all the lists begin and end with needs no further condition.
fn one_list(lists: List<List<Item>>) -> List<Item> {
    let lists = lists.merged();
    let slices: Vec<&[_]> = lists.values().map(|list| list.iter().as_slice()).collect();
    let Some(first) = slices.first() else { return List::new() };
    let shortest = slices.iter().map(|slice| slice.len()).min().unwrap_or(0);
    let start = (0..shortest).take_while(|&at| slices.iter().all(|it| it[at] == first[at])).count();
    let is_shared =
        |&back: &usize| slices.iter().all(|it| it[it.len() - back] == first[first.len() - back]);
    let end = (1..=shortest - start).take_while(is_shared).count();

    let mut all = List::new();
    let mut add = |when: &Condition, items: &[Guarded<Item>]| {
        let mut part = List::new();
        part.extend(items.iter().cloned());
        all.extend_when(when, &part);
    };
    add(&Condition::ALWAYS, &first[..start]);
    for (list, slice) in lists.iter().zip(&slices) {
        add(&list.when, &slice[start..slice.len() - end]);
    }
    add(&Condition::ALWAYS, &first[first.len() - end..]);
    all
}
