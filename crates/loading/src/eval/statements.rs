//! Evaluates a file one top-level statement at a time, so that an unknown value spoils only the
//! statements that it reaches.
//!
//! A statement that tests an unknown, or fails because of one, is *lost*: each global that it binds
//! or might have changed becomes unknown. A statement that merely passes one on leaves those globals
//! *suspect*, since an unknown may lie somewhere inside them. Reading a suspect global counts as
//! reaching that unknown, in this file and in any that loads it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use parking_lot::RwLock;
use starlark::environment::{FrozenModule, Globals, GlobalsBuilder, Module};
use starlark::eval::Evaluator;
use starlark::starlark_module;
use starlark::syntax::{AstModule, Dialect};
use starlark::values::tuple::TupleRef;
use starlark::values::{ProvidesStaticType, StarlarkValue, Value, starlark_value};
use starlark_syntax::syntax::ast::{AstExpr, AstStmt, Expr, Stmt};
use starlark_syntax::syntax::top_level_stmts::top_level_stmts;
use unbazel_dialect::{self as dialect, Exposure, FileKind, Problem, Unknown, simple_value};
use unbazel_ir::{Diagnostic, Gap, Span};

use super::bzl::Loads;
use super::sharing::{Function, Shared, Variables};
use super::unknown_call::unknown;
use super::values::RuleValue;

type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// The global in which a module keeps its [`Suspects`].
const SUSPECTS: &str = "__suspects";

/// The globals of one file that are or may hold an unknown, with the exposure of reading each.
#[derive(Clone, Default, ProvidesStaticType)]
pub(crate) struct Suspects(Arc<RwLock<HashMap<String, Exposure>>>);

simple_value!(Suspects, |_this, f| f.write_str(SUSPECTS));

#[starlark_value(type = "suspects")]
impl<'v> StarlarkValue<'v> for Suspects {}

impl Suspects {
    /// Makes an empty record and stores it in `module`.
    pub fn of(module: &Module) -> Self {
        let suspects = Self::default();
        module.set(SUSPECTS, module.heap().alloc(suspects.clone()));
        suspects
    }

    /// Why the global `name` of a loaded file is suspect, if it is.
    pub fn find(module: &FrozenModule, name: &str) -> Option<Exposure> {
        Self::from_value(module.get_option(SUSPECTS).ok()??.value())?.get(name)
    }

    pub fn add(&self, name: &str, exposure: &Exposure) {
        self.0.write().entry(name.to_owned()).or_default().include(exposure);
    }

    fn get(&self, name: &str) -> Option<Exposure> {
        self.0.read().get(name).cloned()
    }
}

#[starlark_module]
pub(crate) fn functions(builder: &mut GlobalsBuilder) {
    /// Wraps a function's read of the global `name`. The call also keeps Starlark's optimiser from
    /// testing the value just once, when it compiles that function.
    fn __read<'v>(suspects: &Suspects, name: &str, value: Value<'v>) -> anyhow::Result<Value<'v>> {
        suspects.get(name).inspect(Exposure::pass_on);
        Ok(value)
    }
}

/// The text of each top-level statement, after as many empty lines as keep its line numbers.
pub fn split<'t>(text: &'t [u8], ast: &AstModule) -> impl Iterator<Item = Vec<u8>> + use<'t> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let ends = memchr::memchr_iter(b'\n', text).map(|at| at + 1);
    let lines: Vec<usize> = [0].into_iter().chain(ends).collect();
    let start = |statement: &AstStmt| {
        let span = ast.file_span(statement.span);
        let begin = span.resolve_span().begin;
        let mut offset = lines.get(begin.line).copied().unwrap_or(text.len());
        // A statement may follow a semicolon. A line that is not UTF-8 has a byte for each column.
        if begin.column > 0 {
            let Span { text: line, columns: (column, _), .. } = dialect::span(&span);
            let before: String = line.chars().take(column).collect();
            offset +=
                if text[offset..].starts_with(before.as_bytes()) { before.len() } else { column };
        }
        (begin.line, offset.min(text.len()))
    };
    let starts = top_level_stmts(ast.statement()).into_iter().skip(1).map(start);
    let bounds: Vec<_> = [(0, 0)].into_iter().chain(starts).chain([(0, text.len())]).collect();
    (1..bounds.len()).map(move |at| {
        let ((line, start), (_, end)) = (bounds[at - 1], bounds[at]);
        [&vec![b'\n'; line], &text[start..end.max(start)]].concat()
    })
}

