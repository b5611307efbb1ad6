//! Prints the groups of an [`Overview`]: for a terminal, for a pull request, and for scripts.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde_json::{Value, json};

use super::edits::Edit;
use super::groups::{Group, Overview};
use crate::render::printable;

/// The most groups that people are shown. JSON has them all.
const MAX_GROUPS: usize = 30;
/// The most words or files that a sentence names.
const MAX_NAMED: usize = 4;
/// The most targets that Markdown lists under a group.
const MAX_LISTED: usize = 20;
/// The most characters of one word, which may be a whole comment.
const MAX_WORD: usize = 80;

const NO_CHANGE: &str = "The build is unchanged.\n";

impl Overview {
    /// One line for each group.
    pub fn text(&self) -> String {
        let line = |group: &Group| format!("{}\n", self.sentence(group, &str::to_owned));
        printable(&self.lines(line, ""))
    }

    pub fn markdown(&self) -> String {
        let item = |group: &Group| {
            let mut text = format!("- {}\n", self.sentence(group, &code));
            let members = group.targets.iter().chain(&group.files).map(|it| code(it)).collect_vec();
            if members.len() > 1 {
                let list = listed(members, MAX_LISTED);
                text +=
                    &format!("  <details><summary>Which</summary>\n\n  {list}\n\n  </details>\n");
            }
            text
        };
        format!("### Changes to the build\n\n{}", printable(&self.lines(item, "- ")))
    }

    pub fn json(&self) -> Value {
        let object = |group: &Group| {
            let change = match group.edits.first() {
                Some(Edit::Created) => "create",
                Some(Edit::Deleted) => "delete",
                _ => "update",
            };
            let (removed, added) = words(&group.edits);
            json!({
                "text": self.sentence(group, &str::to_owned),
                "change": change,
                "added": added,
                "removed": removed,
                "targets": group.targets,
                "files": group.files,
                "back_ends": group.back_ends,
                "by": group.by,
            })
        };
        self.groups.iter().map(object).collect()
    }

    fn lines(&self, line: impl Fn(&Group) -> String, bullet: &str) -> String {
        let (shown, rest) = self.groups.split_at(self.groups.len().min(MAX_GROUPS));
        let more = format!("{bullet}and {}\n", counted(rest.len(), "more change"));
        let text: String =
            shown.iter().map(line).chain((!rest.is_empty()).then_some(more)).collect();
        if text.is_empty() { NO_CHANGE.to_owned() } else { text }
    }

    /// `name` spells a label or a path.
    fn sentence(&self, group: &Group, name: &dyn Fn(&str) -> String) -> String {
        let part = |members: &BTreeSet<String>, noun| match members.iter().at_most_one() {
            Ok(only) => only.map(|it| name(it)),
            Err(_) => Some(counted(members.len(), noun)),
        };
        let parts = [part(&group.targets, "target"), part(&group.files, "file")];
        let mut text = what(&group.edits, &parts.into_iter().flatten().join(" and "));
        if self.groups.iter().any(|other| !other.back_ends.is_subset(&group.back_ends)) {
            text += &format!(" ({})", group.back_ends.iter().join(", "));
        }
        if !group.by.is_empty() {
            text += &format!(", by {}", listed(group.by.iter().map(|it| name(it)), MAX_NAMED));
        }
        text
    }
}

/// Says that these edits were made to `place`.
pub fn what(edits: &BTreeSet<Edit>, place: &str) -> String {
    let (removed, added) = words(edits);
    let [removed, added] = [removed, added].map(|words| {
        let short = |word: &&str| match word.char_indices().nth(MAX_WORD) {
            Some((end, _)) => code(&format!("{}…", &word[..end])),
            None => code(word),
        };
        listed(words.iter().map(short), MAX_NAMED)
    });
    let order = if edits.contains(&Edit::Reordered) { ", with a new order" } else { "" };
    match (removed.is_empty(), added.is_empty(), edits.first()) {
        (true, true, Some(Edit::Created)) => format!("{place} added"),
        (true, true, Some(Edit::Deleted)) => format!("{place} removed"),
        (true, true, Some(Edit::Reordered)) => format!("The order changed in {place}"),
        (true, true, _) => format!("{place} changed"),
        (true, false, _) => format!("{added} added to {place}{order}"),
        (false, true, _) => format!("{removed} removed from {place}{order}"),
        (false, false, _) => format!("{removed} replaced by {added} in {place}{order}"),
    }
}

/// The words that were removed, and those that were added.
fn words(edits: &BTreeSet<Edit>) -> (Vec<&str>, Vec<&str>) {
    let (mut removed, mut added) = (Vec::new(), Vec::new());
    for edit in edits {
        match edit {
            Edit::Removed(word) => removed.push(word.as_str()),
            Edit::Added(word) => added.push(word.as_str()),
            _ => {}
        }
    }
    (removed, added)
}

/// A code span of Markdown, which no text from a workspace can leave.
fn code(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, space) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{fence}{space}{}{space}{fence}", text.replace(['\n', '\r'], " "))
}

/// At most `limit` of the items, and how many more there are.
pub fn listed(items: impl IntoIterator<Item = String>, limit: usize) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(limit).join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {} more", with_commas(more)),
    }
}

fn counted(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", with_commas(number), if number == 1 { "" } else { "s" })
}

fn with_commas(number: usize) -> String {
    indicatif::HumanCount(number as u64).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sentence_has_the_words_the_count_and_the_cause() {
        let group = Group {
            edits: [Edit::Added("-Wextra".into()), Edit::Added("`<b>".into())].into(),
            targets: (0..1204).map(|it| format!("//:t{it}")).collect(),
            by: ["build/defs.bzl".into()].into(),
            ..Group::default()
        };
        assert_eq!(
            Overview { groups: vec![group], edits: Vec::new() }.text(),
            "`-Wextra`, `` `<b> `` added to 1,204 targets, by build/defs.bzl\n"
        );
    }
}
