//! Puts the comments from inside a target's call beside what they are about.

use unbazel_ir::{FastMap, ItemComment, Target};

use crate::context::Scope;
use crate::label_lists;
use crate::names::upper;
use crate::syntax::{Arg, Node};

/// Adds the comments to `commands`, and returns the lines that have found a place.
pub fn place(scope: &Scope, target: &Target, commands: &mut Vec<Node>) -> Vec<String> {
    let Some(call) = &target.provenance.call else { return Vec::new() };
    let mut placed = beside_items(scope, &call.item_comments, commands);
    placed.extend(above_conditions(&call.key_comments, commands));
    placed
}

/// Keeps the comment of each dependency, file and option beside what that has become.
fn beside_items(scope: &Scope, written: &[ItemComment], commands: &mut [Node]) -> Vec<String> {
    let mut comments = Vec::new();
    for it in written {
        let mut items = vec![Arg::from(&it.item)];
        items.extend(it.label.iter().flat_map(|label| label_lists::spellings(scope, label)));
        comments.extend(items.into_iter().map(|item| (item, it.comment.clone())));
    }
    let mut placed = Vec::new();
    for node in commands.iter_mut().filter(|_| !comments.is_empty()) {
        node.each_command_mut(&mut |command| {
            let has = |item: &Arg| command.sections.iter().any(|it| it.items.contains(item));
            command.comments = comments.iter().filter(|(item, _)| has(item)).cloned().collect();
            placed.extend(command.comments.iter().flat_map(|(_, lines)| lines.clone()));
        });
    }
    placed
}

/// Puts the comment on a key of a `select()` above an `if` that tests a variable of that name. Where several
/// `select()` calls have the key, the second comment goes to the second such `if`.
fn above_conditions(written: &[ItemComment], commands: &mut Vec<Node>) -> Vec<String> {
    let (mut placed, mut earlier) = (Vec::new(), FastMap::default());
    for it in written {
        let Some(label) = &it.label else { continue };
        // The platform's two names for macOS have one variable.
        let end = format!("_{}", upper(if &*label.name == "macos" { "osx" } else { &label.name }));
        let own = format!("_{}", upper(&label.name));
        let tests_it = |node: &Node| {
            let Node::If { branches, .. } = node else { return false };
            let mut found = false;
            let mut check = |name: &str| found |= name.ends_with(&end) || name.ends_with(&own);
            branches.iter().for_each(|(test, _)| test.each_variable(&mut check));
            found
        };
        let count = earlier.entry(&it.item).and_modify(|count| *count += 1).or_insert(1);
        let places = (0..commands.len()).filter(|at| tests_it(&commands[*at]));
        if let Some(at) = places.take(*count).last() {
            commands.splice(at..at, it.comment.iter().map(Node::comment));
            placed.extend(it.comment.iter().cloned());
        }
    }
    placed
}
