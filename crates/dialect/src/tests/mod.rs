mod comments;
mod diagnostics;

use std::collections::HashMap;

use starlark::collections::StarlarkHasher;
use starlark::environment::{FrozenModule, GlobalsBuilder, Methods, MethodsBuilder, Module};
use starlark::eval::{Evaluator, ReturnFileLoader};
use starlark::starlark_module;
use starlark::values::{ProvidesStaticType, StarlarkValue, Value, starlark_value};
use unbazel_ir::{Code, Diagnostic};

use super::*;
use crate::values::repr;

const FROZEN: &str = r#"
FROZEN = struct(items = [1])

def _double(n):
    return {"value": 2 * n}

Doubled, raw = provider(fields = ["value"], init = _double)

def check(port):
    if port > 9:
        fail("port {} is too high".format(port))

def serve(port):
    check(port)
"#;

// The dialect knows labels and selects only by the name of their type or by a method.
#[derive(ProvidesStaticType)]
struct FakeLabel;

simple_value!(FakeLabel, |_this, f| f.write_str("@@//a:b"));

#[starlark_value(type = "Label")]
impl<'v> StarlarkValue<'v> for FakeLabel {
    fn write_hash(&self, _: &mut StarlarkHasher) -> starlark::Result<()> {
        Ok(())
    }
}

#[derive(ProvidesStaticType)]
struct FakeSelect;

simple_value!(FakeSelect, |_this, f| f.write_str("select(...)"));

#[starlark_value(type = "select")]
impl<'v> StarlarkValue<'v> for FakeSelect {
    fn get_methods() -> Option<&'static Methods> {
        starlark::methods_static!(METHODS = select_methods);
        Some(METHODS.methods())
    }
}

#[starlark_module]
fn select_methods(builder: &mut MethodsBuilder) {
    fn __ror<'v>(this: Value<'v>, _dict: Value<'v>) -> anyhow::Result<Value<'v>> {
        Ok(this)
    }
}

#[starlark_module]
fn fakes(builder: &mut GlobalsBuilder) {
    fn Label(_text: &str) -> anyhow::Result<FakeLabel> {
        Ok(FakeLabel)
    }

    fn select<'v>(_branches: Value<'v>) -> anyhow::Result<FakeSelect> {
        Ok(FakeSelect)
    }

    fn depset() -> anyhow::Result<Vec<bool>> {
        Ok(Vec::new())
    }

    fn refuse() -> anyhow::Result<bool> {
        Err(Diagnostic::error(Code::Download, "no").with_help("ask again".to_owned()).into())
    }
}

/// The repr of the file's last expression, and the module.
fn evaluate(
    name: &str,
    source: &[u8],
    kind: FileKind,
    modules: &HashMap<&str, &FrozenModule>,
) -> Result<(String, FrozenModule), Diagnostic> {
    let mut builder = globals().with(bzl_globals).with(fakes);
    builder.set("OutputGroupInfo", Provider::builtin("OutputGroupInfo"));
    let globals = builder.build();
    let ast = parse(name, source, kind)?.ast;
    Module::with_temp_heap(|module| {
        let loader = ReturnFileLoader { modules };
        let mut eval = Evaluator::new(&module);
        configure(&mut eval);
        eval.set_loader(&loader);
        let value = eval.eval_module(ast, &globals).map_err(|error| diagnose(&error))?;
        let text = from_starlark(&repr(value)).into_owned();
        drop(eval);
        Ok((text, module.freeze().unwrap()))
    })
}

fn run(source: impl AsRef<[u8]>, kind: FileKind) -> Result<String, Diagnostic> {
    let source = source.as_ref();
    let work = || {
        let (_, frozen) =
            evaluate("frozen.bzl", FROZEN.as_bytes(), FileKind::Bzl, &HashMap::new())?;
        Ok(evaluate("main", source, kind, &HashMap::from([(":frozen.bzl", &frozen)]))?.0)
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_SIZE);
        thread.spawn_scoped(scope, work).unwrap().join().unwrap()
    })
}

#[test]
fn language() {
    let mut source = String::new();
    let mut failures = Vec::new();
    for line in include_str!("language.txt").lines().filter(|line| !line.starts_with('#')) {
        let Some((mark @ ("=> " | "!! "), expected)) = line.split_at_checked(3) else {
            source.extend([line, "\n"]);
            continue;
        };
        match run(&source, FileKind::Bzl) {
            Ok(value) if mark == "=> " && value == expected => {}
            Err(error) if mark == "!! " && error.message.contains(expected) => {}
            Ok(value) => failures.push(format!("{source}{line}\nbut got {value}")),
            Err(error) => failures.push(format!("{source}{line}\nbut failed with {error}")),
        }
        source.clear();
    }
    assert!(failures.is_empty(), "\n{}", failures.join("\n\n"));
}

#[test]
fn encodings() {
    let cases: [(&[u8], &str); 5] = [
        (b"\xEF\xBB\xBF1", "1"),
        (b"# caf\xE9\nlen('\xE9')", "1"),
        (b"x = {}\r\nx |= {1: 'a'.upper()}\r\nx\r\n", r#"{1: "A"}"#),
        (b"1 + \\\r\n 2", "3"),
        (b"", "None"),
    ];
    for (source, expected) in cases {
        assert_eq!(run(source, FileKind::Build).as_deref(), Ok(expected));
    }
}

#[test]
fn a_long_chain_of_calls_or_terms_runs() {
    let calls: String =
        (0..200).map(|n| format!("def f{n}():\n  return [f{}()][0]\n", n + 1)).collect();
    assert_eq!(run(calls + "def f200():\n  return 1\nf0()", FileKind::Bzl).unwrap(), "1");
    assert_eq!(run(format!("x = 1\n{}x", "x + ".repeat(2400)), FileKind::Build).unwrap(), "2401");
    assert_eq!(run(format!("'a'{}", ".upper()".repeat(1200)), FileKind::Build).unwrap(), "\"A\"");
    assert_eq!(run(format!("len([{}])", "1 + 1,".repeat(9000)), FileKind::Build).unwrap(), "9000");
}

proptest::proptest! {
    #[test]
    fn bytes_survive_as_strings(bytes: Vec<u8>, text: String) {
        assert_eq!(to_bytes(&from_bytes(&bytes)), bytes);
        let string = to_starlark(&text);
        assert_eq!(from_starlark(&string), text);
    }

    /// Whatever was spliced, an error shows a line that the user wrote.
    #[test]
    fn broken_text_gets_its_own_line_back(
        source in r#"(x|r|1|,|:|;|\.pop\(|\.upper\(\)|[\]\[()"'\\#\t\n é]|\|=|=|async|if ){0,14}"#,
    ) {
        if let Err(error) = parse("BUILD", source.as_bytes(), FileKind::Build) {
            let span = error.span.unwrap();
            assert_eq!(source.split('\n').nth(span.line - 1), Some(&*span.text));
        }
    }
}
