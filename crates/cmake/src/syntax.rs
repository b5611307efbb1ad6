//! The CMake language as a tree. Text is escaped here, once, when the tree is printed.

use std::fmt::Write;
use std::ops::Range;
use std::sync::Arc;

use crate::byte_set::ByteSet;

pub const WIDTH: usize = 100;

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

    pub fn has_variable(&self) -> bool {
        !self.variables.is_empty()
    }

    fn print(&self, out: &mut String) {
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

/// A call. When it is too long for a line, the head stays on the first and each item gets its own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Command {
    pub name: &'static str,
    head: Vec<Arg>,
    sections: Vec<Section>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Section {
    keyword: Option<&'static str>,
    /// Never empty.
    items: Vec<Arg>,
    items_in_line: usize,
}

impl Command {
    pub fn new(name: &'static str) -> Self {
        Self { name, head: Vec::new(), sections: Vec::new() }
    }

    pub fn arg(mut self, arg: impl Into<Arg>) -> Self {
        self.head.push(arg.into());
        self
    }

    pub fn flag(self, keyword: &'static str, present: bool) -> Self {
        if present { self.arg(keyword) } else { self }
    }

    pub fn items(self, items: impl IntoIterator<Item = impl Into<Arg>>) -> Self {
        self.add(None, items.into_iter().map(Into::into).collect(), 1)
    }

    /// A keyword and its items, or nothing if there are none.
    pub fn section(
        self,
        keyword: &'static str,
        items: impl IntoIterator<Item = impl Into<Arg>>,
    ) -> Self {
        self.add(Some(keyword), items.into_iter().map(Into::into).collect(), 1)
    }

    /// A [`section`](Self::section) whose items come in twos.
    pub fn pairs(self, keyword: &'static str, items: impl IntoIterator<Item = Arg>) -> Self {
        self.add(Some(keyword), items.into_iter().collect(), 2)
    }

    fn add(mut self, keyword: Option<&'static str>, items: Vec<Arg>, items_in_line: usize) -> Self {
        if !items.is_empty() {
            self.sections.push(Section { keyword, items, items_in_line });
        }
        self
    }

    fn print(&self, indent: usize, out: &mut String) {
        let start = out.len();
        print_indent(indent, out);
        out.extend([self.name, "("]);
        print_spaced(&self.head, out);
        let head_end = out.len();
        if self.sections.iter().all(|section| section.items.len() == 1) {
            for (index, section) in self.sections.iter().enumerate() {
                out.push_str(if index == 0 && self.head.is_empty() { "" } else { " " });
                out.extend(section.keyword.iter().flat_map(|keyword| [*keyword, " "]));
                print_spaced(&section.items, out);
            }
            let line = &out[start..];
            if self.sections.is_empty() || (line.len() < WIDTH && !line.contains('\n')) {
                return out.push_str(")\n");
            }
            out.truncate(head_end);
        }
        let new_line = |deeper, out: &mut String| {
            out.push('\n');
            print_indent(indent + deeper, out);
        };
        for Section { keyword, items, items_in_line } in &self.sections {
            if let Some(keyword) = keyword {
                new_line(2, out);
                out.push_str(keyword);
            }
            for line in items.chunks(*items_in_line) {
                match (keyword, items.len() == line.len()) {
                    (Some(_), true) => out.push(' '),
                    (Some(_), _) => new_line(4, out),
                    (None, _) => new_line(2, out),
                }
                print_spaced(line, out);
            }
        }
        new_line(0, out);
        out.push_str(")\n");
    }
}

fn print_indent(indent: usize, out: &mut String) {
    (0..indent).for_each(|_| out.push(' '));
}

fn print_line<const N: usize>(indent: usize, pieces: [&str; N], out: &mut String) {
    print_indent(indent, out);
    out.extend(pieces);
    out.push('\n');
}

fn print_spaced(args: &[Arg], out: &mut String) {
    for (index, arg) in args.iter().enumerate() {
        if index > 0 {
            out.push(' ');
        }
        arg.print(out);
    }
}

/// The condition of an `if`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Test {
    /// A variable, or `TRUE` or `FALSE`.
    True(String),
    Equals {
        variable: String,
        text: String,
    },
    InList {
        item: String,
        variable: String,
    },
    Target(String),
    Defined(String),
    Not(Box<Test>),
    All(Vec<Test>),
    Any(Vec<Test>),
}

