//! Turns the `starlark` crate's errors into diagnostics.

use std::collections::HashSet;

use starlark::ErrorKind;
use starlark::eval::CallStack;
use unbazel_ir::{Code, Diagnostic, Frame};

use crate::splice::span;
use crate::text::from_starlark;

/// The prefix of the helpers that replace syntax. Stack traces hide them, as no user calls them.
const HELPER_PREFIX: &str = "__";

/// Converts `error`. If a native function failed with a [`Diagnostic`], that is kept whole, and if
/// it already has a span, the call becomes its next frame.
pub fn diagnose(error: &starlark::Error) -> Diagnostic {
    let mut diagnostic = describe(error);
    let here = error.span().map(span);
    let mut calls = frames(error.call_stack());
    match (&diagnostic.span, here) {
        (None, here) => {
            let here = here.or_else(|| calls.first().map(|call| call.span.clone()));
            diagnostic.span = here.map(Box::new);
        }
        (Some(_), Some(here)) if calls.is_empty() => {
            calls.push(Frame { span: here, note: "reached from here".to_owned() });
        }
        _ => {}
    }
    // The failing call is shown already, and recursion would repeat its frames many times.
    let frames = diagnostic.frames.iter().map(|frame| &frame.span);
    let mut shown: HashSet<_> = frames.chain(diagnostic.span.as_deref()).cloned().collect();
    diagnostic.frames.extend(calls.into_iter().filter(|call| shown.insert(call.span.clone())));
    diagnostic
}

/// A frame for each call that the user wrote, innermost first.
pub fn frames(stack: &CallStack) -> Vec<Frame> {
    let calls = stack.frames.iter().rev().filter(|call| !call.name.starts_with(HELPER_PREFIX));
    calls
        .filter_map(|call| {
            let note = format!("in the call of {}", call.name);
            Some(Frame { span: span(call.location.as_ref()?), note })
        })
        .collect()
}

fn describe(error: &starlark::Error) -> Diagnostic {
    let (code, cause) = match error.kind() {
        ErrorKind::Fail(cause) => {
            return Diagnostic::error(Code::Fail, from_starlark(&cause.to_string()));
        }
        ErrorKind::StackOverflow(_) => {
            let message = format!("calls are nested more than {} deep", crate::MAX_CALL_DEPTH);
            return Diagnostic::error(Code::EvaluationError, message)
                .with_help("a Starlark function may not call itself".to_owned());
        }
        ErrorKind::Parser(cause) => (Code::SyntaxError, cause),
        ErrorKind::Scope(cause) => (Code::UndefinedName, cause),
        ErrorKind::Value(cause)
        | ErrorKind::Function(cause)
        | ErrorKind::Native(cause)
        | ErrorKind::Other(cause) => (Code::EvaluationError, cause),
        other => return Diagnostic::error(Code::EvaluationError, other.to_string()),
    };
    if let Some(diagnostic) = cause.downcast_ref::<Diagnostic>() {
        return diagnostic.clone();
    }
    let text = format!("{cause:#}");
    let text = from_starlark(&text);
    if let Some(excess) = excess(&text) {
        let message = format!("{} {excess}, which is the limit", culprit(error));
        return Diagnostic::error(Code::Limit, message);
    }
    let (message, near) = text.split_once(", did you mean `").unzip();
    let help = near.map(|near| format!("did you mean '{}'?", near.trim_end_matches(['`', '?'])));
    Diagnostic::error(code, reword(message.unwrap_or(&text))).with_help(help)
}

/// The file or target whose evaluation exceeded a limit. The error itself often has no span.
fn culprit(error: &starlark::Error) -> String {
    let file = || Some(span(error.span()?).file);
    let subject = crate::activity::current().map(|subject| subject.to_string());
    subject.or_else(file).unwrap_or_else(|| "a Starlark file".to_owned())
}

/// Describes an exceeded limit. The crate does not export these error types, so match their text.
fn excess(message: &str) -> Option<String> {
    if message.starts_with("Execution duration limit") {
        Some(format!("makes more than {} calls and rounds of loops", crate::MAX_TICKS))
    } else if message.starts_with("Heap memory limit") {
        Some(format!("needs more than {} MiB of memory", crate::MAX_HEAP_BYTES >> 20))
    } else {
        None
    }
}

/// Puts the crate's most common messages in Bazel's words, and the rest in our style.
fn reword(message: &str) -> String {
    let between = |before: &str, after: &str| message.strip_prefix(before)?.strip_suffix(after);
    if let Some(name) = between("Variable `", "` not found") {
        format!("name '{name}' is not defined")
    } else if let Some(rest) = message.strip_prefix("Parse error: ") {
        format!("syntax error: {rest}")
    } else if message == "Immutable" {
        "this value is frozen: nothing can change it once its .bzl file has loaded".to_owned()
    } else {
        let mut message = message.to_owned();
        let first = message.split(' ').next().unwrap_or_default();
        if first.len() > 1 && first.bytes().skip(1).all(|byte| byte.is_ascii_lowercase()) {
            message[..1].make_ascii_lowercase();
        }
        message
    }
}

#[cfg(test)]
mod tests {
    use starlark::environment::{Globals, Module};
    use starlark::eval::Evaluator;
    use starlark::syntax::{AstModule, Dialect};

    use super::*;
    use crate::activity::Activity;

    #[test]
    fn an_endless_loop_names_the_file_that_is_evaluated() {
        let text = "def f():\n    for _ in range(2000000000):\n        pass\nf()\n";
        let ast = AstModule::parse("app/BUILD", text.to_owned(), &Dialect::Standard).unwrap();
        let _activity = Activity::brief(std::sync::Arc::new("app/BUILD"));
        let error = Module::with_temp_heap(|module| {
            let mut eval = Evaluator::new(&module);
            eval.set_max_tick_count(1000).unwrap();
            diagnose(&eval.eval_module(ast, &Globals::standard()).unwrap_err())
        });
        assert!(error.to_string().starts_with("app/BUILD makes more than"), "{error}");
    }
}
