//! From the bytes of a file to a syntax tree that means what Bazel would take it to mean.

use std::collections::HashMap;

use starlark::syntax::{AstModule, Dialect, DialectTypes};
use starlark_syntax::syntax::ast::{AstAssignIdent, AstExpr, AstStmt, Expr, Stmt};
use unbazel_ir::{Code, Diagnostic, Span};

use crate::comments::Comments;
use crate::errors::diagnose;
use crate::text::from_bytes;
use crate::{operators, scan, splice};

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Build,
    Bzl,
    Module,
    Repo,
    Workspace,
}

impl FileKind {
    fn name(self) -> &'static str {
        match self {
            Self::Build => "a BUILD file",
            Self::Bzl => "a .bzl file",
            Self::Module => "MODULE.bazel",
            Self::Repo => "REPO.bazel",
            Self::Workspace => "a WORKSPACE file",
        }
    }
}

pub struct Parsed {
    pub ast: AstModule,
    /// Empty, unless this is a BUILD file.
    pub comments: Comments,
}

/// Parses a file. `name` becomes the file name of every span.
pub fn parse(name: &str, bytes: &[u8], kind: FileKind) -> Result<Parsed, Diagnostic> {
    parse_replacing(name, bytes, kind, &[], &str::to_owned)
}

/// Like [`parse`], but first applies `replace` to the word at each of `words`. Spans still show
/// the original text.
pub fn parse_replacing(
    name: &str,
    bytes: &[u8],
    kind: FileKind,
    words: &[Span],
    replace: &dyn Fn(&str) -> String,
) -> Result<Parsed, Diagnostic> {
    let refuse_file = |message: &str, help: &str| {
        let span = Span { file: name.to_owned(), line: 1, ..Span::default() };
        Err(Diagnostic::error(Code::SyntaxError, message).at(span).with_help(help.to_owned()))
    };
    if bytes.contains(&0) {
        let help = "if it is UTF-16 text, save it as UTF-8";
        return refuse_file("this file is binary: it holds a NUL byte", help);
    }
    // Bazel would silently read such a file as one line, which is often a comment.
    if !bytes.contains(&b'\n') && bytes.trim_ascii_end().contains(&b'\r') {
        let help = "save it with LF or CRLF line ends";
        return refuse_file("this file ends its lines with CR", help);
    }
    let source = from_bytes(bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes));
    let mut found = scan::scan(&source).map_err(|refusal| {
        Diagnostic::error(Code::SyntaxError, format!("syntax error: {}", refusal.message))
            .at(splice::span_in(name, &source, refusal.range))
    })?;
    for range in splice::ranges(&source, words) {
        found.edits.push(splice::Edit { text: replace(&source[range.clone()]), range });
    }
    let comments = match kind {
        FileKind::Build => Comments::new(&source, &found.comments, &found.statements),
        _ => Comments::default(),
    };
    // The parser accepts any top-level statement, so that `Checker` can explain a refusal.
    let dialect = Dialect {
        enable_keyword_only_arguments: true,
        enable_load_reexport: false,
        enable_top_level_stmt: true,
        enable_types: match kind {
            FileKind::Bzl => DialectTypes::ParseOnly,
            _ => DialectTypes::Disable,
        },
        ..Dialect::Standard
    };
    let mut ast = AstModule::parse(name, splice::apply(&source, found.edits), &dialect)
        .map_err(|error| Diagnostic { code: Code::SyntaxError, ..diagnose(&error) })?;
    Checker { ast: &ast, kind, bound: HashMap::new() }.check(ast.statement())?;
    if found.has_operators {
        ast.replace_binary_operators(&operators::REPLACEMENTS);
    }
    Ok(Parsed { ast, comments })
}

/// Refuses the top-level statements that Bazel refuses.
struct Checker<'a> {
    ast: &'a AstModule,
    kind: FileKind,
    bound: HashMap<&'a str, &'a AstAssignIdent>,
}

impl<'a> Checker<'a> {
    fn check(&mut self, statement: &'a AstStmt) -> Result<(), Diagnostic> {
        let is_bzl = self.kind == FileKind::Bzl;
        let refuse = |what, help| Err(self.refuse(statement.span, what, help));
        let mut names = Vec::new();
        match &statement.node {
            Stmt::Statements(all) => return all.iter().try_for_each(|one| self.check(one)),
            Stmt::If(..) | Stmt::IfElse(..) => {
                let help = "write 'a if condition else b', or move it into a function";
                return refuse("an 'if' statement", help);
            }
            Stmt::For(_) => {
                let help = "write '[f(x) for x in items]', or move it into a function";
                return refuse("a 'for' statement", help);
            }
            Stmt::Def(_) if !is_bzl => return refuse("'def'", "move the function to a .bzl file"),
            Stmt::Load(_) if self.kind == FileKind::Module => {
                return refuse("'load'", "reach a .bzl file with use_extension or use_repo_rule");
            }
            Stmt::Load(_) if self.kind == FileKind::Repo => {
                return refuse("'load'", "write the values in the file itself");
            }
            Stmt::Def(def) => names.push(&def.name),
            Stmt::Assign(assign) => assign.lhs.visit_lvalue(|name| names.push(name)),
            _ => {}
        }
        if is_bzl {
            return names.into_iter().try_for_each(|name| self.bind(name));
        }
        statement.visit_expr_result(|expression| self.check_expression(expression))
    }

    fn check_expression(&self, expression: &AstExpr) -> Result<(), Diagnostic> {
        if let Expr::Lambda(_) = expression.node {
            let help = "move the function to a .bzl file";
            return Err(self.refuse(expression.span, "'lambda'", help));
        }
        expression.visit_expr_err(|inner| self.check_expression(inner))
    }

    fn bind(&mut self, name: &'a AstAssignIdent) -> Result<(), Diagnostic> {
        let Some(first) = self.bound.insert(&name.ident, name) else { return Ok(()) };
        let message = format!("'{}' is defined twice at the top level of a .bzl file", name.ident);
        let error = Diagnostic::error(Code::SyntaxError, message).at(self.locate(name.span));
        Err(error.with_frame(self.locate(first.span), "first defined here"))
    }

    fn refuse(&self, span: starlark::codemap::Span, what: &str, help: &str) -> Diagnostic {
        let position = if self.kind == FileKind::Bzl { "at the top level of" } else { "in" };
        let message = format!("{what} is not allowed {position} {}", self.kind.name());
        let error = Diagnostic::error(Code::SyntaxError, message);
        error.at(self.locate(span)).with_help(help.to_owned())
    }

    fn locate(&self, span: starlark::codemap::Span) -> Span {
        splice::span(&self.ast.file_span(span))
    }
}
