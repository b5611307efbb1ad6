//! A change to a few packages is synced without the others, and gives the bytes of a whole run.

use std::collections::BTreeMap;
use std::fs;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{append, clone_of};
use crate::support::Fixture;

const SHARED: &str = r#"
-- MODULE.bazel --
module(name = "demo")
bazel_dep(name = "platforms", version = "0.0.10")
bazel_dep(name = "dep")
local_path_override(module_name = "dep", path = "dep")
-- dep/MODULE.bazel --
module(name = "dep")
-- dep/BUILD --
cc_library(name = "dep", srcs = ["dep.c"])
-- dep/dep.c --
-- config/BUILD --
config_setting(name = "a", define_values = {"a": "1"})
config_setting(name = "b", define_values = {"b": "1"})
-- rules/BUILD --
-- rules/defs.bzl --
WARNINGS = ["-W1", "-W2", "-W3", "-W4", "-W5", "-W6"]

def only(key, items):
    return select({"//config:" + key: items, "//conditions:default": []})

def _headers(ctx):
    out = ctx.actions.declare_file(ctx.label.name + ".txt")
    ctx.actions.write(out, str([f.path for f in ctx.attr.of[CcInfo].compilation_context.headers.to_list()]))
    return [DefaultInfo(files = depset([out]))]

headers = rule(_headers, attrs = {"of": attr.label()})
"#;
const LOAD: &str = "load('//rules:defs.bzl', 'WARNINGS', 'headers', 'only')\n";
const SOURCES: [&str; 6] = ["a.c", "b.c", "c.cc", "a.h", "main.py", "data.txt"];

/// `packages` each have the sources, and the rest of the workspace is large enough for slices to pay.
fn converted(packages: &[String], arguments: &[&str]) -> Fixture {
    let fixture = Fixture::new(SHARED);
    (0..40).for_each(|number| fixture.write(&format!("rest/{number}/BUILD"), ""));
    for (number, text) in packages.iter().enumerate() {
        fixture.write(&format!("p{number}/BUILD"), &format!("{LOAD}{text}"));
        SOURCES.iter().for_each(|name| fixture.write(&format!("p{number}/{name}"), ""));
    }
    fixture.unbazel(&[&["convert", "--to", "cmake", "--offline"], arguments].concat()).success();
    fixture
}

/// Asserts that `sync` does what it would without a cache. Returns whether it did without a whole
/// run, or `None` if it failed.
#[track_caller]
fn syncs_quickly(fixture: &Fixture) -> Option<bool> {
    let cold = clone_of(fixture, str::to_owned);
    let [warm_run, cold_run] = [fixture, &cold].map(|it| it.unbazel(&["sync", "--timings"]));
    assert_eq!(warm_run.code, cold_run.code, "{warm_run}");
    let [warm_tree, cold_tree] = [fixture, &cold].map(Fixture::tree);
    for (path, text) in &cold_tree {
        assert_eq!(warm_tree.get(path), Some(text), "{path} differs after\n{warm_run}");
    }
    assert_eq!(warm_tree.len(), cold_tree.len());
    let [warnings, expected] = [&warm_run, &cold_run].map(|it| it.stderr.split("phase  ").next());
    assert_eq!(warnings, expected);
    (warm_run.code == Some(0)).then(|| !warm_run.stderr.contains("\nloading "))
}

fn layers() -> Vec<String> {
    let package = |deps: &str| {
        format!(
            "package(default_visibility = ['//visibility:public'])\n\
             cc_library(name = 'lib', srcs = glob(['*.c']), copts = WARNINGS + only('a', ['-DA']), deps = [{deps}])\n\
             cc_test(name = 'test', srcs = ['c.cc'], deps = [':lib'], local_defines = ['LEVEL=1'])\n"
        )
    };
    ["", "'//p0:lib'", "'//p1:lib'", "'//p2:lib'"].map(package).into()
}

