//! A three-way merge of TOML: what we generated last time, the file now, and what we generate now.
//!
//! A key is ours if we generate it or did. Any other is left alone, and so is one marked `# keep`.

mod array;
mod comments;
mod lints;
mod recall;

use itertools::Itertools;
use toml_edit::{ArrayOfTables, DocumentMut, Item, Key, Table, TableLike, TomlError, Value};

use crate::conflict::Conflict;
use crate::salvage::is_within;
pub(crate) use recall::{is_same_package, pieces, recall};

pub(crate) struct Merged {
    /// The merged document. At each conflict, it has the generated value.
    pub text: String,
    pub conflict: Option<Conflict>,
}

/// Parses a document. The error is a clause about the file, such as "it is not UTF-8".
pub(crate) fn parse(text: &[u8]) -> Result<DocumentMut, String> {
    let text = str::from_utf8(text).map_err(|error| format!("it is not UTF-8: {error}"))?;
    text.parse().map_err(|error: TomlError| format!("it is not valid TOML: {}", error.message()))
}

pub(crate) fn merge(base: &str, found: &[u8], new: &str) -> Merged {
    let ours = |conflict| Merged { text: new.to_owned(), conflict };
    if found == base.as_bytes() || found == new.as_bytes() {
        return ours(None);
    }
    let (mut document, mut base, mut new) =
        match [found, base.as_bytes(), new.as_bytes()].map(parse) {
            [Ok(found), Ok(base), Ok(new)] => (found, base, new),
            [Err(problem), ..] | [_, Err(problem), _] | [.., Err(problem)] => {
                let loses_text = ![base, new].iter().any(|ours| is_within(found, ours.as_bytes()));
                return ours(Some(Conflict { problem, loses_text }));
            }
        };
    lints::yield_lints(&mut base, &document, &mut new);
    let before = document.to_string();
    let mut merger = Merger::default();
    merger.table("", base.as_table(), document.as_table_mut(), new.as_table());
    let trailing = |document: &DocumentMut| comments::text(Some(document.trailing())).to_owned();
    let mut end = comments::merge(&trailing(&base), &trailing(&document), &trailing(&new));
    if !merger.orphans.is_empty() {
        end += &format!("\n{}\n", merger.orphans.join("\n"));
    }
    document.set_trailing(end);

    // Printing regroups dotted keys, which must not count as a change.
    let after = document.to_string();
    let text = if after == before { String::from_utf8_lossy(found).into_owned() } else { after };
    let conflict = match (merger.losses.is_empty(), merger.conflicts.is_empty()) {
        (false, _) => Some(Conflict::loss(merger.losses.join(", "))),
        (true, false) => Some(Conflict::edit(merger.conflicts.join(", "))),
        (true, true) => None,
    };
    Merged { text, conflict }
}

#[derive(Default)]
struct Merger {
    /// Edits to our own values, which the merge undoes.
    conflicts: Vec<String>,
    /// Hand-written keys that the merge would drop.
    losses: Vec<String>,
    /// Hand-written comments on entries that are gone. They move to the end of the file.
    orphans: Vec<String>,
}

type Entry<'a> = (&'a Key, &'a Item);

impl Merger {
    /// Returns whether any key came or went.
    fn table(
        &mut self,
        path: &str,
        base: &dyn TableLike,
        found: &mut dyn TableLike,
        new: &dyn TableLike,
    ) -> bool {
        let path_of = |name: &str| [path, name].join(if path.is_empty() { "" } else { "." });
        let mut reshaped = false;
        let mut entries: Vec<(Key, Item)> = Vec::new();
        for (key, item) in found.iter().filter_map(|(name, _)| found.get_key_value(name)) {
            let (mut key, mut item) = (key.clone(), item.clone());
            let (base, new) = (base.get_key_value(key.get()), new.get_key_value(key.get()));
            if self.entry(&path_of(key.get()), base, &mut key, &mut item, new) {
                entries.push((key, item));
            } else {
                reshaped = true;
            }
        }

        let mut position = 0;
        for (key, item) in new.iter().filter_map(|(name, _)| new.get_key_value(name)) {
            if let Some(index) = entries.iter().position(|(it, _)| it.get() == key.get()) {
                position = index + 1;
                continue;
            }
            if base.contains_key(key.get()) {
                self.conflicts.push(format!("`{}` was removed", path_of(key.get())));
            }
            let mut item = item.clone();
            forget_positions(&mut item);
            entries.insert(position, (key.clone(), item));
            position += 1;
            reshaped = true;
        }

        found.clear();
        for (key, item) in entries {
            found.entry_format(&key).or_insert(item);
        }
        reshaped
    }

    /// Returns whether the entry stays.
    fn entry(
        &mut self,
        path: &str,
        base: Option<Entry>,
        key: &mut Key,
        item: &mut Item,
        new: Option<Entry>,
    ) -> bool {
        if base.or(new).is_none() || comments::is_kept((key, item)) {
            return true;
        }
        let stays = self.item(path, base.map(|it| it.1), item, new.map(|it| it.1));
        if stays {
            comments::update(base, key, item, new);
        } else {
            self.orphans.extend(comments::added(base, (key, item)));
        }
        stays
    }