/// The state of a file between two of its statements.
pub struct Statements<'a> {
    globals: &'a Globals,
    suspects: Suspects,
    /// The globals that have a value so far, loaded ones included.
    assigned: BTreeSet<String>,
    functions: HashMap<String, Function>,
}

impl<'a> Statements<'a> {
    pub fn new(module: &Module, globals: &'a Globals) -> Self {
        let suspects = Suspects::of(module);
        for (name, value) in globals.iter() {
            Unknown::gap_of(value.to_value()).inspect(|gap| suspects.add(name, &Exposure::to(gap)));
        }
        Self { globals, suspects, assigned: BTreeSet::new(), functions: HashMap::new() }
    }

    /// Evaluates a whole .bzl file, of which `ast` is the syntax tree.
    pub fn run_bzl(
        &mut self,
        name: &str,
        text: &[u8],
        ast: &AstModule,
        loads: &Loads,
        eval: &mut Evaluator,
    ) -> Result<()> {
        // A function may use a global that a later statement binds, so each gets its slot now.
        let own = bound_names(ast);
        let declarations: String = own.iter().map(|name| format!("  {name} = 0\n")).collect();
        self.evaluate(format!("if False:\n  pass\n{declarations}"), eval)?;

        let mut watched = HashSet::from_iter(loaded_names(ast).chain(own).map(str::to_owned));
        // A global of the file shadows an unimplemented Bazel global of the same name.
        self.suspects.0.write().retain(|name, _| watched.insert(name.clone()));
        for statement in split(text, ast) {
            let plain = dialect::parse(name, &statement, FileKind::Bzl)?.ast;
            let reads = reads_in_functions(&plain, &watched);
            let wrap = |variable: &str| format!("__read({SUSPECTS},\"{variable}\",{variable})");
            let code = dialect::parse_replacing(name, &statement, FileKind::Bzl, &reads, &wrap)?;
            self.run(&plain, code.ast, loads, eval)?;
        }
        Ok(())
    }

    /// Evaluates `code`, which is `plain` or a form of it that reports its reads. Returns the gap
    /// of the statement if it is lost.
    pub fn run(
        &mut self,
        plain: &AstModule,
        code: AstModule,
        loads: &Loads,
        eval: &mut Evaluator,
    ) -> Result<Option<Arc<Gap>>> {
        for load in plain.loads() {
            for (local, symbol) in &load.symbols {
                loads.suspect(load.module_id, symbol).inspect(|it| self.suspects.add(local, it));
            }
        }
        let (shared, changeable) = self.survey(plain, eval)?;
        let (result, exposure) = Exposure::of(|| {
            let suspects = shared.keys().filter_map(|name| self.suspects.get(name));
            suspects.for_each(|exposure| exposure.pass_on());
            eval.eval_module(code, self.globals).map(drop)
        });
        let lost = match result.map_err(|error| exposure.blame(&error)) {
            Ok(()) => exposure.tested.clone(),
            Err(Problem::Gap(gap)) => Some(gap),
            Err(Problem::Error(error)) => return Err(error),
        };
        let bound = bound_names(plain);
        self.assigned.extend(loaded_names(plain).chain(bound.clone()).map(str::to_owned));
        for name in bound.into_iter().chain(changeable.iter().map(String::as_str)) {
            match &lost {
                Some(gap) => self.forget(name, gap, eval)?,
                None if exposure.is_none() => {}
                None => self.suspects.add(name, &exposure),
            }
        }
        Ok(lost)
    }

    /// Makes the globals that `ast` binds unknown, since it could not be evaluated.
    pub fn skip(&mut self, ast: &AstModule, gap: &Arc<Gap>, eval: &mut Evaluator) -> Result<()> {
        loaded_names(ast).chain(bound_names(ast)).try_for_each(|name| self.forget(name, gap, eval))
    }

