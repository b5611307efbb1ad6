//! Works out what we generated in a TOML file, from the file and the fingerprints of our entries.
//!
//! Each entry has a piece for its path and kind, and each value, array element and comment has one
//! more. So an entry is a person's if we never had its path, and edited if only its value is unknown.

use toml_edit::{Array, Decor, Item, Key, Table, TableLike, Value};

use super::comments::{lines, text};
use super::{by_name, forget_positions, normalized, parse};
use crate::written::{Pieces, Written};

/// Stands for a value of ours that a person has replaced. It has the form of a label, so that a
/// manifest with a description of its own still counts as a crate's.
const FORGOTTEN: &str = "//forgotten";

const KINDS: [&str; 5] = ["table", "inline", "tables", "array", "value"];

fn kind(item: &Item) -> &'static str {
    match item {
        Item::Table(_) => "table",
        Item::Value(Value::InlineTable(_)) => "inline",
        Item::ArrayOfTables(_) => "tables",
        Item::Value(Value::Array(_)) => "array",
        Item::Value(_) | Item::None => "value",
    }
}

fn entry_piece(path: &str, kind: &str) -> String {
    [path, " ", kind].concat()
}

fn value_piece(path: &str, value: &Value) -> String {
    [path, " = ", &normalized(value)].concat()
}

fn child(path: &str, name: &str) -> String {
    // Formatting is slow, and a large workspace has millions of keys.
    match name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)) {
        true => [path, ".\"", name, "\""].concat(),
        false => format!("{path}.{name:?}"),
    }
}

/// The pieces of a generated document.
pub(crate) fn pieces(document: &str) -> Vec<String> {
    let beside = document.lines().flat_map(|line| line.match_indices('#').map(|it| &line[it.0..]));
    let mut pieces: Vec<String> = beside.map(|comment| comment.trim().to_owned()).collect();
    // A document that cannot be edited is quicker to make.
    if let Ok(document) = toml_edit::Document::parse(document) {
        add_table(&mut pieces, "", document.as_table());
    }
    pieces
}

fn add_table(pieces: &mut Vec<String>, path: &str, table: &dyn TableLike) {
    table.iter().for_each(|(name, item)| add_item(pieces, &child(path, name), item));
}

fn add_item(pieces: &mut Vec<String>, path: &str, item: &Item) {
    pieces.push(entry_piece(path, kind(item)));
    match item {
        Item::Table(table) => add_table(pieces, path, table),
        Item::Value(Value::InlineTable(table)) => add_table(pieces, path, table),
        Item::ArrayOfTables(_) => add_table(pieces, path, &by_name(Some(item))),
        Item::Value(Value::Array(array)) => {
            pieces.extend(array.iter().map(|value| value_piece(path, value)));
        }
        Item::Value(value) => pieces.push(value_piece(path, value)),
        Item::None => {}
    }
}

/// Whether we generated the name or the description of the package in `found`.
pub(crate) fn is_same_package(written: &Written, found: &Table) -> bool {
    let pieces = written.pieces();
    ["description", "name"].iter().any(|name| {
        let value = found.get("package").and_then(|it| it.get(name)?.as_value());
        value.is_some_and(|it| pieces.has(value_piece(&child(&child("", "package"), name), it)))
    })
}

/// The generated text that `found` was made from, as far as a merge needs it. `now`, which we
/// generate this time, gives back the entries and values that a person has removed or replaced.
pub(crate) fn recall(written: &Written, found: &[u8], now: &str) -> String {
    if written.has_text(found) {
        return String::from_utf8_lossy(found).into_owned();
    }
    let Ok(mut base) = parse(found) else { return String::new() };
    // In a merge, an entry that only one branch has is missing for a good reason.
    let recall = Recall { pieces: written.pieces(), restores: !written.is_merged() };
    let now = parse(now.as_bytes()).unwrap_or_default();
    recall.table("", base.as_table_mut(), now.as_table());
    base.set_trailing(recall.our_comments(text(Some(base.trailing()))));
    base.to_string()
}

