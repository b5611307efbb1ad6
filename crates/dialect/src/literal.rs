//! Reads a BUILD file that has only loads, assignments and calls of literals, as most have.
//!
//! Such a file runs once and has no branch, so compiling it would cost more than running it. This
//! reads a strict subset of the language and reports no errors: any other file, and any file with
//! a mistake, is left to [`parse`](crate::parse()).

use std::ops::Range;

use unbazel_ir::FastSet;

use crate::comments::Comments;

/// The deepest nesting of brackets and sums. A deeper file falls back to the full parser.
const MAX_DEPTH: usize = 100;

pub struct LiteralFile<'a> {
    pub source: &'a str,
    /// No name is bound twice or after a use, so the loads can all run before the statements.
    pub loads: Vec<Load<'a>>,
    /// Each expression, with the variable that it is assigned to, if any.
    pub statements: Vec<(Option<&'a str>, Expression<'a>)>,
    pub comments: Comments,
}

pub struct Load<'a> {
    pub module: &'a str,
    /// Each local name, with the name that the module exports.
    pub symbols: Vec<(&'a str, &'a str)>,
}

pub enum Expression<'a> {
    String(&'a str),
    Int(i32),
    Name(&'a str),
    List(Vec<Self>),
    Dict(Vec<(Self, Self)>),
    Sum(Box<[Self; 2]>),
    Call(Box<Call<'a>>),
}

pub struct Call<'a> {
    pub function: &'a str,
    /// The positional arguments come first.
    pub arguments: Vec<(Option<&'a str>, Expression<'a>)>,
    pub range: Range<usize>,
}

impl<'a> LiteralFile<'a> {
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let is_plain = |byte: u8| byte.is_ascii() & !matches!(byte, 0 | b'\r' | b'\\');
        let is_plain = bytes.iter().fold(true, |so_far, byte| so_far & is_plain(*byte));
        let source = str::from_utf8(bytes).ok().filter(|_| is_plain)?;
        let mut parser = Parser { source, ..Parser::default() };
        let (mut loads, mut statements, mut ranges) = (Vec::new(), Vec::new(), Vec::new());
        while parser.skip_lines().is_some() {
            let start = parser.at;
            ensure(start == 0 || bytes[start - 1] == b'\n')?;
            if source[start..].starts_with("load(") {
                loads.push(parser.load()?);
            } else {
                statements.push(parser.statement()?);
            }
            ranges.push(start..parser.token_end);
            ensure(matches!(parser.peek(), None | Some(b'\n')))?;
        }
        let comments = Comments::new(source, &parser.comments, &ranges);
        Some(Self { source, loads, statements, comments })
    }
}

#[derive(Default)]
struct Parser<'a> {
    source: &'a str,
    at: usize,
    token_end: usize,
    brackets: usize,
    comments: Vec<Range<usize>>,
    /// The variables that have been bound or used.
    names: FastSet<&'a str>,
}