#[test]
fn everyday_edits_load_only_a_slice() {
    for arguments in [&[][..], &["--out", "out"]] {
        let fixture = converted(&layers(), arguments);
        let edits: [&dyn Fn(); 10] = [
            &|| fixture.edit("p0/BUILD", "LEVEL=1", "LEVEL=2"),
            &|| append(&fixture, "p1/BUILD", "# A comment.\n"),
            &|| fixture.write("p0/new.c", ""),
            &|| fixture.write("rest/notes.md", ""),
            &|| append(&fixture, "p1/BUILD", "cc_library(name = 'new', srcs = ['a.c'])\n"),
            &|| fixture.edit("p3/BUILD", "'//p2:lib'", "'//p2:lib', '//p0:lib'"),
            &|| fixture.edit("p2/BUILD", "'//p1:lib'", ""),
            &|| fs::remove_file(fixture.path("p0/b.c")).unwrap(),
            &|| fixture.edit("p1/BUILD", "cc_library(name = 'new', srcs = ['a.c'])", ""),
            &|| {
                ["p1/BUILD", "p3/BUILD"]
                    .iter()
                    .for_each(|it| fixture.edit(it, "LEVEL=1", "LEVEL=3"))
            },
        ];
        for (number, edit) in edits.iter().enumerate() {
            edit();
            assert_eq!(syncs_quickly(&fixture), Some(true), "edit {number}");
            let next = fixture.unbazel(&["sync", "--check", "--timings"]).success();
            assert!(!next.stderr.contains("slices"), "the cache is stale after edit {number}");
        }
    }
}

#[test]
fn edits_that_reach_other_files_take_a_whole_run() {
    let fixture = converted(&layers(), &[]);
    for (path, old, new) in [
        // Dependents get runfiles, then a condition.
        ("p0/BUILD", "deps = []", "data = ['data.txt'], deps = []"),
        ("p0/BUILD", "deps = []", "target_compatible_with = ['@platforms//os:linux'], deps = []"),
        // Other packages' local macros now override this one.
        ("p1/BUILD", "name = 'lib'", "name = 'lib', defines = ['LEVEL=0']"),
        // A new condition, a new repository, a new gap.
        ("p2/BUILD", "only('a'", "only('b'"),
        ("p3/BUILD", "'//p2:lib'", "'//p2:lib', '@dep'"),
        ("p3/BUILD", "cc_test(", "java_library(name = 'j')\ncc_test("),
        ("rules/defs.bzl", "-W1", "-W0"),
    ] {
        fixture.edit(path, old, new);
        assert_eq!(syncs_quickly(&fixture), Some(false), "{new}");
    }
}

#[test]
fn a_rule_that_reads_deep_into_its_dependencies_is_run_again() {
    let mut packages = layers();
    packages[3] += "headers(name = 'headers', of = '//p2:lib')\n";
    let fixture = converted(&packages, &[]);
    fixture.edit("p0/BUILD", "name = 'lib'", "name = 'lib', hdrs = ['a.h']");
    assert_eq!(syncs_quickly(&fixture), Some(false));
    assert!(fixture.read("p3/CMakeLists.txt").contains("p0/a.h"));
}

#[test]
fn a_revision_names_its_cause_and_keeps_what_people_added() {
    let fixture = converted(&layers(), &[]);
    append(&fixture, "p1/CMakeLists.txt", "# Mine.\n");
    fixture.unbazel(&["sync"]).success();
    fixture.edit("p1/BUILD", "LEVEL=1", "LEVEL=2");
    let before = fixture.tree();
    let check = fixture.unbazel(&["sync", "--check", "--timings"]).exits(1);
    assert!(!check.says("p1/BUILD changed").says("LEVEL=2").stderr.contains("loading"));
    assert_eq!(fixture.tree(), before);
    assert_eq!(syncs_quickly(&fixture), Some(true));
    assert!(fixture.read("p1/CMakeLists.txt").ends_with("# Mine.\n"));
}