    fn forget(&self, name: &str, gap: &Arc<Gap>, eval: &mut Evaluator) -> Result<()> {
        self.suspects.add(name, &Exposure::to(gap));
        let lost = unknown(name, gap.clone());
        eval.module().set("__lost", eval.frozen_heap().alloc(lost).to_value());
        self.evaluate(format!("{name} = __lost"), eval).map(drop)
    }

    /// Runs code of our own in the module, since only such code can reach its private globals.
    fn evaluate<'v>(&self, code: String, eval: &mut Evaluator<'v, '_, '_>) -> Result<Value<'v>> {
        let dialect = Dialect { enable_top_level_stmt: true, ..Dialect::Standard };
        AstModule::parse("", code, &dialect)
            .and_then(|code| eval.eval_module(code, self.globals))
            .map_err(|error| dialect::diagnose(&error))
    }

    /// The variables that the statements of `ast` read, and the globals that they might change.
    fn survey(&mut self, ast: &AstModule, eval: &mut Evaluator) -> Result<(Shared, Vec<String>)> {
        let statements = top_level_stmts(ast.statement());
        for statement in &statements {
            if let Stmt::Def(def) = &statement.node {
                self.functions.insert(def.name.ident.clone(), Function::of(statement));
            }
        }
        let shared = Shared::of_statements(&statements, &|_| false);
        if !shared.keys().any(|name| self.assigned.contains(name)) {
            return Ok((shared, Vec::new()));
        }
        let tuple: String = self.assigned.iter().map(|name| format!("{name},")).collect();
        let values = self.evaluate(format!("({tuple})"), eval)?;
        let values = TupleRef::from_value(values).into_iter().flat_map(TupleRef::iter);
        let values = self.assigned.iter().map(String::as_str).zip(values).collect();
        let variables = Variables { values, functions: &self.functions };
        let only_reads = |function: &str| {
            let of_bazel = || self.globals.iter().find(|(name, _)| *name == function);
            let value = variables.values.get(function).copied();
            let value = value.or_else(|| Some(of_bazel()?.1.to_value()));
            value.and_then(RuleValue::from_value).is_some_and(|rule| rule.0.starlark().is_none())
        };
        let changeable = variables.changeable(&Shared::of_statements(&statements, &only_reads));
        Ok((shared, changeable))
    }
}

fn loaded_names(ast: &AstModule) -> impl Iterator<Item = &str> {
    ast.loads().into_iter().flat_map(|load| load.symbols.into_keys())
}

/// The globals that the statements of `ast` bind, other than by `load`.
pub(crate) fn bound_names(ast: &AstModule) -> Vec<&str> {
    let mut names = Vec::new();
    for statement in top_level_stmts(ast.statement()) {
        match &statement.node {
            Stmt::Def(function) => names.push(&function.name),
            Stmt::Assign(assign) => assign.lhs.visit_lvalue(|name| names.push(name)),
            Stmt::AssignModify(target, ..) => target.visit_lvalue(|name| names.push(name)),
            _ => {}
        }
    }
    names.into_iter().map(|name| name.ident.as_str()).collect()
}

/// The spans at which the functions of `ast` read one of the `watched` variables.
fn reads_in_functions(ast: &AstModule, watched: &HashSet<String>) -> Vec<Span> {
    fn visit(expression: &AstExpr, is_inside: bool, found: &mut dyn FnMut(&AstExpr, &str)) {
        match &expression.node {
            Expr::Identifier(name) if is_inside => found(expression, &name.ident),
            node => {
                let is_inside = is_inside || matches!(node, Expr::Lambda(_));
                expression.visit_expr(|part| visit(part, is_inside, found));
            }
        }
    }
    let mut spans = Vec::new();
    let mut found = |expression: &AstExpr, name: &str| {
        let span = watched.contains(name).then(|| dialect::span(&ast.file_span(expression.span)));
        // The dialect copies the target of `x[k] |= y`. Skip the copy, which is not in the source.
        let is_written = |Span { text, columns: (start, end), .. }: &Span| {
            text.chars().take(*end).skip(*start).eq(name.chars())
        };
        spans.extend(span.filter(is_written));
    };
    for statement in top_level_stmts(ast.statement()) {
        let is_def = matches!(statement.node, Stmt::Def(_));
        statement.visit_expr(|expression| visit(expression, is_def, &mut found));
    }
    spans
}
