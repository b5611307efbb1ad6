//! One pass over the tokens of a file, to find what the `starlark` crate would read differently.
//!
//! The scanner tracks only brackets and where operands begin. It passes invalid Starlark through,
//! for the parser to report.

use std::ops::Range;

use crate::methods;
use crate::splice::Edit;

/// The parser and the compiler recurse over brackets and chains, and an overflow would abort.
const MAX_BRACKETS: usize = 200;
const MAX_DEPTH: usize = 2500;
const TAB_STOP: usize = 8;

#[derive(Default)]
pub(super) struct Scan {
    pub edits: Vec<Edit>,
    pub comments: Vec<Range<usize>>,
    /// The statements that are not indented.
    pub statements: Vec<Range<usize>>,
    /// Whether an operator that `operators` replaces occurs.
    pub has_operators: bool,
}

pub(super) struct Refusal {
    pub range: Range<usize>,
    pub message: String,
}

pub(super) fn scan(source: &str) -> Result<Scan, Refusal> {
    let mut scanner = Scanner { source, ..Scanner::default() };
    scanner.indentation();
    while let Some(byte) = scanner.peek(0) {
        scanner.step(byte)?;
    }
    if !scanner.outer.is_empty() {
        let open = scanner.level.open;
        let message = format!("this '{}' is never closed", &source[open..=open]);
        return Err(refuse(open..open + 1, message));
    }
    scanner.end_line();
    Ok(scanner.found)
}

fn refuse(range: Range<usize>, message: impl Into<String>) -> Refusal {
    Refusal { range, message: message.into() }
}

/// The byte offsets of the two tokens of `.name`.
struct Attribute {
    dot: usize,
    name: Range<usize>,
}

/// The inside of a pair of brackets, or a statement outside any.
#[derive(Default)]
struct Level {
    open: usize,
    /// Whether the brackets follow an operand, and so are a call or a subscript.
    is_suffix: bool,
    method: Option<Attribute>,
    /// Where the latest operand began, with all its suffixes.
    operand: usize,
    commas: usize,
    /// The number of lambdas whose parameter list has not ended yet.
    lambdas: usize,
    has_colon: bool,
    has_keyword: bool,
    /// Upper bounds on the depth of the syntax tree outside the current item, and within it.
    base: usize,
    chain: usize,
}

#[derive(Default)]
enum Previous {
    #[default]
    Other,
    Operand,
    Dot(usize),
    Attribute(Attribute),
}

/// Where the scanner is in the first line of a `def`.
#[derive(Clone, Copy, Default)]
enum Signature {
    #[default]
    Outside,
    Parameter,
    DefaultValue,
    /// Inside a type annotation. The counts are of the open brackets and edits at its start.
    Annotation {
        start: usize,
        brackets: usize,
        edits: usize,
    },
}

#[derive(Default)]
struct Scanner<'a> {
    source: &'a str,
    at: usize,
    found: Scan,
    level: Level,
    outer: Vec<Level>,
    previous: Previous,
    token_end: usize,
    /// Where the logical line began, and the simple statement within it.
    line: Option<usize>,
    statement: Option<usize>,
    indent: usize,
    /// Each `elif` nests the tree one deeper.
    elifs: usize,
    /// The brackets to add at the end of the statement, whose right side was rewritten as a call.
    unclosed: Option<&'static str>,
    signature: Signature,
}