#[test]
fn damaged_details_are_discarded() {
    let fixture = converted(&layers(), &[]);
    let path = fixture.path(".unbazel/cache/last-run-details");
    let outdated = fs::read(&path).unwrap();
    let damages: [&dyn Fn(Vec<u8>) -> Vec<u8>; 3] =
        [&|bytes| bytes[..bytes.len() / 2].to_vec(), &|_| Vec::new(), &|_| outdated.clone()];
    for (number, damage) in (1..).zip(damages) {
        fs::write(&path, damage(fs::read(&path).unwrap())).unwrap();
        fixture.edit("p1/BUILD", &format!("LEVEL={number}"), &format!("LEVEL={}", number + 1));
        assert_eq!(syncs_quickly(&fixture), Some(false));
    }
}

const PACKAGES: usize = 5;

/// The start of each call that a package can have, and whether it has it at first. Every package
/// keeps the first four, so that others can name them.
const CALLS: [(&str, bool); 12] = [
    ("cc_library(name = 'lib', srcs = glob(['*.c'])", true),
    ("cc_library(name = 'hidden', srcs = ['a.c'], tags = ['manual']", true),
    ("genrule(name = 'gen', outs = ['gen.h'], cmd = 'touch $@'", true),
    ("cc_binary(name = 'tool', srcs = ['a.c'], tags = ['manual']", true),
    ("cc_test(name = 'test', srcs = ['a.c']", true),
    ("cc_library(name = 'extra', hdrs = ['a.h']", false),
    ("cc_library(name = 'more', srcs = ['c.cc']", false),
    ("cc_binary(name = 'main', srcs = ['a.c']", false),
    ("py_test(name = 'py', srcs = ['main.py'], main = 'main.py'", false),
    ("filegroup(name = 'files', srcs = ['data.txt', '^:hidden']", false),
    ("headers(name = 'headers', of = '^:lib'", false),
    ("alias(name = 'other', actual = '^:lib'", false),
];
const KEPT: usize = 4;

/// Attributes, each with the starts of the calls that take it. `^` stands for an earlier package.
const ATTRS: [(&str, &str, &[&str]); 13] = [
    (
        "cc_",
        "deps",
        &["['^:lib']", "['^:hidden']", "only('a', ['^:hidden'])", "only('b', ['^:hidden'])"],
    ),
    ("cc_", "deps", &["['^:lib', '^:hidden']", "['@dep']", "only('b', ['@dep'])", "['^:gone']"]),
    (
        "cc_",
        "copts",
        &["WARNINGS", "WARNINGS + ['-O1']", "['-O2']", "only('a', ['-DA'])", "only('b', ['-DB'])"],
    ),
    ("cc_", "linkopts", &["['-static']", "['-lm']", "only('a', ['-lz'])"]),
    ("cc_", "defines", &["['M=1']", "['N=1']", "['N=2']"]),
    ("cc_", "local_defines", &["['M=2']", "['L=1']", "['L=2']"]),
    ("cc_", "includes", &["['.']", "['..']"]),
    ("cc_library", "textual_hdrs", &["['a.h']", "['gen.h']", "['^:gen.h']"]),
    ("cc_", "data", &["['data.txt']", "['^:data.txt']", "['^:tool']", "['^:gen']"]),
    ("genrule", "tools", &["['^:tool']", "['data.txt']"]),
    ("", "visibility", &["['//visibility:public']"]),
    ("", "testonly", &["True"]),
    (
        "",
        "target_compatible_with",
        &["['@platforms//os:linux']", "only('b', ['@platforms//:incompatible'])"],
    ),
];

/// The attributes of each call that a package has.
type Calls = BTreeMap<usize, BTreeMap<&'static str, String>>;

/// A package, a call, an attribute or the call itself, a value or none, and an earlier package.
type Edit = [usize; 5];

