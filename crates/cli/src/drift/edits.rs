//! Reads the change to one generated file as edits to its targets, such as an added option.
//!
//! The old side is only text, since it comes from the disk or from a snapshot. So both sides are
//! cut into paragraphs, which are paired by their first line and compared as bags of words.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

use itertools::Itertools;
use unbazel_ir::{Label, OutputFile};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Edit {
    /// A whole target or file is new.
    Created,
    Deleted,
    Removed(String),
    Added(String),
    Reordered,
    /// No word tells what changed, as in a binary file or in unbazel's support code.
    Other,
}

/// What an edit was made to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place<'a> {
    Targets(Vec<&'a Label>),
    /// A target that only the old text has.
    Gone(String),
    /// The definition of a list that targets use by this name.
    Variable(String),
    File,
}

/// The edits that make `new` out of `old`. `file` says which text belongs to which target.
pub fn between<'a>(old: &str, new: &str, file: Option<&'a OutputFile>) -> Vec<(Edit, Place<'a>)> {
    let (owners, old) = (Owners::of(file), paragraphs(old));
    let mut unpaired: HashMap<&str, VecDeque<usize>> = HashMap::new();
    old.iter().enumerate().for_each(|(at, it)| unpaired.entry(key(it)).or_default().push_back(at));
    let (mut edits, mut new_rest) = (Vec::new(), Vec::new());
    for paragraph in paragraphs(new) {
        match unpaired.get_mut(key(paragraph)).and_then(VecDeque::pop_front) {
            Some(at) => edits.extend(owners.edits(old[at], paragraph)),
            None if heading(paragraph).is_some() => {
                edits.push((Edit::Created, owners.place(paragraph, "")));
            }
            None => new_rest.push(paragraph),
        }
    }
    let mut old_rest = Vec::new();
    for paragraph in unpaired.into_values().flatten().sorted().map(|at| old[at]) {
        match heading(paragraph) {
            Some(label) => edits.push((Edit::Deleted, Place::Gone(label.to_owned()))),
            None => old_rest.push(paragraph),
        }
    }
    for pair in old_rest.into_iter().zip_longest(new_rest) {
        let (old, new) = pair.or("", "");
        edits.extend(owners.edits(old, new));
    }
    edits
}

/// The targets that a whole file defines, as its comments or a crate's manifest name them.
pub fn labels_in(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(|line| {
        let value = ["description = \"", "target = \""].iter().find_map(|it| line.strip_prefix(it));
        heading(line).or_else(|| label(value?.split('"').next()?))
    })
}

fn label(text: &str) -> Option<&str> {
    let word = text.split([' ', ',', '\n']).next()?;
    (word.starts_with(['/', '@']) && word.contains("//") && word.contains(':')).then_some(word)
}

/// The label in the comment that begins a target's text.
fn heading(text: &str) -> Option<&str> {
    label(text.trim_start().strip_prefix("# ")?)
}

fn key(paragraph: &str) -> &str {
    heading(paragraph).unwrap_or_else(|| paragraph.lines().next().unwrap_or_default())
}

/// The runs of lines between blank lines and unbazel's marks. A heading also begins one.
fn paragraphs(text: &str) -> Vec<&str> {
    let (mut all, mut start, mut at) = (Vec::new(), 0, 0);
    for line in text.split_inclusive('\n') {
        let is_gap = line.trim().is_empty() || unbazel_sync::is_mark(line.as_bytes());
        if is_gap || heading(line).is_some() {
            all.push(text[start..at].trim());
            start = if is_gap { at + line.len() } else { at };
        }
        at += line.len();
    }
    all.push(text[start..].trim());
    all.retain(|paragraph| !paragraph.is_empty());
    all
}

/// The targets that each paragraph of a file belongs to, by its whole text and by its [`key`].
struct Owners<'a>(HashMap<&'a str, Vec<&'a Label>>);

impl<'a> Owners<'a> {
    fn of(file: Option<&'a OutputFile>) -> Self {
        let mut owners: HashMap<&str, Vec<&Label>> = HashMap::new();
        for (label, text) in file.into_iter().flat_map(texts) {
            for it in paragraphs(text).into_iter().flat_map(|it| [it, key(it)]) {
                owners.entry(it).or_default().push(label);
            }
        }
        Self(owners)
    }

    fn place(&self, new: &str, old: &str) -> Place<'a> {
        let defined = || [old, new].into_iter().flat_map(str::lines).filter_map(definition);
        match self.0.get(new).or_else(|| self.0.get(key(new))) {
            Some(labels) => Place::Targets(labels.clone()),
            None => {
                defined().all_equal_value().map_or(Place::File, |it| Place::Variable(it.into()))
            }
        }
    }

    fn edits(&self, old: &str, new: &str) -> Vec<(Edit, Place<'a>)> {
        if old == new {
            return Vec::new();
        }
        let place = self.place(new, old);
        word_edits(old, new).into_iter().map(|edit| (edit, place.clone())).collect()
    }
}

