//! The comments of a BUILD file, and the statements that they belong to.

use std::ops::{Range, RangeInclusive};

use crate::text::from_starlark;

/// Comments with these prefixes are directives to tools that will never read the generated files.
const DIRECTIVES: &[&str] = &[
    "buildifier:",
    "buildozer:",
    "gazelle:",
    "copybara:",
    "build_cleaner:",
    "fixdeps:",
    "go/keep-sorted",
    "keep-sorted",
    "keep:",
    "pylint:",
    "LINT.",
    "NOLINT",
    "@unused",
    "@unsorted-dict-items",
    "-*-",
];
const WHOLE_DIRECTIVES: &[&str] = &["keep", "keep sorted", "do not sort"];

/// These calls apply to the whole package, so a comment above one is not about a target.
const NOT_TARGETS: &[&str] = &["load", "package", "licenses", "exports_files"];

#[derive(Clone, Debug, Default)]
pub struct Comments {
    /// Each comment's line and text, in order. A directive has no text, but does not split a block.
    comments: Vec<(usize, Option<String>)>,
    /// The lines of each top-level statement, in order.
    statements: Vec<RangeInclusive<usize>>,
    starts_with_target: bool,
    /// The string that a comment stands beside or above, by the index of that comment.
    items: Vec<(usize, String)>,
    /// The key of a `select()` that a comment stands beside or above, by the line of that comment.
    keys: Vec<(usize, String)>,
}

impl Comments {
    /// `comments` and `top_level` are the byte ranges of the comments and statements in `source`.
    pub(super) fn new(source: &str, comments: &[Range<usize>], top_level: &[Range<usize>]) -> Self {
        if comments.is_empty() {
            return Self::default();
        }
        let (mut comment_line, mut line) = (line_counter(source), line_counter(source));
        let comment = |at: &Range<usize>| (comment_line(at.start), text(&source[at.clone()]));
        let commented = |(index, at)| Some((index, item(source, at)?));
        let texts = Vec::from_iter(comments.iter().map(comment));
        let keyed = |(at, (line, _)): (_, &(usize, _))| Some((*line, key(source, at)?));
        Self {
            keys: comments.iter().zip(&texts).filter_map(keyed).collect(),
            comments: texts,
            statements: top_level.iter().map(|at| line(at.start)..=line(at.end)).collect(),
            items: comments.iter().enumerate().filter_map(commented).collect(),
            starts_with_target: top_level.first().is_some_and(|at| is_target(&source[at.clone()])),
        }
    }

    /// The comments before the first statement, except those attached to a target.
    /// Blocks are separated by an empty line.
    pub fn header(&self) -> Vec<String> {
        let end = match self.statements.first() {
            None => usize::MAX,
            Some(_) if self.starts_with_target => self.attached_from(0),
            Some(first) => *first.start(),
        };
        let mut lines = Vec::new();
        let mut previous = 0;
        for (line, text) in self.on(1..end) {
            if *line > previous + 1 {
                lines.push("");
            }
            lines.extend(text.as_deref());
            previous = *line;
        }
        tidy(lines)
    }

    /// The comments directly above and inside the top-level statement that has this line.
    pub fn of_statement(&self, line: usize) -> Vec<String> {
        let index = self.statements.partition_point(|lines| *lines.end() < line);
        let Some(lines) = self.statements.get(index).filter(|lines| lines.contains(&line)) else {
            return Vec::new();
        };
        let first = match index {
            0 if !self.starts_with_target => *lines.start(),
            _ => self.attached_from(index),
        };
        let (mut texts, mut last) = (Vec::new(), None);
        for (line, text) in self.on(first..lines.end() + 1) {
            let Some(text) = text else { continue };
            // Such a comment makes no sense without the branch that it is about.
            let key =
                self.keys.binary_search_by_key(line, |it| it.0).ok().map(|at| &self.keys[at].1);
            let is_new = last.replace((key, *line)) != Some((key, line - 1));
            texts.extend(key.filter(|_| is_new).map(|key| heading(key)));
            texts.push(text.clone());
        }
        tidy(texts.iter().map(String::as_str).collect())
    }

    /// Each commented string in the top-level statement at this line, with its comments.
    pub fn of_items(&self, line: usize) -> Vec<(&str, Vec<String>)> {
        let index = self.statements.partition_point(|lines| *lines.end() < line);
        let Some(lines) = self.statements.get(index) else { return Vec::new() };
        let from = |limit| self.items.partition_point(|(at, _)| self.comments[*at].0 < limit);
        let runs =
            self.items[from(*lines.start())..from(lines.end() + 1)].chunk_by(|a, b| a.1 == b.1);
        let texts = |run: &[(usize, String)]| {
            Vec::from_iter(run.iter().filter_map(|(at, _)| self.comments[*at].1.clone()))
        };
        runs.map(|run| (&*run[0].1, texts(run))).filter(|(_, texts)| !texts.is_empty()).collect()
    }