impl<'a> Parser<'a> {
    /// The first byte of the next token. Outside brackets, a line break counts as a token.
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.source.as_bytes().get(self.at)? {
                b' ' => self.at += 1,
                b'\n' if self.brackets > 0 => self.at += 1,
                b'#' => {
                    let start = self.at;
                    self.at += self.ahead(|byte| byte != b'\n').len();
                    self.comments.push(start..self.at);
                }
                byte => return Some(byte),
            }
        }
    }

    /// Skips empty lines. Returns `None` at the end of the file.
    fn skip_lines(&mut self) -> Option<()> {
        while self.peek()? == b'\n' {
            self.at += 1;
        }
        Some(())
    }

    fn ahead(&self, wanted: impl Fn(u8) -> bool) -> &'a str {
        let rest = &self.source[self.at..];
        &rest[..rest.bytes().position(|byte| !wanted(byte)).unwrap_or(rest.len())]
    }

    fn advance(&mut self, length: usize) {
        self.at += length;
        self.token_end = self.at;
    }

    fn take(&mut self, byte: u8) -> Option<()> {
        (self.peek()? == byte).then(|| self.advance(1))
    }

    fn word(&self) -> &'a str {
        self.ahead(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    }

    /// Takes `name =`, if that is next.
    fn keyword(&mut self) -> Option<&'a str> {
        self.peek()?;
        let word = self.word();
        let rest = self.source[self.at + word.len()..].trim_start_matches(' ');
        ensure(rest.starts_with('=') && is_name(word))?;
        self.advance(self.source.len() - rest.len() + 1 - self.at);
        Some(word)
    }

    fn string(&mut self) -> Option<&'a str> {
        let quote = self.peek().filter(|byte| matches!(byte, b'"' | b'\''))?;
        let rest = &self.source[self.at..];
        if rest.as_bytes().starts_with(&[quote; 3]) {
            let (text, _) = rest[3..].split_once(&rest[..3])?;
            self.advance(text.len() + 6);
            return Some(text);
        }
        self.at += 1;
        let text = self.ahead(|byte| byte != quote && byte != b'\n');
        self.at += text.len();
        ensure(self.source.as_bytes().get(self.at) == Some(&quote))?;
        self.advance(1);
        Some(text)
    }

    /// Parses a comma-separated sequence between a pair of brackets.
    fn items<T>(
        &mut self,
        [open, close]: [u8; 2],
        mut item: impl FnMut(&mut Self) -> Option<T>,
    ) -> Option<Vec<T>> {
        self.take(open)?;
        self.brackets += 1;
        let mut items = Vec::new();
        while self.peek()? != close {
            items.push(item(self)?);
            ensure(self.take(b',').is_some() || self.peek()? == close)?;
        }
        self.brackets -= 1;
        self.advance(1);
        Some(items)
    }

    fn load(&mut self) -> Option<Load<'a>> {
        self.advance("load".len());
        let items = self.items(*b"()", |parser| Some((parser.keyword(), parser.string()?)))?;
        let [(None, module), symbols @ ..] = items.as_slice() else { return None };
        let symbols = Vec::from_iter(symbols.iter().map(|(own, it)| (own.unwrap_or(it), *it)));
        ensure(!symbols.is_empty() && symbols.iter().all(|(own, _)| self.names.insert(own)))?;
        Some(Load { module, symbols })
    }

    fn statement(&mut self) -> Option<(Option<&'a str>, Expression<'a>)> {
        let (name, value) = (self.keyword(), self.sum(0)?);
        ensure(name.is_none_or(|name| self.names.insert(name)))?;
        Some((name, value))
    }

    fn sum(&mut self, mut depth: usize) -> Option<Expression<'a>> {
        let mut sum = self.operand(depth)?;
        while self.take(b'+').is_some() {
            depth += 1;
            sum = Expression::Sum(Box::new([sum, self.operand(depth)?]));
        }
        Some(sum)
    }

    fn operand(&mut self, depth: usize) -> Option<Expression<'a>> {
        ensure(depth < MAX_DEPTH)?;
        let inner = |parser: &mut Self| parser.sum(depth + 1);
        match self.peek()? {
            b'"' | b'\'' => return self.string().map(Expression::String),
            b'[' => return self.items(*b"[]", inner).map(Expression::List),
            b'{' => {
                let entry =
                    |it: &mut Self| Some((inner(it)?, it.take(b':').and_then(|()| inner(it))?));
                return self.items(*b"{}", entry).map(Expression::Dict);
            }
            _ => {}
        }
        let (start, word) = (self.at, self.word());
        self.advance(word.len());
        if !is_name(word) {
            ensure(word == "0" || !word.starts_with('0'))?;
            return word.parse().ok().map(Expression::Int);
        }
        self.names.insert(word);
        if self.peek() != Some(b'(') {
            return Some(Expression::Name(word));
        }
        let arguments = self.items(*b"()", |parser| Some((parser.keyword(), inner(parser)?)))?;
        ensure(arguments.is_sorted_by_key(|(keyword, _)| keyword.is_some()))?;
        Some(Expression::Call(Box::new(Call { function: word, arguments, range: start..self.at })))
    }
}

fn ensure(holds: bool) -> Option<()> {
    holds.then_some(())
}

#[rustfmt::skip]
fn is_name(word: &str) -> bool {
    let is_reserved = matches!(
        word,
        "and" | "as" | "assert" | "async" | "await" | "break" | "class" | "continue" | "def" | "del"
            | "elif" | "else" | "except" | "finally" | "for" | "from" | "global" | "if" | "import"
            | "in" | "is" | "lambda" | "load" | "nonlocal" | "not" | "or" | "pass" | "raise"
            | "return" | "try" | "while" | "with" | "yield"
    );
    !is_reserved && word.bytes().next().is_some_and(|byte| !byte.is_ascii_digit())
}
