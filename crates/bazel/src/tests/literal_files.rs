//! Whatever the fast path for literal BUILD files accepts, Starlark must accept with the same
//! result.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use unbazel_ir::PackageId;
use unbazel_loading::{BuildFile, Package};

use super::Scratch;

const DEFS: &str = r#"
FILES = ["a.c"]
_PRIVATE = 1

def pair(name, srcs = [], **rest):
    native.filegroup(name = name, srcs = srcs, **rest)
    native.alias(name = name + "_alias", actual = name)

def forward(**given):
    native.cc_library(**given)

def grown(items):
    items.append("b.c")
    return items

def wasteful(size):
    return len([0] * size)

def _all(name, visibility):
    native.filegroup(name = name, srcs = native.existing_rules().keys())

last = macro(_all, finalizer = True)
now = macro(lambda name, visibility: native.filegroup(name = name))
"#;

const LITERAL: &str = r#"# A licence.

"""Words
'with' "quotes"."""

load(":defs.bzl", "FILES", "pair", own = "forward")
load(':defs.bzl', 'grown', "last", "now",)
load("@rules_cc//cc:defs.bzl", "cc_test")

package(default_visibility = ["//visibility:public"])

last(name = "everything")
SOURCES = FILES + [
    # Inside.
    "c.c",
]

# Above.
own(
    name = "lib",  # Beside.
    srcs = grown(SOURCES) + glob(["*.h"], exclude = [], allow_empty = True),
    copts = ["-a"] + select({":on": ["-b"], "//conditions:default": []}) + [""],
    alwayslink = 1,
    defines = None,
)
    # Apart.
pair("two", SOURCES, tags = ["manual"])
now(name = "symbolic")
genrule(name="g", outs=['g.h'], cmd='''a
b''' + " # c")
cc_test(name = "t", shard_count = 10, deps = [":lib"] + [])"#;

#[rustfmt::skip]
const PIECES: [&str; 40] = [
    "\"", "'", "\"\"\"", "\\", "(", ")", "[", "]", "{", "}", ",", ":", "=", "+", "#", ";", ".", "*",
    " ", "\n", "\t", "\r", "\x0c", "0", "1", "é", "r", "b", "load", "if", "class = 1,", "async",
    "name = 'x',", "':on': [],", "SOURCES", "FILES = []\n", "glob = 1\n", "_PRIVATE", "True",
    "99999999999",
];

fn describe(package: &Package) -> String {
    let rules = package.rules.values().map(|rule| {
        let calls =
            Vec::from_iter(rule.calls.iter().map(|it| (&it.function, it.span(), it.text())));
        let what = (&rule.label, rule.kind(), &rule.attrs, &rule.outputs);
        format!("{what:?} {calls:?} {:?} {:?}\n", (&rule.comment, &rule.statement), rule.gap)
    });
    let whole =
        (&package.comment, &package.default_visibility, &package.incomplete, &package.constants);
    format!("{}{whole:?} {:?}", String::from_iter(rules), BTreeSet::from_iter(&package.globbed))
}

/// The package as the fast path makes it, and as Starlark does.
fn both_ways(text: &str) -> (Option<String>, Option<String>) {
    let module = ("MODULE.bazel", "bazel_dep(name = 'rules_cc')");
    let scratch = Scratch::new(&[module, ("defs.bzl", DEFS), ("a.h", "")]);
    scratch.write("BUILD", text);
    let workspace = scratch.open().workspace;
    workspace.run(|| {
        let id = PackageId::default();
        let file = BuildFile::read(&workspace.loader, &id).unwrap();
        (file.run_literal().as_ref().map(describe), file.run_compiled().ok().as_ref().map(describe))
    })
}

#[test]
fn a_literal_file_gives_the_package_that_starlark_gives() {
    let (quick, compiled) = both_ways(LITERAL);
    assert!(quick.as_ref().is_some_and(|it| it.contains("//:everything")), "{compiled:?}");
    assert_eq!(quick, compiled);
}

#[test]
fn a_file_that_meets_an_unknown_is_left_to_starlark() {
    let (quick, compiled) =
        both_ways("load('@rules_cc//cc:defs.bzl', 'unknown')\nunknown(srcs = [])");
    assert_eq!(quick, None);
    assert!(compiled.is_some_and(|it| it.contains("unknown.call1")));
}

#[test]
fn mistakes_are_left_to_starlark() {
    for text in [
        "filegroup(name = 'a', name = 'b')",
        "filegroup(name = 'a', 'b')",
        "X = {'a': 1, 'a': 2}",
        "X = {[]: 1}",
        "X = 'a' + 1",
        "X = 'a' 'b'",
        "X = 01",
        "X = [] +\n[]",
        " X = 1",
        "X = absent",
        "X = dict(class = 1)",
        "filegroup(name = 'a')\nfilegroup = 1",
        "load(':defs.bzl')",
        "load(':defs.bzl', '_PRIVATE')",
        "load(':defs.bzl', 'FILES', 'grown')\ngrown(FILES)",
    ] {
        assert_eq!(both_ways(text), (None, None), "{text}");
    }
}

#[test]
fn a_file_that_makes_much_garbage_is_left_to_starlark() {
    let text = "load(':defs.bzl', 'wasteful')\n".to_owned() + &"wasteful(1000000)\n".repeat(10);
    assert!(matches!(both_ways(&text), (None, Some(_))));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1500, ..Default::default() })]

    #[test]
    fn both_ways_agree_on_damaged_files(
        edits in prop::collection::vec((any::<Index>(), 0..3usize, prop::option::of(any::<Index>())), 1..3),
    ) {
        let mut text: Vec<char> = LITERAL.chars().collect();
        for (at, removed, piece) in edits {
            let at = at.index(text.len() - removed);
            text.splice(at..at + removed, piece.map_or("", |it| PIECES[it.index(PIECES.len())]).chars());
        }
        let text = String::from_iter(text);
        let (quick, compiled) = both_ways(&text);
        prop_assert!(quick.is_none() || quick == compiled, "{text}\n{quick:?}\n{compiled:?}");
    }
}
