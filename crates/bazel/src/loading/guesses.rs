//! Keeps a guess at the top level of a .bzl file from passing for a fact.
//!
//! A test of a stand-in must have an answer, so `FLAGS = ["-a"] if unknown else []` gives a plain
//! list. A file that has done this is evaluated again, with each assignment watched, and a global
//! whose value took a guess becomes a stand-in itself.

use starlark::codemap::Span;
use starlark::environment::GlobalsBuilder;
use starlark::starlark_module;
use starlark::syntax::AstModule;
use starlark::values::{Heap, Value};
use starlark_syntax::syntax::ast::{AssignTargetP, Stmt};
use starlark_syntax::syntax::top_level_stmts::top_level_stmts;

use crate::dialect;
use crate::values::{StandIn, take_guess};

/// `text`, from which `ast` was parsed, with the value of each global passed through `__watched`.
/// Every line keeps its number.
pub(super) fn watched(text: &[u8], ast: &AstModule) -> Vec<u8> {
    let text = String::from_utf8_lossy(text);
    let mut lines: Vec<String> =
        text.trim_start_matches('\u{feff}').split_inclusive('\n').map(str::to_owned).collect();
    let mut insert = |at, piece: &str| {
        let place = dialect::span(&ast.file_span(Span::new(at, at)));
        if let Some(line) = lines.get_mut(place.line - 1) {
            let column = line.char_indices().nth(place.columns.0);
            line.insert_str(column.map_or(line.len(), |(byte, _)| byte), piece);
        }
    };
    // Backwards, so that no insertion moves the place of the next.
    for statement in top_level_stmts(ast.statement()).into_iter().rev() {
        if let Stmt::Assign(assign) = &statement.node
            && let AssignTargetP::Identifier(name) = &assign.lhs.node
            && let Some(sign) = ast.file_span(statement.span).source_span().find('=')
        {
            insert(statement.span.end(), "))");
            let after_sign = statement.span.begin() + sign as u32 + 1;
            insert(after_sign, &format!(" __watched({:?}, (", name.ident));
        }
    }
    lines.concat().into_bytes()
}

#[starlark_module]
pub(super) fn functions(builder: &mut GlobalsBuilder) {
    fn __watched<'v>(name: &str, value: Value<'v>, heap: Heap<'v>) -> anyhow::Result<Value<'v>> {
        Ok(take_guess().map_or(value, |gap| heap.alloc(StandIn { name: name.to_owned(), gap })))
    }
}
