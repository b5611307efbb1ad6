//! Properties over random histories of output.

use std::collections::BTreeMap;

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use toml_edit::DocumentMut;

use crate::Workspace;

fn toml() -> impl Strategy<Value = String> {
    let value =
        select(&["1", "\"x\"", "[]", "[1, 2]", "[2]", "{ p = 1 }", "{ p = 2, q = [3] }"][..]);
    let keys = btree_map("[a-c]", value, 0..3);
    btree_map(select(&["[s]", "[t.u]", "[t.v]", "[[w]]"][..]), keys, 0..4).prop_map(|tables| {
        let mut text = "[package]\nname = \"a\"\n".to_owned();
        for (header, keys) in tables {
            text += &format!("\n{header}\n");
            text.extend(keys.iter().map(|(key, value)| format!("{key} = {value}\n")));
        }
        text
    })
}

/// Every value by its path, whatever the order and the format.
fn values(text: &str) -> Vec<String> {
    let table = text.parse::<DocumentMut>().unwrap().into_table().into_inline_table();
    let (mut tables, mut values) = (vec![(String::new(), table)], Vec::new());
    while let Some((path, table)) = tables.pop() {
        for (key, value) in table {
            let path = format!("{path}.{key}");
            let first = value.as_array().and_then(|array| array.get(0)).unwrap_or(&value);
            match first.as_inline_table() {
                Some(table) => tables.push((path, table.clone())),
                None => values.push(format!("{path} = {}", value.to_string().trim())),
            }
        }
    }
    values.sort();
    values
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_history_ends_like_a_fresh_run(
        history in vec(btree_map("([ab]/){0,2}f\\.(txt|bin|sh)", "(#!|[ab]|\r|\n){0,6}", 0..5), 1..5),
    ) {
        fn borrow(files: &BTreeMap<String, String>) -> Vec<(&str, &str)> {
            files.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect()
        }
        let workspace = Workspace::new();
        for files in &history {
            workspace.sync(&borrow(files));
            prop_assert_eq!(workspace.tree(), Workspace::with(&borrow(files)).tree());
        }
    }

    #[test]
    fn an_edited_manifest_has_our_values_and_theirs(history in vec(toml(), 2..5)) {
        let addition = "\n# Mine.\n[mine]\nkey = 1\n";
        let workspace = Workspace::with(&[("Cargo.toml", &history[0])]);
        workspace.append("Cargo.toml", addition);
        for text in &history {
            workspace.sync(&[("Cargo.toml", text)]);
            let merged = workspace.read("Cargo.toml");
            prop_assert!(merged.contains(addition));
            prop_assert_eq!(values(&merged), values(&format!("{text}{addition}")));
        }
    }
}
