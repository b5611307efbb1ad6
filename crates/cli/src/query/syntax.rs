//! The syntax of Bazel's query language.

use std::ops::Range;

use unbazel_ir::{Code, Diagnostic, Span};

/// The deepest nesting of a query. The limit keeps the parser from overflowing the stack.
const MAX_DEPTH: usize = 100;

/// An expression. All operators have one precedence, so a `Chain` applies them from the left.
#[derive(Debug)]
pub enum Expr {
    Pattern(String),
    Variable(String),
    Let { name: String, value: Box<Expr>, body: Box<Expr> },
    Chain(Box<Expr>, Vec<(Operator, Expr)>),
    Set(Vec<String>),
    Deps { of: Box<Expr>, depth: usize },
    Rdeps { universe: Box<Expr>, of: Box<Expr>, depth: usize },
    Kind { pattern: String, of: Box<Expr> },
    Filter { pattern: String, of: Box<Expr> },
    Attr { name: String, pattern: String, of: Box<Expr> },
    Labels { name: String, of: Box<Expr> },
    SomePath { from: Box<Expr>, to: Box<Expr> },
    AllPaths { from: Box<Expr>, to: Box<Expr> },
    Some { of: Box<Expr>, count: usize },
    Tests(Box<Expr>),
    Siblings(Box<Expr>),
    SamePackageRdeps(Box<Expr>),
}

#[derive(Clone, Copy, Debug)]
pub enum Operator {
    Union,
    Intersect,
    Except,
}

const FUNCTIONS: &str = "allpaths, attr, deps, filter, kind, labels, rdeps, same_pkg_direct_rdeps, \
                         set, siblings, some, somepath and tests";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Token<'a> {
    Word(&'a str),
    /// A word in quotes, which is never a keyword or the name of a function.
    Quoted(&'a str),
    Sign(char),
    End,
}

pub fn parse(text: &str) -> Result<Expr, Diagnostic> {
    let mut parser = Parser { text, token: Token::End, range: 0..0, depth: 0 };
    parser.advance()?;
    let expr = parser.expr()?;
    parser.expect(Token::End, "an operator or the end")?;
    Ok(*expr)
}

struct Parser<'a> {
    text: &'a str,
    token: Token<'a>,
    range: Range<usize>,
    depth: usize,
}