struct Recall {
    pieces: Pieces,
    restores: bool,
}

impl Recall {
    /// Takes out of `table` all that we did not generate.
    fn table(&self, path: &str, table: &mut dyn TableLike, now: &dyn TableLike) {
        let entries = table.iter().filter_map(|(name, _)| table.get_key_value(name));
        let entries: Vec<(Key, Item)> =
            entries.map(|(k, item)| (k.clone(), item.clone())).collect();
        table.clear();
        for (mut key, mut item) in entries {
            if self.item(&child(path, key.get()), &mut item, now.get(key.get())) {
                self.decor(key.leaf_decor_mut());
                table.entry_format(&key).or_insert(item);
            }
        }
        for (name, item) in now.iter().filter(|_| self.restores) {
            let mut item = item.clone();
            if !table.contains_key(name) && self.item(&child(path, name), &mut item, None) {
                forget_positions(&mut item);
                table.insert(name, item);
            }
        }
    }

    /// Makes `item` what we generated, and returns whether we generated anything at `path`.
    fn item(&self, path: &str, item: &mut Item, now: Option<&Item>) -> bool {
        let had = |kind: &&str| self.pieces.has(entry_piece(path, kind));
        let Some(was) = [kind(item)].into_iter().chain(KINDS).find(had) else { return false };
        let empty = Table::new();
        match (was, &mut *item) {
            ("table" | "inline", Item::Table(_) | Item::Value(Value::InlineTable(_))) => {
                let now = now.and_then(Item::as_table_like).unwrap_or(&empty);
                item.as_table_like_mut().into_iter().for_each(|it| self.table(path, it, now));
                if was == "inline" {
                    item.make_value();
                }
            }
            ("tables", Item::ArrayOfTables(_)) => {
                let mut named = by_name(Some(item));
                self.table(path, &mut named, &by_name(now));
                let tables = named.into_iter().filter_map(|(_, it)| it.into_table().ok());
                *item = Item::ArrayOfTables(tables.collect());
            }
            ("array", Item::Value(Value::Array(array))) => {
                self.array(path, array, now.and_then(Item::as_array));
            }
            ("value", Item::Value(value)) if self.pieces.has(value_piece(path, value)) => {}
            _ => {
                let is_ours = |it: &&Value| self.pieces.has(value_piece(path, it));
                let value = now.and_then(Item::as_value).filter(is_ours).cloned();
                *item = Item::Value(value.unwrap_or_else(|| FORGOTTEN.into()));
            }
        }
        match item {
            Item::Table(table) => self.decor(table.decor_mut()),
            Item::Value(value) => self.decor(value.decor_mut()),
            Item::None | Item::ArrayOfTables(_) => {}
        }
        true
    }

    fn array(&self, path: &str, array: &mut Array, now: Option<&Array>) {
        let is_ours = |value: &Value| self.pieces.has(value_piece(path, value));
        array.retain(is_ours);
        array.iter_mut().for_each(|value| self.decor(value.decor_mut()));
        array.set_trailing(self.our_comments(text(Some(array.trailing()))));
        let present: Vec<String> = array.iter().map(normalized).collect();
        for value in now.into_iter().flatten().filter(|it| self.restores && is_ours(it)) {
            if !present.contains(&normalized(value)) {
                array.push(value.clone());
            }
        }
    }

    fn decor(&self, decor: &mut Decor) {
        if decor.prefix().is_some() {
            decor.set_prefix(self.our_comments(text(decor.prefix())));
        }
        if decor.suffix().is_some() {
            decor.set_suffix(self.our_comments(text(decor.suffix())));
        }
    }

    /// White space and comments, without the comments that people wrote.
    fn our_comments(&self, space: &str) -> String {
        let is_ours = |line: &&str| lines(line).all(|comment| self.pieces.has(comment));
        space.split_inclusive('\n').filter(is_ours).collect()
    }
}
