use unbazel_ir::{Code, Span, did_you_mean};

use super::run;
use crate::FileKind::{Build, Bzl, Module, Workspace};

fn underlined(span: &Span) -> String {
    span.text.chars().take(span.columns.1).skip(span.columns.0).collect()
}

#[test]
fn an_error_has_its_cause_and_the_users_own_line() {
    let much_rewritten = "x =\t'é'.upper() + r'\\'' + nothing + ''.lower()";
    // The kind, the source, the line, what is underlined, and a part of the message.
    let cases = [
        (Build, "x = 1\ndef f(): pass", 2, "def f(): pass", "'def' is not allowed in a BUILD file"),
        (Build, "if 1:\n  pass", 1, "if 1:", "'if' statement is not allowed in a BUILD file"),
        (Workspace, "for x in []: pass", 1, "for x in []: pass", "not allowed in a WORKSPACE file"),
        (Build, "x = [lambda: 1]", 1, "lambda: 1", "'lambda' is not allowed"),
        (Module, "load(':a', 'a')", 1, "load(':a', 'a')", "'load' is not allowed in MODULE.bazel"),
        (Bzl, "a = 1\ndef a(): pass", 2, "a", "'a' is defined twice"),
        (Build, "x = 1\nx = ['a' 'b']", 2, "'b'", "syntax error: unexpected string"),
        (Build, "f(\n  a = [1,\n", 2, "[", "this '[' is never closed"),
        (Build, "x = 'a'.upper()\ny = 'b\n", 2, "'", "this string is never closed"),
        (Build, "x = '''\n", 1, "'''", "this string is never closed"),
        (Build, "x = 'é' + é", 1, "é", "outside ASCII"),
        (Build, "x = 'a'.upper() +", 1, "", "syntax error"),
        (Build, much_rewritten, 1, "nothing", "name 'nothing' is not defined"),
        (Build, "x = 1\nx = [1].pop(-5)", 2, "[1].pop(-5)", "out of bound"),
        (Build, "x = {}\nx |= 1", 2, "|= 1", "not supported"),
        (Build, "x = 1 + ('%d' % 'a')", 1, "'%d' % 'a'", "not supported"),
    ];
    for (kind, source, line, marked, message) in cases {
        let error = run(source, kind).unwrap_err();
        assert!(error.message.contains(message), "{source}: {error}");
        let span = error.span.unwrap();
        assert_eq!((span.line, &*underlined(&span)), (line, marked), "{source}");
        assert_eq!(source.lines().nth(line - 1), Some(&*span.text));
    }
}

#[test]
fn a_failure_has_a_frame_for_every_call() {
    let error = run("load(':frozen.bzl', 'serve')\nserve(1)\nserve(10)", Build).unwrap_err();
    assert_eq!(error.code, Code::Fail);
    assert_eq!(error.to_string(), "frozen.bzl:11: port 10 is too high");
    let frames: Vec<_> = error.frames.iter().map(|f| format!("{} {}", f.span, f.note)).collect();
    assert_eq!(frames, ["frozen.bzl:14 in the call of check", "main:3 in the call of serve"]);
}

#[test]
fn recursion_shows_each_call_once() {
    let error = run("def f():\n  g()\ndef g():\n  f()\nf()", Bzl).unwrap_err();
    assert_eq!(error.frames.len(), 2);
}

#[test]
fn a_native_functions_diagnostic_is_kept() {
    let error = run("def f():\n  refuse()\nf()", Bzl).unwrap_err();
    assert_eq!((error.code, error.help.as_deref()), (Code::Download, Some("ask again")));
    assert_eq!((error.span.unwrap().line, error.frames[0].span.line), (2, 3));
}

#[test]
fn near_misses() {
    for (source, word) in [
        ("sortd([])", "sorted"),
        ("struct(srcs = 1).scrs", "srcs"),
        ("provider(fields = ['hdrs'])(hdr = 1)", "hdrs"),
        ("load(':frozen.bzl', 'serv')", "serve"),
    ] {
        let help = run(source, Bzl).unwrap_err().help;
        assert_eq!(help, Some(format!("did you mean '{word}'?")), "{source}");
    }
    let known = ["srcs", "deps", "x"];
    assert_eq!(did_you_mean("scrs", known).as_deref(), Some("did you mean 'srcs'?"));
    assert_eq!(did_you_mean("copts", known), None);
    assert_eq!(did_you_mean("y", known), None);
}

#[test]
fn what_would_overflow_the_stack_is_refused() {
    for source in [
        "[".repeat(100_000),
        "1 + ".repeat(100_000) + "1",
        "not ".repeat(100_000) + "1",
        "lambda a, b: ".repeat(100_000) + "1",
        "x".to_owned() + &"()".repeat(100_000),
        "def f():\n if 1: pass\n".to_owned() + &" elif 1: pass\n".repeat(100_000),
    ] {
        assert!(run(&source, Bzl).unwrap_err().message.contains("more than"), "{}", &source[..30]);
    }
}

#[test]
fn a_binary_file_is_refused() {
    let error = run(b"\x7FELF\x02\0\0", Build).unwrap_err();
    assert_eq!(error.to_string(), "main:1: this file is binary: it holds a NUL byte");
}
