//! Withholding a repository never changes the text of a target that is still converted.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::sample::select;

use crate::support::Fixture;

/// What `@corp` may define `X` as.
const VALUES: &[&str] =
    &["False", "True", "None", "0", "'no'", "''", "[]", "['-DX']", "{'k': 1}", "struct(x = 1)"];

/// What `@corp` may do in `f(items)`.
const FUNCTIONS: &[&str] =
    &["return items", "items.append('-DADDED')", "items.clear()", "return ['-DF']"];

/// Expressions that work for every value of `X`.
const OPERANDS: &[&str] = &[
    "X",
    "[X]",
    "(1, X)",
    "{'k': X}",
    "struct(a = X)",
    "[X][0]",
    "{'k': X}.get('k')",
    "same(X)",
    "str(X)",
    "repr(X)",
    "type(X)",
    "'%s' % (X,)",
    "'{}'.format(X)",
    "str([X])",
    "getattr(X, 'x', 2)",
    "json.encode(X)",
    "f([])",
    "BOX.inner",
    "boxed()",
    "select({'//conditions:default': X})",
];

/// Tests of the operand `@`.
const TESTS: &[&str] = &[
    "@",
    "not @",
    "@ == False",
    "False == @",
    "'no' == @",
    "@ != None",
    "None == @",
    "0 == @",
    "['-DX'] == @",
    "[False] == @",
    "(1, None) == @",
    "{'k': ''} == @",
    "struct(a = True) == @",
    "@ in [False, None]",
    "@ not in ('no', 0)",
    "False in [@]",
    "type(@) == 'bool'",
    "'bool' == type(@)",
    "hasattr(@, 'x')",
    "'x' in dir(@)",
    "str(@).startswith('F')",
    "len(str(@)) > 4",
    "{'False': 1}.get(str(@))",
    "any([@])",
    "all([@])",
    "bool(@)",
    "@ and True",
];

/// Statements that define `OPTS` from the test `@`, beside the list `BASE`.
const STATEMENTS: &[&str] = &[
    "OPTS = ['-DA'] if @ else ['-DB']",
    "OPTS, OTHER = (['-DA'], 1) if @ else ([], 2)",
    "OPTS = ['-DA' for _ in [1] if @]",
    "OPTS = []\nOPTS.extend(['-DA'] if @ else [])\nOTHER = 1",
    "OPTS = []\nNone if @ else OPTS.append('-DA')",
    "OPTS = []\nALIAS = [OPTS]\nNone if @ else ALIAS[0].append('-DA')",
    "OPTS = []\nadd_unless(OPTS, @)",
    "T = {'k': []}\nT['k'] = ['-DA'] if @ else []\nOPTS = T['k']",
    "OPTS = BASE + (['-DA'] if @ else [])",
    "OPTS = ['-DA']\nf(OPTS)",
    "OPTS = ['-DA']\nextend(OPTS)",
];

const HELPERS: &str = "load('@corp//:defs.bzl', 'X', 'f')
BOX = struct(inner = X, known = 1)
def boxed(value = X):
    return value
def same(value):
    return value
def add_unless(items, test):
    if not test:
        items.append('-DA')
def extend(items):
    items += f(['-DE']) or []
";

const LOADS: &str = "load('@corp//:defs.bzl', 'X', 'f')
load('//:helpers.bzl', 'BOX', 'add_unless', 'boxed', 'extend', 'same')
";

/// Where the statements stand.
#[derive(Clone, Copy, Debug)]
enum Place {
    Bzl,
    Build,
    Macro,
}

fn package(fixture: &Fixture, name: &str, place: Place, statements: &str) {
    let code = format!("BASE = ['-DBASE']\n{statements}\n");
    let targets = "cc_library(name = 'a', srcs = ['a.c'], copts = OPTS)\n\
                   cc_library(name = 'base', srcs = ['a.c'], copts = BASE)\n";
    let (bzl, build) = match place {
        Place::Bzl => (code, format!("load(':d.bzl', 'BASE', 'OPTS')\n{targets}")),
        // A BUILD file has no `struct`.
        Place::Build => (
            "make = struct\n".to_owned(),
            format!("{LOADS}load(':d.bzl', 'make')\n{}{targets}", code.replace("struct(", "make(")),
        ),
        Place::Macro => {
            let body = code + &targets.replace("cc_library", "native.cc_library");
            let body: String = body.lines().map(|line| format!("    {line}\n")).collect();
            (format!("def m():\n{body}"), "load(':d.bzl', 'm')\nm()\n".to_owned())
        }
    };
    fixture.write(&format!("{name}/d.bzl"), &format!("{LOADS}{bzl}"));
    fixture.write(
        &format!("{name}/BUILD"),
        &format!("{build}cc_library(name = 'plain', srcs = ['a.c'])\n"),
    );
    fixture.write(&format!("{name}/a.c"), "");
}

/// The CMake text of each converted target.
fn texts(fixture: &Fixture, packages: usize, arguments: &[&str]) -> BTreeMap<String, String> {
    fixture.unbazel(&[&["convert", "--to", "cmake", "--offline"], arguments].concat()).success();
    let files = (0..packages).map(|at| fixture.read(&format!("p{at}/CMakeLists.txt")));
    let paragraphs: Vec<String> =
        files.flat_map(|text| Vec::from_iter(text.split("\n\n").map(str::to_owned))).collect();
    let of_target = |text: &String| {
        let label = text.strip_prefix("# //")?.split([',', '\n']).next()?;
        // The mark at the end of a file has a digest of all its targets.
        Some((label.to_owned(), text.split("\n# End of").next()?.to_owned()))
    };
    paragraphs.iter().filter_map(of_target).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_target_that_still_converts_has_the_same_text(
        value in select(VALUES),
        function in select(FUNCTIONS),
        packages in prop::collection::vec(
            (select(&[Place::Bzl, Place::Build, Place::Macro][..]), select(STATEMENTS), select(TESTS), select(OPERANDS)),
            1..40,
        ),
    ) {
        let fixture = Fixture::new("-- MODULE.bazel --\nbazel_dep(name = 'corp', version = '1')\n-- BUILD --\n");
        fixture.write("helpers.bzl", HELPERS);
        fixture.write("../corp/MODULE.bazel", "module(name = 'corp')");
        fixture.write("../corp/BUILD", "");
        fixture.write("../corp/defs.bzl", &format!("X = {value}\ndef f(items):\n    {function}\n"));
        for (at, (place, statements, test, operand)) in packages.iter().enumerate() {
            let test = format!("({})", test.replace('@', &format!("({operand})")));
            package(&fixture, &format!("p{at}"), *place, &statements.replace('@', &test));
        }

        let withheld = texts(&fixture, packages.len(), &[]);
        let whole = texts(&fixture, packages.len(), &["--override_module=corp=../corp", "--strict"]);
        prop_assert_eq!(whole.len(), 3 * packages.len());
        for (label, text) in &withheld {
            prop_assert_eq!(text, &whole[label]);
        }
        // The loss is contained: a target that has nothing to do with the repository stays.
        for at in 0..packages.len() {
            let label = format!("p{at}:plain");
            prop_assert!(withheld.contains_key(&label), "{} is lost", label);
        }
    }
}
