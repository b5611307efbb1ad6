//! The CMake language as a tree.

mod arg;
mod command;

use std::sync::Arc;

pub use arg::Arg;
pub use command::{Command, Section};

pub const WIDTH: usize = 120;

fn print_indent(indent: usize, out: &mut String) {
    (0..indent).for_each(|_| out.push(' '));
}

fn print_line<const N: usize>(indent: usize, pieces: [&str; N], out: &mut String) {
    print_indent(indent, out);
    out.extend(pieces);
    out.push('\n');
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
    Matches {
        variable: String,
        pattern: String,
    },
    Target(String),
    Defined(String),
    Not(Box<Test>),
    All(Vec<Test>),
    Any(Vec<Test>),
}

impl Test {
    pub fn negated(self) -> Self {
        match self {
            Self::Not(inner) => *inner,
            test => Self::Not(Box::new(test)),
        }
    }

    /// The test that all `parts` hold. Three or more negations are said once, as in `NOT (A OR B OR C)`.
    pub fn all(mut parts: Vec<Self>) -> Self {
        let is_negation = |part: &Self| matches!(part, Self::Not(_));
        if parts.iter().filter(|part| is_negation(part)).count() > 2 {
            let negated =
                parts.extract_if(.., |part| is_negation(part)).flat_map(|part| {
                    match part.negated() {
                        Self::Any(inner) => inner,
                        inner => vec![inner],
                    }
                });
            let none = Self::Any(negated.collect()).negated();
            parts.push(none);
        }
        if parts.len() == 1 { parts.remove(0) } else { Self::All(parts) }
    }

    /// How many single tests it has.
    pub fn terms(&self) -> usize {
        match self {
            Self::Not(inner) => inner.terms(),
            Self::All(parts) | Self::Any(parts) => parts.iter().map(Self::terms).sum(),
            _ => 1,
        }
    }

    /// Calls `visit` with each variable that it tests for truth.
    pub fn each_variable(&self, visit: &mut impl FnMut(&str)) {
        match self {
            Self::True(variable) => visit(variable),
            Self::Not(inner) => inner.each_variable(visit),
            Self::All(parts) | Self::Any(parts) => {
                parts.iter().for_each(|it| it.each_variable(visit))
            }
            _ => {}
        }
    }

    pub fn print(&self, out: &mut String) {
        let (parts, operator) = match self {
            Self::True(variable) => return out.push_str(variable),
            Self::Equals { variable, text } => {
                out.extend([variable, " STREQUAL "]);
                return Arg::from(text).quoted().print(out);
            }
            Self::Matches { variable, pattern } => {
                out.extend([variable, " MATCHES "]);
                return Arg::from(pattern).quoted().print(out);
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
    /// Lines that are printed as they are.
    Text(String),
    Command(Command),
    /// `start` is the `foreach` command.
    Foreach {
        start: Command,
        body: Vec<Node>,
    },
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

    /// Calls `visit` with this node and with each one inside it.
    pub fn each(&self, visit: &mut impl FnMut(&Node)) {
        visit(self);
        match self {
            Self::Foreach { body, .. } => body.iter().for_each(|node| node.each(visit)),
            Self::If { branches, otherwise } => {
                let nodes = branches.iter().flat_map(|(_, body)| body).chain(otherwise);
                nodes.for_each(|node| node.each(visit));
            }
            _ => {}
        }
    }

    /// Lets `change` change each command outside a loop.
    pub fn each_command_mut(&mut self, change: &mut impl FnMut(&mut Command)) {
        match self {
            Self::Command(command) => change(command),
            Self::If { branches, otherwise } => {
                let nodes = branches.iter_mut().flat_map(|(_, body)| body).chain(otherwise);
                nodes.for_each(|node| node.each_command_mut(change));
            }
            _ => {}
        }
    }

    pub fn print(&self, indent: usize, out: &mut String) {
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
            Self::Text(text) => text.lines().for_each(|line| print_line(indent, [line], out)),
            Self::Command(command) => command.print(indent, out),
            Self::Foreach { start, body } => {
                start.print(indent, out);
                body.iter().for_each(|node| node.print(indent + 2, out));
                print_line(indent, ["endforeach()"], out);
            }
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

/// The command that adds items to a property of a target.
pub fn append_property(target: &str, property: &str) -> Command {
    Command::new("set_property").args_from(["TARGET", target, "APPEND", "PROPERTY", property])
}

/// The words of a `COMMAND` that copies a file.
pub fn copy_file(from: Arg, to: Arg) -> [Arg; 5] {
    [Arg::variable("CMAKE_COMMAND"), "-E".into(), "copy".into(), from, to]
}