impl Scanner<'_> {
    fn peek(&self, ahead: usize) -> Option<u8> {
        self.source.as_bytes().get(self.at + ahead).copied()
    }

    fn skip_while(&mut self, wanted: impl Fn(u8) -> bool) {
        let rest = &self.source.as_bytes()[self.at..];
        self.at += rest.iter().position(|&byte| !wanted(byte)).unwrap_or(rest.len());
    }

    fn edit(&mut self, range: Range<usize>, text: impl Into<String>) {
        self.found.edits.push(Edit { range, text: text.into() });
    }

    fn step(&mut self, byte: u8) -> Result<(), Refusal> {
        let start = self.at;
        self.at += 1;
        match byte {
            b' ' | b'\r' => {}
            b'\t' => self.edit(start..self.at, " "),
            b'\n' if self.outer.is_empty() => {
                self.end_line();
                self.indentation();
            }
            b'\n' => {}
            b'\\' => {
                self.skip_while(|byte| byte == b'\r');
                self.at += usize::from(self.peek(0) == Some(b'\n'));
            }
            b'#' => {
                self.skip_while(|byte| byte != b'\n');
                self.found.comments.push(start..self.at);
            }
            b';' if self.outer.is_empty() => self.end_statement(),
            _ => {
                self.line.get_or_insert(start);
                self.statement.get_or_insert(start);
                self.follow_signature(byte, start);
                self.previous = self.token(byte, start)?;
                self.token_end = self.at;
                if self.level.base + self.level.chain + self.indent + self.elifs > MAX_DEPTH {
                    let message = format!("more than {MAX_DEPTH} operations are chained or nested");
                    return Err(refuse(start..self.at, message));
                }
            }
        }
        Ok(())
    }

    fn indentation(&mut self) {
        let start = self.at;
        self.skip_while(|byte| matches!(byte, b' ' | b'\t'));
        self.indent = self.source[start..self.at].bytes().fold(0, |width, byte| match byte {
            b'\t' => (width + 1usize).next_multiple_of(TAB_STOP),
            _ => width + 1,
        });
        if self.source[start..self.at].contains('\t') {
            self.edit(start..self.at, " ".repeat(self.indent));
        }
    }

    fn end_statement(&mut self) {
        if let Some(brackets) = self.unclosed.take() {
            self.edit(self.token_end..self.token_end, brackets);
        }
        self.statement = None;
        self.signature = Signature::Outside;
        self.level = Level::default();
        self.previous = Previous::Other;
    }

    fn end_line(&mut self) {
        self.end_statement();
        if let Some(start) = self.line.take().filter(|_| self.indent == 0) {
            self.found.statements.push(start..self.token_end);
            self.elifs = 0;
        }
    }

    fn token(&mut self, byte: u8, start: usize) -> Result<Previous, Refusal> {
        let previous = std::mem::take(&mut self.previous);
        match byte {
            b'"' | b'\'' => self.string(start, start),
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => self.word(start, previous),
            b'0'..=b'9' => {
                self.skip_while(|byte| byte.is_ascii_alphanumeric() || byte == b'.');
                Ok(self.operand(start))
            }
            b'(' | b'[' | b'{' => self.open(start, previous),
            b')' | b']' | b'}' => Ok(self.close(byte, start)),
            b'.' => {
                self.level.chain += 1;
                Ok(match previous {
                    Previous::Operand | Previous::Attribute(_) => Previous::Dot(start),
                    _ => Previous::Other,
                })
            }
            0x80.. => {
                let message = "a character outside ASCII may stand only in a string or a comment";
                Err(refuse(start..start + 2, message))
            }
            _ => {
                self.punctuation(byte, start);
                Ok(Previous::Other)
            }
        }
    }

    /// Erases the types in a `def`. Bazel 9 ignores them, and the crate would resolve their names.
    fn follow_signature(&mut self, byte: u8, at: usize) {
        let depth = self.outer.len();
        if let Signature::Annotation { start, brackets, edits } = self.signature {
            if depth != brackets || !b",=):".contains(&byte) {
                return;
            }
            self.found.edits.truncate(edits);
            let mut from = start;
            for (offset, _) in self.source[start..at].match_indices('\n') {
                self.edit(from..start + offset, "\\");
                from = start + offset + 1;
            }
            self.edit(from..at, "");
            self.signature = Signature::Parameter;
        }
        self.signature = match (self.signature, depth, byte) {
            (Signature::Outside, ..) | (_, 0, b':') => Signature::Outside,
            (Signature::Parameter, 1, b':') | (_, 0, b'-') => {
                Signature::Annotation { start: at, brackets: depth, edits: self.found.edits.len() }
            }
            (_, 1, b'=') => Signature::DefaultValue,
            (_, 1, b',') if self.level.lambdas == 0 => Signature::Parameter,
            (same, ..) => same,
        };
    }

    fn operand(&mut self, start: usize) -> Previous {
        self.level.operand = start;
        Previous::Operand
    }

    fn word(&mut self, start: usize, previous: Previous) -> Result<Previous, Refusal> {
        self.skip_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        match &self.source[start..self.at] {
            "r" if matches!(self.peek(0), Some(b'"' | b'\'')) => {
                self.at += 1;
                return self.string(start, start + 1);
            }
            "def" => self.signature = Signature::Parameter,
            "elif" => self.elifs += 1,
            // A comma does not end a lambda or a comprehension, so these count towards `base`.
            word @ ("lambda" | "for") => {
                self.level.base += 1;
                self.level.lambdas += usize::from(word == "lambda");
            }
            word @ ("and" | "or" | "not" | "in" | "if" | "else" | "return") => {
                self.level.chain += 1;
                self.found.has_operators |= word == "in";
            }
            word => {
                // These are ordinary names in Bazel, but the crate reserves them.
                if matches!(word, "async" | "await") {
                    self.edit(self.at..self.at, "__");
                }
                let Previous::Dot(dot) = previous else { return Ok(self.operand(start)) };
                return Ok(Previous::Attribute(Attribute { dot, name: start..self.at }));
            }
        }
        Ok(Previous::Other)
    }

    /// Reads a literal from just after its first quote, which is at `open`.
    fn string(&mut self, start: usize, open: usize) -> Result<Previous, Refusal> {
        let bytes = self.source.as_bytes();
        let quote = bytes[open];
        let width = if bytes[open..].starts_with(&[quote; 3]) { 3 } else { 1 };
        let closing = &bytes[open..open + width];
        self.at = open + width;
        let mut escapes_quote = false;
        loop {
            self.skip_while(|byte| byte != quote && byte != b'\\' && byte != b'\n');
            match self.peek(0) {
                Some(b'\\') if self.peek(1).is_some() => {
                    escapes_quote |= matches!(self.peek(1), Some(b'"' | b'\''));
                    self.at += if bytes[self.at + 1..].starts_with(b"\r\n") { 3 } else { 2 };
                }
                Some(_) if bytes[self.at..].starts_with(closing) => break,
                Some(_) if width == 3 => self.at += 1,
                _ => return Err(refuse(start..open + width, "this string is never closed")),
            }
        }
        if start < open && escapes_quote {
            self.escape_raw_string(start, open + width..self.at);
        }
        self.at += width;
        Ok(self.operand(start))
    }

    /// In a raw string the crate drops the backslash before a quote, and Bazel keeps it.
    fn escape_raw_string(&mut self, prefix: usize, body: Range<usize>) {
        self.edit(prefix..prefix + 1, "");
        for (offset, _) in self.source[body.clone()].match_indices('\\') {
            let at = body.start + offset;
            let run =
                self.source[body.start..=at].bytes().rev().take_while(|&b| b == b'\\').count();
            let text = match self.source.as_bytes()[at + 1] {
                b'"' | b'\'' if run % 2 == 1 => r"\\\",
                b'\r' | b'\n' if run % 2 == 1 => r"\\\n\",
                _ => r"\\",
            };
            self.edit(at..at + 1, text);
        }
    }

    fn open(&mut self, start: usize, previous: Previous) -> Result<Previous, Refusal> {
        if self.outer.len() == MAX_BRACKETS {
            let message = format!("brackets are nested more than {MAX_BRACKETS} deep");
            return Err(refuse(start..self.at, message));
        }
        let (is_suffix, method) = match previous {
            Previous::Attribute(attribute) => (true, Some(attribute)),
            Previous::Operand => (true, None),
            _ => (false, None),
        };
        if !is_suffix {
            self.level.operand = start;
        }
        self.level.chain += 1;
        let base = self.level.base + self.level.chain;
        let inner = Level { open: start, is_suffix, method, base, ..Level::default() };
        self.outer.push(std::mem::replace(&mut self.level, inner));
        Ok(Previous::Other)
    }

    fn close(&mut self, byte: u8, start: usize) -> Previous {
        let Some(outer) = self.outer.pop() else { return Previous::Other };
        let inner = std::mem::replace(&mut self.level, outer);
        match (self.source.as_bytes()[inner.open], byte, inner.method) {
            // `d[1, 2]` becomes `d[(1, 2)]`.
            (b'[', b']', _) if inner.is_suffix && inner.commas > 0 && !inner.has_colon => {
                self.edit(inner.open..inner.open + 1, "[(");
                self.edit(start..self.at, ")]");
            }
            // `x.pop(-1)` becomes `__method(x,"pop")(-1)`.
            (b'(', b')', Some(Attribute { dot, name })) => {
                let word = &self.source[name.clone()];
                if methods::may_differ(word, inner.commas, inner.has_keyword) {
                    self.edit(self.level.operand..self.level.operand, "__method(");
                    self.edit(dot..dot + 1, ",");
                    self.edit(name, format!("\"{word}\")"));
                }
            }
            _ => {}
        }
        Previous::Operand
    }

    fn punctuation(&mut self, byte: u8, start: usize) {
        let has_equals = self.peek(0) == Some(b'=');
        self.at += usize::from(has_equals);
        match byte {
            b',' => {
                self.level.commas += 1;
                self.level.chain = 0;
            }
            b':' => {
                self.level.has_colon = true;
                self.level.lambdas = self.level.lambdas.saturating_sub(1);
                if self.outer.is_empty() {
                    self.statement = None;
                }
            }
            b'=' if !has_equals => self.level.has_keyword = true,
            b'|' | b'&' | b'^' | b'-' | b'%' if has_equals => self.augment(start),
            b'+' if has_equals && self.outer.is_empty() && self.unclosed.is_none() => {
                self.edit(start..self.at, "+=__addend((");
                self.unclosed = Some("))");
            }
            _ => {
                self.level.chain += 1;
                self.found.has_operators |= matches!(byte, b'|' | b'&' | b'%' | b'*' | b'=' | b'!');
            }
        }
    }

    /// `d |= x` becomes `d = __augment("|",d, x)`.
    fn augment(&mut self, start: usize) {
        let target = self.source[self.statement.unwrap_or(start)..start].trim_end();
        // The target is evaluated twice, so one with a call is left to the crate.
        let can_repeat = !target.is_empty() && !target.contains(['(', '\n', '\t', ',']);
        if can_repeat && self.outer.is_empty() && self.unclosed.is_none() {
            let operator = &self.source[start..=start];
            self.edit(start..self.at, format!("= __augment(\"{operator}\",{target},"));
            self.unclosed = Some(")");
        }
    }
}