/// The first package stays as it is, since it has none before it.
fn edited(package: usize) -> usize {
    1 + package % (PACKAGES - 1)
}

fn apply(packages: &mut [Calls], [package, call, attr, value, earlier]: Edit) {
    let (calls, call) = (&mut packages[edited(package)], call % CALLS.len());
    let fitting: Vec<_> = ATTRS.iter().filter(|attr| CALLS[call].0.starts_with(attr.0)).collect();
    match (fitting.get(attr % (fitting.len() + 1)), calls.get_mut(&call)) {
        (Some((_, name, values)), Some(attrs)) => match values.get(value % (values.len() + 1)) {
            Some(text) => _ = attrs.insert(name, with_package(text, edited(package), earlier)),
            None => _ = attrs.remove(name),
        },
        (_, Some(attrs)) if call < KEPT => attrs.clear(),
        (_, Some(_)) => _ = calls.remove(&call),
        (_, None) => _ = calls.insert(call, BTreeMap::new()),
    }
}

fn with_package(text: &str, own: usize, earlier: usize) -> String {
    text.replace('^', &format!("//p{}", earlier % own.max(1)))
}

fn text_of(number: usize, calls: &Calls) -> String {
    let call = |(call, attrs): (&usize, &BTreeMap<&str, String>)| {
        let attrs: String =
            attrs.iter().map(|(name, value)| format!(", {name} = {value}")).collect();
        format!("{}{attrs})\n", with_package(CALLS[*call].0, number, number / 2))
    };
    calls.iter().map(call).collect()
}

/// Returns how many edits changed the output without a whole run, and how many took one.
fn replay(start: &[Edit], history: &[Edit]) -> [usize; 2] {
    let first: Calls =
        (0..CALLS.len()).filter(|it| CALLS[*it].1).map(|it| (it, BTreeMap::new())).collect();
    let mut packages = vec![first; PACKAGES];
    start.iter().for_each(|edit| apply(&mut packages, *edit));
    let texts: Vec<_> =
        packages.iter().enumerate().map(|(number, it)| text_of(number, it)).collect();
    let (fixture, mut counts) = (converted(&texts, &["--keep-going"]), [0, 0]);
    for &edit in history {
        let (number, before) = (edited(edit[0]), fixture.tree());
        let source = fixture.path(&format!("p{number}/new{}.c", edit[3] % 2));
        match edit[4] % 8 {
            0 if source.exists() => fs::remove_file(source).unwrap(),
            0 => fs::write(source, "").unwrap(),
            _ => apply(&mut packages, edit),
        }
        let text = format!("{LOAD}{}", text_of(number, &packages[number]));
        fixture.write(&format!("p{number}/BUILD"), &text);
        let is_quick = syncs_quickly(&fixture).expect("errors are gaps");
        let is_output = |(path, _): &(String, String)| path.contains("CMakeLists");
        if before.into_iter().filter(is_output).ne(fixture.tree().into_iter().filter(is_output)) {
            counts[usize::from(!is_quick)] += 1;
        }
    }
    counts
}

#[test]
fn random_histories_give_the_bytes_of_whole_runs() {
    let cases = std::env::var("UNBAZEL_HISTORIES").map_or(4, |count| count.parse().unwrap());
    let config = ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(u64::from(cases)),
        max_shrink_iters: 0,
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let edits = |count| prop::collection::vec(prop::array::uniform5(0..1_000_000usize), count);
    let counts = std::cell::Cell::new([0, 0]);
    proptest!(config, |(start in edits(0..60), history in edits(30..31))| {
        let ([quick, whole], so_far) = (replay(&start, &history), counts.get());
        counts.set([so_far[0] + quick, so_far[1] + whole]);
    });
    let [quick, whole] = counts.get();
    println!("{quick} revisions and {whole} whole runs changed the output");
    assert!(quick * 5 > quick + whole && whole > 0, "{quick} revisions, {whole} whole runs");
}