    fn item(
        &mut self,
        path: &str,
        base: Option<&Item>,
        item: &mut Item,
        new: Option<&Item>,
    ) -> bool {
        let all = |test: fn(&Item) -> bool| base.into_iter().chain(new).all(test) && test(item);
        let are_tables = all(Item::is_table_like);
        if all(Item::is_array_of_tables) {
            let mut found = by_name(Some(item));
            let (base, mut new) = (by_name(base), by_name(new));
            // If exactly one table was and is generated, it was renamed, as when its target is.
            if let ([(old, _)], [(_, table)]) = (&*Vec::from_iter(&base), &*Vec::from_iter(&new))
                && found.contains_key(old)
            {
                new = Table::from_iter([(*old, (*table).clone())]);
            }
            self.table(path, &base, &mut found, &new);
            *item = Item::ArrayOfTables(self.without_remnants(path, found, &base, &new));
            return item.as_array_of_tables().is_some_and(|tables| !tables.is_empty());
        }
        if all(Item::is_array)
            && let Some(found) = item.as_array_mut()
        {
            let [base, generated] = [base, new].map(|side| side.and_then(Item::as_array));
            if !array::merge(base, found, generated, &mut self.orphans) {
                self.conflicts.push(format!("`{path}` was changed"));
            }
            return new.is_some() || !found.is_empty();
        }
        // An inline table, such as a dependency, means nothing without our keys: it goes as a whole.
        let goes_whole = new.is_none() && base.is_some_and(Item::is_inline_table);
        if are_tables && !goes_whole {
            return self.subtable(path, base, item, new);
        }

        if new.is_some_and(|new| is_equal(new, item)) {
            return true;
        }
        match base {
            Some(base) if is_equal(base, item) => {}
            Some(base) if !has_other_keys(item, base) => {
                self.conflicts.push(format!("`{path}` was changed"));
            }
            Some(_) => self.losses.push(format!("`{path}` was changed, and has your keys")),
            None => {
                self.losses.push(format!("`{path}` was changed: it is yours, and is now generated"))
            }
        }
        let Some(new) = new else { return false };
        let decor = item.as_value().map(|value| value.decor().clone());
        *item = new.clone();
        forget_positions(item);
        if let (Some(value), Some(decor)) = (item.as_value_mut(), decor) {
            *value.decor_mut() = decor;
        }
        true
    }

    fn subtable(
        &mut self,
        path: &str,
        base: Option<&Item>,
        item: &mut Item,
        new: Option<&Item>,
    ) -> bool {
        // An inline table can hold only values.
        let inline = new.filter(|_| item.is_inline_table()).and_then(Item::as_table);
        let inline = inline.map(|table| Item::from(table.clone().into_inline_table()));
        let empty = Table::new();
        let [base, generated] = [base, inline.as_ref().or(new)]
            .map(|side| side.and_then(Item::as_table_like).unwrap_or(&empty));
        let is_one_line = item.as_inline_table().is_some_and(|it| !it.to_string().contains('\n'));
        let Some(found) = item.as_table_like_mut() else { return true };
        if self.table(path, base, found, generated) && is_one_line {
            found.fmt();
        }
        new.is_some() || !found.is_empty()
    }

    /// Turns the result of [`by_name`] back into an array. A table that is no longer generated but
    /// still has hand-written keys would be left without a name, so it is a conflict.
    fn without_remnants(
        &mut self,
        path: &str,
        found: Table,
        base: &Table,
        new: &Table,
    ) -> ArrayOfTables {
        let mut tables = ArrayOfTables::new();
        for (name, item) in found {
            let is_kept = comments::is_kept((&Key::new(""), &item));
            if base.contains_key(&name) && !new.contains_key(&name) && !is_kept {
                self.losses
                    .push(format!("`{path}.{name}` has your keys, and is no longer generated"));
            } else if let Item::Table(table) = item {
                tables.push(table);
            }
        }
        tables
    }
}

/// The tables of an array such as `[[bin]]`, by their names, so that they merge like keys.
fn by_name(array: Option<&Item>) -> Table {
    let mut named = Table::new();
    for table in array.and_then(Item::as_array_of_tables).into_iter().flatten() {
        let mut name = table.get("name").and_then(Item::as_str).unwrap_or_default().to_owned();
        while named.contains_key(&name) {
            name.push('\'');
        }
        named.insert(&name, Item::Table(table.clone()));
    }
    named
}

/// A table without a position is printed after the one before it.
fn forget_positions(item: &mut Item) {
    let tables: Vec<&mut Table> = match item {
        Item::Table(table) => vec![table],
        Item::ArrayOfTables(array) => array.iter_mut().collect(),
        Item::None | Item::Value(_) => return,
    };
    for table in tables {
        table.set_position(None);
        table.iter_mut().for_each(|(_, item)| forget_positions(item));
    }
}

/// Whether `item` has a key, at any depth, that `base` lacks.
fn has_other_keys(item: &Item, base: &Item) -> bool {
    let Some(table) = item.as_table_like() else { return item.is_array_of_tables() };
    table.iter().any(|(key, item)| base.get(key).is_none_or(|base| has_other_keys(item, base)))
}

fn is_equal(a: &Item, b: &Item) -> bool {
    let [a, b] = [a, b].map(|item| item.clone().into_value().ok().as_ref().map(normalized));
    a == b
}

/// A spelling that is the same however the value was formatted.
fn normalized(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{:?}", text.value()),
        Value::Integer(number) => number.value().to_string(),
        Value::Float(number) => format!("{:?}", number.value()),
        Value::Boolean(truth) => truth.value().to_string(),
        Value::Datetime(time) => time.value().to_string(),
        Value::Array(array) => format!("[{}]", array.iter().map(normalized).join(",")),
        Value::InlineTable(table) => {
            let entries = table.iter().map(|(key, value)| format!("{key:?}={}", normalized(value)));
            format!("{{{}}}", entries.sorted().join(","))
        }
    }
}