    /// Each commented key in the top-level statement at this line, with the lines that
    /// [`of_statement`](Self::of_statement) has for it.
    pub fn of_keys(&self, line: usize) -> Vec<(&str, Vec<String>)> {
        let index = self.statements.partition_point(|lines| *lines.end() < line);
        let Some(lines) = self.statements.get(index) else { return Vec::new() };
        let from = |limit| self.keys.partition_point(|(line, _)| *line < limit);
        let keys = &self.keys[from(*lines.start())..from(lines.end() + 1)];
        let runs = keys.chunk_by(|a, b| a.1 == b.1 && a.0 + 1 == b.0).map(|run| {
            let own = self.on(run[0].0..run[0].0 + run.len()).iter().filter_map(|it| it.1.clone());
            (&*run[0].1, Vec::from_iter([heading(&run[0].1)].into_iter().chain(own)))
        });
        runs.filter(|(_, texts)| texts.len() > 1).collect()
    }

    fn on(&self, lines: Range<usize>) -> &[(usize, Option<String>)] {
        let from = |limit| self.comments.partition_point(|(line, _)| *line < limit);
        &self.comments[from(lines.start)..from(lines.end)]
    }

    /// The first line of the comment block directly above a statement, or else of the statement.
    fn attached_from(&self, statement: usize) -> usize {
        let free = statement.checked_sub(1).map_or(1, |before| self.statements[before].end() + 1);
        let mut first = *self.statements[statement].start();
        while first > free && !self.on(first - 1..first).is_empty() {
            first -= 1;
        }
        first
    }
}

fn heading(key: &str) -> String {
    format!("For {key}:")
}

/// Returns a function from a byte offset to its line. The offsets must be passed in rising order.
fn line_counter(source: &str) -> impl FnMut(usize) -> usize {
    let (mut last, mut line) = (0, 1);
    move |at| {
        let between = source.as_bytes().get(std::mem::replace(&mut last, at)..at);
        line += memchr::memchr_iter(b'\n', between.unwrap_or_default()).count();
        line
    }
}

fn text(comment: &str) -> Option<String> {
    let comment = from_starlark(comment);
    let text = comment.trim_start_matches('#');
    let words = text.trim();
    let is_directive = WHOLE_DIRECTIVES.contains(&words)
        || DIRECTIVES.iter().any(|prefix| words.starts_with(prefix));
    (!is_directive).then(|| text.strip_prefix(' ').unwrap_or(text).trim_end().to_owned())
}

/// The string that begins the code before the comment at `at`, or else the next line of code, and what follows it there.
fn subject<'a>(source: &'a str, at: &Range<usize>) -> Option<(&'a str, &'a str)> {
    let before = source[..at.start].rsplit('\n').next();
    let mut lines = before.into_iter().chain(source[at.end..].lines()).map(str::trim);
    let code = lines.find(|line| !line.is_empty() && !line.starts_with('#'))?;
    let quote = code.chars().next().filter(|first| matches!(first, '"' | '\''))?;
    code[1..].split_once(quote)
}

/// The label that a comment is about, if that is the key of a dictionary.
fn key(source: &str, at: &Range<usize>) -> Option<String> {
    let (key, rest) = subject(source, at)?;
    (key.contains(':') && rest.starts_with(':')).then(|| from_starlark(key).into_owned())
}

/// The string that a comment is about, if it has a line to itself, as buildifier lays out a list.
fn item(source: &str, at: &Range<usize>) -> Option<String> {
    let (item, rest) = subject(source, at)?;
    let rest = rest.trim_start_matches([',', ' ']);
    let is_alone = !item.contains('\\') && (rest.is_empty() || rest.starts_with('#'));
    is_alone.then(|| from_starlark(item).into_owned())
}

fn is_target(statement: &str) -> bool {
    let rest = statement.trim_start_matches(|c: char| c.is_alphanumeric() || "_.".contains(c));
    let name = &statement[..statement.len() - rest.len()];
    statement.starts_with('[') || rest.trim_start().starts_with('(') && !NOT_TARGETS.contains(&name)
}

/// Drops empty lines at either end, and repeated ones.
fn tidy(lines: Vec<&str>) -> Vec<String> {
    let paragraphs: Vec<_> =
        lines.split(|line| line.is_empty()).filter(|p| !p.is_empty()).collect();
    paragraphs.join(&"").into_iter().map(str::to_owned).collect()
}