/// Each target of a file, with the text that it became.
pub fn texts(file: &OutputFile) -> impl Iterator<Item = (&Label, &str)> {
    (file.targets.iter()).filter_map(|(label, at)| {
        Some((label, str::from_utf8(file.contents.get(at.clone())?).ok()?))
    })
}

/// The name to which a line of CMake or Rust gives a value.
fn definition(line: &str) -> Option<&str> {
    let starts = ["set(", "list(APPEND ", "pub const ", "pub fn "];
    let rest = starts.iter().find_map(|start| line.trim_start().strip_prefix(start))?;
    rest.split([' ', '(', ')', ':']).next()
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Word<'a> {
    text: &'a str,
    /// Whether it only says where other words go, as a command or `PRIVATE` does.
    is_syntax: bool,
}

fn words(text: &str) -> Vec<Word<'_>> {
    let is_separator = |c: char| c.is_whitespace() || "()[],\"".contains(c);
    let mut words = Vec::new();
    for line in text.lines().map(str::trim) {
        if ["# ", "// ", "//! ", "/// "].iter().any(|start| line.starts_with(start)) {
            words.push(Word { text: line, is_syntax: heading(line).is_some() });
            continue;
        }
        let mut is_target = false;
        for piece in line.split_inclusive(is_separator) {
            let text = piece.trim_end_matches(is_separator);
            // The `endif()` of a block moves to whichever target is its last.
            if text.contains(char::is_alphanumeric) && text != "endif" {
                let is_command = piece.ends_with('(') && text != "else";
                let is_keyword = matches!(text, "PRIVATE" | "PUBLIC" | "INTERFACE" | "APPEND");
                let is_syntax = is_target || is_command || is_keyword || text.ends_with(':');
                words.push(Word { text, is_syntax });
                is_target = is_command && (text.contains("target_") || text == "add_dependencies");
            }
        }
    }
    words
}

/// The words that `a` has more often than `b`.
fn surplus<'a>(a: &[Word<'a>], b: &[Word<'a>]) -> HashSet<Word<'a>> {
    let (a, b) = (a.iter().copied().counts(), b.iter().copied().counts());
    a.into_iter().filter(|(word, count)| b.get(word) < Some(count)).map(|(word, _)| word).collect()
}

fn word_edits(old: &str, new: &str) -> BTreeSet<Edit> {
    let (old, new) = (words(old), words(new));
    let (mut removed, mut added) = (surplus(&old, &new), surplus(&new, &old));
    let [old, new] = [old, new].map(|mut words| {
        words.retain(|word| !removed.contains(word) && !added.contains(word));
        words
    });
    let is_reordered = old != new;
    // The first option of a target brings its command along, and is the same edit as a second one.
    let is_rephrased = [&removed, &added].iter().all(|it| it.iter().any(|word| word.is_syntax));
    if !is_rephrased && removed.iter().chain(&added).any(|word| !word.is_syntax) {
        [&mut removed, &mut added].into_iter().for_each(|it| it.retain(|word| !word.is_syntax));
    }
    let removed = removed.iter().map(|word| Edit::Removed(word.text.to_owned()));
    let added = added.iter().map(|word| Edit::Added(word.text.to_owned()));
    removed.chain(added).chain(is_reordered.then_some(Edit::Reordered)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_tell_what_changed() {
        let options = |rest: &str| format!("add_library(a a.c)\ntarget_compile_options(a {rest})");
        for (old, new, expected) in [
            (options("PRIVATE -Wall"), options("PRIVATE\n  -Wall -O1\n"), r#"{Added("-O1")}"#),
            ("add_library(a a.c)".into(), options("PRIVATE -O1"), r#"{Added("-O1")}"#),
            (options("PRIVATE -O1 -g"), options("PRIVATE -g -O1"), "{Reordered}"),
            (options("PRIVATE -g -O1"), options("PRIVATE -O1 -g -O1"), r#"{Added("-O1")}"#),
            (
                options("PRIVATE -g"),
                options("PUBLIC -g -O1"),
                r#"{Removed("PRIVATE"), Added("-O1"), Added("PUBLIC")}"#,
            ),
            (
                "srcs: &[\"a\"],".into(),
                "srcs: &[\"a\"],\ncopts: &[\"-g\"],".into(),
                r#"{Added("-g")}"#,
            ),
        ] {
            assert_eq!(format!("{:?}", word_edits(&old, &new)), expected, "{new}");
        }
    }

    #[test]
    fn a_target_that_goes_from_a_block_leaves_its_neighbour_unchanged() {
        let old = "if(T)\n  # //p:a\n  a()\n\n  # //p:b\n  b()\nendif()\n";
        let new = "if(T)\n  # //p:a\n  a()\nendif()\n";
        assert_eq!(between(old, new, None), [(Edit::Deleted, Place::Gone("//p:b".into()))]);
    }
}