impl Test {
    fn print(&self, out: &mut String) {
        let (parts, operator) = match self {
            Self::True(variable) => return out.push_str(variable),
            Self::Equals { variable, text } => {
                out.extend([variable, " STREQUAL "]);
                return Arg::from(text).quoted().print(out);
            }
            Self::InList { item, variable } => {
                Arg::from(item).quoted().print(out);
                return out.extend([" IN_LIST ", variable]);
            }
            Self::Defined(variable) => return out.extend(["DEFINED ", variable]),
            Self::Target(name) => {
                out.push_str("TARGET ");
                return Arg::from(name).print(out);
            }
            Self::Not(inner) => {
                out.push_str("NOT ");
                return inner.print_operand(matches!(**inner, Self::Not(_)), out);
            }
            Self::All(parts) => (parts, " AND "),
            Self::Any(parts) => (parts, " OR "),
        };
        for (index, part) in parts.iter().enumerate() {
            out.push_str(if index == 0 { "" } else { operator });
            part.print_operand(false, out);
        }
    }

    /// CMake gives AND and OR the same precedence, so neither goes without parentheses.
    fn print_operand(&self, enclose: bool, out: &mut String) {
        let enclose = enclose || matches!(self, Self::All(_) | Self::Any(_));
        out.push_str(if enclose { "(" } else { "" });
        self.print(out);
        out.push_str(if enclose { ")" } else { "" });
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Node {
    Blank,
    Comment(String),
    Command(Command),
    /// `if`, any number of `elseif`, and `else`.
    If {
        branches: Vec<(Arc<Test>, Vec<Node>)>,
        otherwise: Vec<Node>,
    },
}

impl From<Command> for Node {
    fn from(command: Command) -> Self {
        Self::Command(command)
    }
}

impl Node {
    pub fn comment(text: impl Into<String>) -> Self {
        Self::Comment(text.into())
    }

    pub fn when(test: impl Into<Arc<Test>>, body: Vec<Node>, otherwise: Vec<Node>) -> Self {
        Self::If { branches: vec![(test.into(), body)], otherwise }
    }

    /// Calls `visit` with every command, however deep.
    pub fn each_command(&self, visit: &mut impl FnMut(&Command)) {
        match self {
            Self::Blank | Self::Comment(_) => {}
            Self::Command(command) => visit(command),
            Self::If { branches, otherwise } => {
                let nodes = branches.iter().flat_map(|(_, body)| body).chain(otherwise);
                nodes.for_each(|node| node.each_command(visit));
            }
        }
    }

    fn print(&self, indent: usize, out: &mut String) {
        match self {
            Self::Blank => out.push('\n'),
            Self::Comment(text) => {
                for line in text.split(['\n', '\r']).map(str::trim_end) {
                    // The space also keeps `#[[` from opening a comment of many lines.
                    let space =
                        if line.is_empty() || line.starts_with([' ', '#']) { "" } else { " " };
                    print_line(indent, ["#", space, line], out);
                }
            }
            Self::Command(command) => command.print(indent, out),
            Self::If { branches, otherwise } => {
                for (index, (test, body)) in branches.iter().enumerate() {
                    print_indent(indent, out);
                    out.push_str(if index == 0 { "if(" } else { "elseif(" });
                    test.print(out);
                    out.push_str(")\n");
                    body.iter().for_each(|node| node.print(indent + 2, out));
                }
                if !otherwise.is_empty() {
                    print_line(indent, ["else()"], out);
                    otherwise.iter().for_each(|node| node.print(indent + 2, out));
                }
                print_line(indent, ["endif()"], out);
            }
        }
    }
}

pub fn print(nodes: &[Node], out: &mut String) {
    nodes.iter().for_each(|node| node.print(0, out));
}

pub fn set(variable: &str) -> Command {
    Command::new("set").arg(variable)
}
