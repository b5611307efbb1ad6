//! The features of an adopted manifest.

use std::collections::BTreeSet;

use toml_edit::{Array, Item, Table, TableLike, value};

use super::Placed;
use super::package::{Package, Role, is_entry_kept, push, remove_items};

/// Declares the features that the package's library and programs have under Bazel. The default ones
/// become those that its main crate always has; one that a flag chooses is left to the builder.
pub fn update(package: &mut Package, placed: &[Placed]) {
    let built = || placed.iter().filter(|it| matches!(it.role, Role::Library | Role::Program));
    let optional = super::dependencies::optional_keys(package);
    let names =
        BTreeSet::from_iter(built().flat_map(|it| it.rust.features.values()).map(String::as_str));
    if names.is_empty() && !package.document.contains_key("features") {
        return;
    }
    let features = package.document.entry("features").or_insert_with(|| Table::new().into());
    let Some(features) = features.as_table_like_mut() else { return };
    for name in names.iter().filter(|name| !optional.iter().any(|key| key == *name)) {
        features.entry(name).or_insert(value(Array::new()));
    }
    // Variants of one library share its package, and each of their dependents chooses.
    let mains =
        Vec::from_iter(built().filter(|it| Some(it.role) == built().next().map(|it| it.role)));
    let Some(main) = mains
        .first()
        .filter(|it| mains.iter().all(|other| other.rust.features == it.rust.features))
    else {
        return;
    };
    if is_entry_kept(features, "default") {
        return;
    }
    // A feature that turns others on may stand for what Bazel sets on other crates.
    let is_unset = |(name, items): &(&str, &Item)| {
        items.as_array().is_some_and(Array::is_empty) && !names.contains(name)
    };
    let unset = Vec::from_iter(features.iter().filter(is_unset).map(|it| it.0.to_owned()));
    if let Some(default) = features.get_mut("default").and_then(Item::as_array_mut) {
        remove_items(default, |item| unset.iter().any(|name| name == item));
    }
    for feature in main.rust.features.iter().filter(|it| it.when.is_always()) {
        if !turns_on(features, &feature.value)
            && let Some(default) =
                features.entry("default").or_insert(value(Array::new())).as_array_mut()
        {
            push(default, &feature.value);
        }
    }
}

/// Whether `default` leads to the feature.
fn turns_on(features: &dyn TableLike, wanted: &str) -> bool {
    let items = |name: &str| {
        let array = features.get(name).and_then(Item::as_array);
        Vec::from_iter(array.into_iter().flatten().filter_map(|item| item.as_str()))
    };
    unbazel_ir::graph::pre_order(["default"], items).contains(&wanted)
}
