//! The arguments of commands. Text is escaped here, once, when it is printed.

use std::fmt::Write;
use std::ops::Range;

use crate::byte_set::ByteSet;

#[derive(Clone, Copy)]
enum Part<'a> {
    Text(&'a str),
    Variable(&'a str),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum Quoting {
    #[default]
    IfNeeded,
    Always,
    /// In brackets, where lines stay as they are.
    Block,
}

/// One argument of a command: the command receives exactly its text, with variables replaced.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Arg {
    text: String,
    /// The stretches of `text` that are names of variables, in order.
    variables: Vec<Range<usize>>,
    quoting: Quoting,
}

impl Arg {
    /// `${name}`, which gives an argument for each item unless it is [`quoted`](Self::quoted).
    pub fn variable(name: impl Into<String>) -> Self {
        let text = name.into();
        Self {
            variables: std::iter::once(0..text.len()).collect(),
            text,
            quoting: Quoting::IfNeeded,
        }
    }

    /// Text that may have many lines, such as a script.
    pub fn block(text: &str) -> Self {
        Self { quoting: Quoting::Block, ..text.into() }
    }

    pub fn quoted(self) -> Self {
        Self { quoting: Quoting::Always, ..self }
    }

    pub fn then(mut self, more: impl Into<Arg>) -> Self {
        let (more, end) = (more.into(), self.text.len());
        if more.quoting == Quoting::Always {
            self.quoting = Quoting::Always;
        }
        self.variables.extend(more.variables.iter().map(|name| end + name.start..end + name.end));
        self.text.push_str(&more.text);
        self
    }

    /// This folder's `path`, or the folder itself if that is empty.
    pub fn child(mut self, path: &str) -> Self {
        if !path.is_empty() {
            self.text.reserve(1 + path.len());
            self.text.extend(["/", path]);
        }
        self
    }

    /// No text among them is empty.
    fn parts(&self) -> impl Iterator<Item = Part<'_>> {
        let (mut at, mut variables) = (0, self.variables.iter().peekable());
        std::iter::from_fn(move || {
            let start = at;
            if let Some(name) = variables.next_if(|name| name.start == start) {
                at = name.end;
                return Some(Part::Variable(&self.text[start..at]));
            }
            at = variables.peek().map_or(self.text.len(), |name| name.start);
            (at > start).then(|| Part::Text(&self.text[start..at]))
        })
    }

    /// Replaces each piece of text, and leaves the variables.
    pub fn map_text(&self, change: impl Fn(&str) -> Arg) -> Self {
        let start = Self { quoting: self.quoting, ..Self::default() };
        self.parts().fold(start, |arg, part| match part {
            Part::Text(text) => arg.then(change(text)),
            Part::Variable(name) => arg.then(Self::variable(name)),
        })
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.parts().filter_map(|part| match part {
            Part::Text(text) => Some(text),
            Part::Variable(_) => None,
        })
    }

    /// The text before the first variable.
    pub fn start(&self) -> &str {
        &self.text[..self.variables.first().map_or(self.text.len(), |name| name.start)]
    }

    /// Without `length` bytes of its [`start`](Self::start).
    pub fn without_start(&self, length: usize) -> Self {
        let variables = self.variables.iter().map(|name| name.start - length..name.end - length);
        Self { text: self.text[length..].to_owned(), variables: variables.collect(), ..*self }
    }

    /// The names of the variables in it.
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.variables.iter().map(|name| &self.text[name.clone()])
    }

    /// Whether it is the same one item after it has been through a variable.
    pub fn survives_a_list(&self) -> bool {
        let is_special = |text: &str| text.contains([';', '[', ']', '\\', '\n']);
        let is_one = self.quoting == Quoting::IfNeeded || !self.has_variable();
        !self.text.is_empty() && is_one && !self.texts().any(is_special)
    }

    /// With `replacement` wherever its text has `word`.
    pub fn replace(&self, word: &str, replacement: &Arg) -> Self {
        if self.quoting == Quoting::Block {
            return self.clone();
        }
        self.map_text(|text| {
            let mut pieces = text.split(word);
            let first = Self::from(pieces.next().unwrap_or_default());
            pieces.fold(first, |arg, piece| arg.then(replacement.clone()).then(piece))
        })
    }

    /// As the content of the generator expression `$<name:...>`.
    pub fn inside(self, name: impl Into<Arg>) -> Self {
        Self::from("$<").then(name).then(":").then(self).then(">")
    }

    /// Whether it is a number or a word such as `small`.
    pub(super) fn is_short_word(&self) -> bool {
        !self.has_variable()
            && self.text.len() <= 8
            && self.text.bytes().all(|it| it.is_ascii_alphanumeric())
    }

    pub fn has_variable(&self) -> bool {
        !self.variables.is_empty()
    }

    pub(super) fn print(&self, out: &mut String) {
        let is_word = self.quoting == Quoting::IfNeeded && !self.text.is_empty();
        if is_word && !self.has_variable() && is_plain(&self.text) {
            return out.push_str(&self.text);
        }
        if self.quoting == Quoting::Block
            && !self.has_variable()
            && self.text.contains(['\n', '"', '\\', '$'])
            && !self.text.contains('\r')
        {
            return print_brackets(&self.text, out);
        }
        let is_plain = self.texts().all(is_plain);
        let bare = is_plain && is_word;
        out.extend((!bare).then_some('"'));
        for part in self.parts() {
            match part {
                Part::Variable(name) => out.extend(["${", name, "}"]),
                Part::Text(text) if is_plain => out.push_str(text),
                Part::Text(text) => print_escaped(text, out),
            }
        }
        out.extend((!bare).then_some('"'));
    }
}

/// Whether `text` needs neither quotes nor escapes.
fn is_plain(text: &str) -> bool {
    static PLAIN: ByteSet = ByteSet::alphanumeric_and(b"%*+,-./:=@_~");
    PLAIN.has_all(text)
}

fn print_escaped(text: &str, out: &mut String) {
    for (index, c) in text.char_indices() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '$' if !text[index + 1..].starts_with('<') => out.push_str("\\$"),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            _ => out.push(c),
        }
    }
}

fn print_brackets(text: &str, out: &mut String) {
    let padded = format!("{text}]");
    let mut equals = String::new();
    while padded.contains(&format!("]{equals}]")) {
        equals.push('=');
    }
    // CMake drops a newline that follows the opening bracket.
    let newline = if text.contains('\n') { "\n" } else { "" };
    let _ = write!(out, "[{equals}[{newline}{text}]{equals}]");
}

impl From<String> for Arg {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

impl<T: AsRef<str> + ?Sized> From<&T> for Arg {
    fn from(text: &T) -> Self {
        text.as_ref().to_owned().into()
    }
}
