//! Records what a call of an [`Unknown`] function may have done: it may have declared targets or
//! repositories, and changed its arguments.

use std::sync::Arc;

use starlark::codemap::FileSpan;
use starlark::eval::{Arguments, Evaluator};
use starlark::syntax::{AstModule, Dialect};
use starlark_syntax::syntax::ast::{Argument, Expr, Stmt};
use starlark_syntax::syntax::top_level_stmts::top_level_stmts;
use unbazel_dialect::{Exposure, Problem, Unknown};
use unbazel_ir::{Gap, Subject};

use super::builder::Builder;
use super::session::{Phase, Session};
use super::sharing::{self, Sharing};
use super::values::named;
use crate::package::{Implementation, RuleClass};

fn call_unknown<'v>(
    function: &Unknown,
    args: &Arguments<'v, '_>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> starlark::Result<()> {
    let session = Session::of(eval)?;
    let site = match session.phase {
        Phase::Build(builder) => builder.borrow().frames(eval).pop().and_then(|call| call.location),
        _ => eval.call_stack_top_location(),
    };
    match session.phase {
        Phase::Analysis | Phase::Repository { declarations: None, .. } => {
            return Err(Problem::Gap(function.gap.clone()).raise().into());
        }
        // In a package, a call with a name is taken to declare that target.
        Phase::Build(builder) => {
            builder.borrow_mut().package.incomplete.get_or_insert_with(|| function.gap.clone());
            let given = named(args)?;
            if given.contains_key("name") {
                let class = Implementation::Unsupported(function.gap.clone());
                Builder::declare(&RuleClass::open(&function.name, class), given, eval)?;
            } else if site.as_ref().is_some_and(is_statement) {
                // A call whose result is unused must be a macro, so report its targets as a gap.
                let calls = builder.borrow().calls(eval);
                builder.borrow_mut().add_lost(&function.name, None, &function.gap, calls);
            }
        }
        Phase::Repository { declarations: Some(declarations), .. } => {
            let name = named(args)?.get("name").and_then(|name| name.unpack_str());
            declarations.note_unknown_call(session.loader, function, name);
        }
        Phase::Bzl(_) => {}
    }
    if may_change_shared_value(site.as_ref(), args, eval)? {
        Exposure::test(&function.gap);
    }
    Ok(())
}

/// Whether a call has its lines to itself, and so is not part of a list or of an argument.
fn is_statement(call: &FileSpan) -> bool {
    let source = call.file.source();
    let before = &source[..call.span.begin().get() as usize];
    let after = &source[call.span.end().get() as usize..];
    let is_code = |line: &&str| !line.is_empty() && !line.starts_with('#');
    let next = after.lines().map(str::trim).find(is_code).unwrap_or_default();
    before.rsplit('\n').next().is_some_and(|start| start.trim().is_empty())
        && !next.starts_with([',', ')', ']', '}', '+', '.', ':'])
}

/// Whether an argument holds a list, dict or set that the caller can still see. The function may
/// have changed it, and so nothing that the caller does next can be believed.
fn may_change_shared_value<'v>(
    site: Option<&FileSpan>,
    args: &Arguments<'v, '_>,
    eval: &Evaluator<'v, '_, '_>,
) -> starlark::Result<bool> {
    let positional = args.positions(eval.heap())?.map(|value| (None, value));
    let keywords = named(args)?.into_iter().map(|(name, value)| (Some(name), value));
    let mut values: Vec<_> = positional.enumerate().chain(keywords.enumerate()).collect();
    values.retain(|(_, (_, value))| Sharing::Whole.exposes_mutable(*value));
    if values.is_empty() {
        return Ok(false);
    }
    // The text of the call tells which arguments were made just for it.
    let parse = |text: &str| AstModule::parse("", text.to_owned(), &Dialect::Extended).ok();
    let Some(ast) = site.and_then(|site| parse(site.source_span())) else { return Ok(true) };
    let first = top_level_stmts(ast.statement()).first().map(|it| &it.node);
    let Some(Stmt::Expression(call)) = first else { return Ok(true) };
    let Expr::Call(_, written) = &call.node else { return Ok(true) };
    // Until a .bzl file is frozen, its functions can return its mutable globals.
    let calls_share = matches!(Session::of(eval)?.phase, Phase::Bzl(_));
    Ok(values.into_iter().any(|(position, (keyword, value))| {
        let mut arguments = written.args.iter().enumerate();
        let expression = arguments.find_map(|(at, argument)| match &argument.node {
            Argument::Positional(it) if keyword.is_none() && at == position => Some(it),
            Argument::Named(name, it) if keyword == Some(&name.node) => Some(it),
            _ => None,
        });
        let shared = expression.map(|expression| sharing::of_result(expression, calls_share));
        shared.unwrap_or(Sharing::Whole).exposes_mutable(value)
    }))
}

/// The value of the symbol `name`, which is unavailable because of `gap`.
pub fn unknown(name: impl Into<String>, gap: Arc<Gap>) -> Unknown {
    Unknown { name: name.into(), gap, on_call: call_unknown }
}

/// The value of a part of Bazel's own API that we do not implement.
pub fn unknown_api(name: &str) -> Unknown {
    let reason = "unbazel does not implement this part of Bazel's API";
    unknown(name, Gap::new(Subject::Rule(name.to_owned()), reason))
}