impl<'a> Parser<'a> {
    /// Moves to the next token, and returns the previous one.
    fn advance(&mut self) -> Result<Token<'a>, Diagnostic> {
        let rest = self.text[self.range.end..].trim_start();
        let start = self.text.len() - rest.len();
        let (token, length) = match rest.chars().next() {
            None => (Token::End, 0),
            Some(sign @ ('(' | ')' | ',' | '+' | '-' | '^' | '=')) => (Token::Sign(sign), 1),
            Some(quote @ ('"' | '\'')) => match rest[1..].split_once(quote) {
                Some((word, _)) => (Token::Quoted(word), word.len() + 2),
                None => return Err(self.error(start..start + 1, "this quote is never closed")),
            },
            Some(first) => {
                // Canonical repository names have a plus sign.
                let is_part = |c: char| {
                    c.is_alphanumeric()
                        || "*/@.-_:$~[]".contains(c)
                        || c == '+' && rest.starts_with("@@")
                };
                let length = rest.find(|c| !is_part(c)).unwrap_or(rest.len());
                if length == 0 {
                    let range = start..start + first.len_utf8();
                    return Err(self.error(range, &format!("a word with '{first}' needs quotes")));
                }
                (Token::Word(&rest[..length]), length)
            }
        };
        self.range = start..start + length;
        Ok(std::mem::replace(&mut self.token, token))
    }

    fn error(&self, range: Range<usize>, message: &str) -> Diagnostic {
        let column = |offset| self.text[..offset].chars().count();
        let columns = (column(range.start), column(range.end));
        let span =
            Span { file: "<query>".into(), line: 1, columns, text: self.text.replace('\n', " ") };
        Diagnostic::error(Code::InvalidQuery, message).at(span)
    }

    fn expected(&self, what: &str) -> Diagnostic {
        self.error(self.range.clone(), &format!("expected {what}"))
    }

    fn expect(&mut self, token: Token, what: &str) -> Result<(), Diagnostic> {
        if self.token == token { self.advance().map(drop) } else { Err(self.expected(what)) }
    }

    fn word(&mut self) -> Result<String, Diagnostic> {
        match self.token {
            Token::Word(word) | Token::Quoted(word) => self.advance().map(|_| word.to_owned()),
            _ => Err(self.expected("a word")),
        }
    }

    fn expr(&mut self) -> Result<Box<Expr>, Diagnostic> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(self.error(self.range.clone(), "the query is nested too deeply"));
        }
        let first = self.primary()?;
        let mut rest = Vec::new();
        loop {
            let operator = match self.token {
                Token::Sign('+') | Token::Word("union") => Operator::Union,
                Token::Sign('^') | Token::Word("intersect") => Operator::Intersect,
                Token::Sign('-') | Token::Word("except") => Operator::Except,
                _ => break,
            };
            self.advance()?;
            rest.push((operator, self.primary()?));
        }
        self.depth -= 1;
        Ok(Box::new(if rest.is_empty() { first } else { Expr::Chain(Box::new(first), rest) }))
    }

    fn primary(&mut self) -> Result<Expr, Diagnostic> {
        let range = self.range.clone();
        match self.advance()? {
            Token::Sign('(') => {
                let inner = self.expr()?;
                self.expect(Token::Sign(')'), "')'")?;
                Ok(*inner)
            }
            Token::Word("let") => {
                let name = self.word()?;
                self.expect(Token::Sign('='), "'='")?;
                let value = self.expr()?;
                self.expect(Token::Word("in"), "'in'")?;
                Ok(Expr::Let { name, value, body: self.expr()? })
            }
            Token::Word(name) if self.token == Token::Sign('(') => {
                self.advance()?;
                let call = self.call(name, range)?;
                self.expect(Token::Sign(')'), "')'")?;
                Ok(call)
            }
            Token::Word(word) | Token::Quoted(word) => Ok(match word.strip_prefix('$') {
                Some(name) => Expr::Variable(name.to_owned()),
                None => Expr::Pattern(word.to_owned()),
            }),
            Token::Sign(_) | Token::End => {
                Err(self.error(range, "expected a target pattern or a function"))
            }
        }
    }

    fn call(&mut self, name: &str, range: Range<usize>) -> Result<Expr, Diagnostic> {
        Ok(match name {
            "deps" => Expr::Deps { of: self.expr()?, depth: self.number(usize::MAX)? },
            "rdeps" => Expr::Rdeps {
                universe: self.expr()?,
                of: self.then(Self::expr)?,
                depth: self.number(usize::MAX)?,
            },
            "kind" => Expr::Kind { pattern: self.word()?, of: self.then(Self::expr)? },
            "filter" => Expr::Filter { pattern: self.word()?, of: self.then(Self::expr)? },
            "attr" => Expr::Attr {
                name: self.word()?,
                pattern: self.then(Self::word)?,
                of: self.then(Self::expr)?,
            },
            "labels" => Expr::Labels { name: self.word()?, of: self.then(Self::expr)? },
            "somepath" => Expr::SomePath { from: self.expr()?, to: self.then(Self::expr)? },
            "allpaths" => Expr::AllPaths { from: self.expr()?, to: self.then(Self::expr)? },
            "some" => Expr::Some { of: self.expr()?, count: self.number(1)? },
            "tests" => Expr::Tests(self.expr()?),
            "siblings" => Expr::Siblings(self.expr()?),
            "same_pkg_direct_rdeps" => Expr::SamePackageRdeps(self.expr()?),
            "set" => {
                let mut words = Vec::new();
                while matches!(self.token, Token::Word(_) | Token::Quoted(_)) {
                    words.push(self.word()?);
                }
                Expr::Set(words)
            }
            _ => {
                let error = self.error(range, &format!("unbazel has no query function '{name}'"));
                return Err(error.with_help(format!("it has {FUNCTIONS}")));
            }
        })
    }

    /// An argument other than the first.
    fn then<T>(&mut self, read: fn(&mut Self) -> Result<T, Diagnostic>) -> Result<T, Diagnostic> {
        self.expect(Token::Sign(','), "',' and another argument")?;
        read(self)
    }

    /// An optional last argument.
    fn number(&mut self, default: usize) -> Result<usize, Diagnostic> {
        if self.token != Token::Sign(',') {
            return Ok(default);
        }
        self.advance()?;
        let error = self.expected("a number");
        self.word().ok().and_then(|word| word.parse().ok()).ok_or(error)
    }
}
