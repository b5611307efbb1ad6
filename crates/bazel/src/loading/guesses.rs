//! Keeps a guess that a .bzl file makes while it is loaded from passing for a fact.
//!
//! A test of a stand-in must have an answer, so `FLAGS = ["-a"] if unknown else []` gives a plain
//! list. Starlark also answers such a test in a function once, when it optimises that function. A
//! file that has done either is evaluated again in a form that shows what each guess flows into.

use std::collections::HashSet;

use starlark::codemap::Span;
use starlark::environment::GlobalsBuilder;
use starlark::starlark_module;
use starlark::syntax::AstModule;
use starlark::values::{Heap, Value};
use starlark_syntax::syntax::ast::{AssignTargetP, AstExpr, AstStmt, Expr, Stmt};
use starlark_syntax::syntax::top_level_stmts::top_level_stmts;

use crate::dialect;
use crate::values::{StandIn, take_guess};

/// The line and column of a text to insert.
type Insertion = (usize, usize, String);

/// `text`, from which `ast` was parsed, with the value of each global passed through `__watched`,
/// and each use of one in a function through `__opaque`. Every line keeps its number.
pub(super) fn watched(text: &[u8], ast: &AstModule) -> Vec<u8> {
    let statements = top_level_stmts(ast.statement());
    let globals: HashSet<&str> = statements.iter().flat_map(|one| bound_names(one)).collect();
    let insertion = |at, piece: String| {
        let place = dialect::span(&ast.file_span(Span::new(at, at)));
        (place.line, place.columns.0, piece)
    };
    let mut insertions = Vec::new();
    for statement in &statements {
        if let Stmt::Def(function) = &statement.node {
            function.body.visit_expr(|outer| hide(outer, &globals, ast, &mut insertions));
        } else if let Stmt::Assign(assign) = &statement.node
            && let AssignTargetP::Identifier(name) = &assign.lhs.node
            && let Some(sign) = ast.file_span(statement.span).source_span().find('=')
        {
            let after_sign = statement.span.begin() + sign as u32 + 1;
            insertions.push(insertion(after_sign, format!(" __watched({:?}, (", name.ident)));
            insertions.push(insertion(statement.span.end(), "))".to_owned()));
        }
    }

    let text = String::from_utf8_lossy(text);
    let mut lines: Vec<String> =
        text.trim_start_matches('\u{feff}').split_inclusive('\n').map(str::to_owned).collect();
    insertions.sort();
    // Backwards, so that no insertion moves the place of the next.
    for (line, column, piece) in insertions.into_iter().rev() {
        if let Some(line) = lines.get_mut(line - 1) {
            let at = line.char_indices().nth(column).map_or(line.len(), |(byte, _)| byte);
            line.insert_str(at, &piece);
        }
    }
    lines.concat().into_bytes()
}

fn bound_names(statement: &AstStmt) -> Vec<&str> {
    let mut names = Vec::new();
    match &statement.node {
        Stmt::Load(load) => names.extend(load.args.iter().map(|symbol| &symbol.local)),
        Stmt::Def(function) => names.push(&function.name),
        Stmt::Assign(assign) => assign.lhs.visit_lvalue(|name| names.push(name)),
        _ => {}
    }
    names.into_iter().map(|name| name.ident.as_str()).collect()
}

/// Hides the values of the globals in `expression` from the optimiser.
fn hide(expression: &AstExpr, globals: &HashSet<&str>, ast: &AstModule, out: &mut Vec<Insertion>) {
    if let Expr::Identifier(name) = &expression.node
        && globals.contains(name.ident.as_str())
    {
        let place = dialect::span(&ast.file_span(expression.span));
        let (start, end) = place.columns;
        if place.text.chars().take(end).skip(start).eq(name.ident.chars()) {
            out.push((place.line, start, "__opaque(".to_owned()));
            out.push((place.line, end, ")".to_owned()));
        }
    }
    expression.visit_expr(|inner| hide(inner, globals, ast, out));
}

#[starlark_module]
pub(super) fn functions(builder: &mut GlobalsBuilder) {
    /// A stand-in, if computing `value` took a guess.
    fn __watched<'v>(name: &str, value: Value<'v>, heap: Heap<'v>) -> anyhow::Result<Value<'v>> {
        Ok(take_guess().map_or(value, |gap| heap.alloc(StandIn { name: name.to_owned(), gap })))
    }

    fn __opaque<'v>(value: Value<'v>) -> anyhow::Result<Value<'v>> {
        Ok(value)
    }
}
