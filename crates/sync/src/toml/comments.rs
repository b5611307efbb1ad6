//! The comments above and beside a TOML entry: ours are updated, and people's are kept.

use toml_edit::{Decor, Item, Key, RawString};

use super::Entry;

pub(super) fn text(raw: Option<&RawString>) -> &str {
    raw.and_then(RawString::as_str).unwrap_or_default()
}

/// The comments among some white space.
pub(super) fn lines(space: &str) -> impl Iterator<Item = &str> {
    space.lines().map(str::trim).filter(|line| line.starts_with('#'))
}

/// `# keep`, or `# keep: a reason`.
pub(super) fn says_keep(comment: &str) -> bool {
    let rest = comment.trim_start_matches(['#', ' ', '\t']).strip_prefix("keep");
    rest.is_some_and(|rest| rest.trim().is_empty() || rest.starts_with(':'))
}

/// The white space and comments above an entry, and those at the end of its line.
fn around<'a>((key, item): Entry<'a>) -> [&'a str; 2] {
    match item {
        Item::Table(table) => [text(table.decor().prefix()), text(table.decor().suffix())],
        Item::Value(value) => [text(key.leaf_decor().prefix()), text(value.decor().suffix())],
        Item::None | Item::ArrayOfTables(_) => ["", ""],
    }
}

pub(super) fn is_kept(entry: Entry) -> bool {
    around(entry).into_iter().flat_map(lines).any(says_keep)
}

/// The comments on `found` that we did not write.
pub(super) fn added(base: Option<Entry>, found: Entry) -> Vec<String> {
    let ours: Vec<&str> = base.into_iter().flat_map(around).flat_map(lines).collect();
    let all = around(found).into_iter().flat_map(lines);
    all.filter(|line| !ours.contains(line)).map(str::to_owned).collect()
}

pub(super) fn update(base: Option<Entry>, key: &mut Key, item: &mut Item, new: Option<Entry>) {
    let [[base_above, base_beside], [new_above, new_beside]] =
        [base, new].map(|side| side.map_or(["", ""], around));
    let [above, beside] = around((key, item)).map(str::to_owned);
    let merged = merge(base_above, &above, new_above);
    if merged != above {
        match item {
            Item::Table(table) => table.decor_mut().set_prefix(merged),
            _ => key.leaf_decor_mut().set_prefix(merged),
        }
    }
    let decor: Option<&mut Decor> = match item {
        Item::Table(table) => Some(table.decor_mut()),
        Item::Value(value) => Some(value.decor_mut()),
        Item::None | Item::ArrayOfTables(_) => None,
    };
    if let Some(decor) = decor
        && beside.trim() == base_beside.trim()
        && beside.trim() != new_beside.trim()
    {
        decor.set_suffix(new_beside);
    }
}

/// Merges whole lines of comment. People's come first, so that ours stay next to their entry.
pub(super) fn merge(base: &str, found: &str, new: &str) -> String {
    if lines(base).eq(lines(new)) {
        return found.to_owned();
    }
    let is_ours = |line: &&str| lines(base).chain(lines(new)).any(|ours| ours == *line);
    let theirs: String = lines(found).filter(|it| !is_ours(it)).flat_map(|it| [it, "\n"]).collect();
    let (blank, ours) = new.split_at(new.len() - new.trim_start_matches('\n').len());
    [blank, &theirs, ours].concat()
}
