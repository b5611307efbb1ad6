//! A change is synced without loading what it does not reach, and gives the bytes of a whole run.

use std::collections::BTreeMap;
use std::fs;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{clone_of, git};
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
load(":size.bzl", "size")
config_setting(name = "a", define_values = {"a": "1"})
config_setting(name = "b", define_values = {"b": "1"})
config_setting(name = "small", flag_values = {":size": "small"})
size(name = "size", build_setting_default = "large")
-- config/size.bzl --
size = rule(lambda ctx: [], build_setting = config.string(flag = True))
-- config/user/BUILD --
cc_library(
    name = "user",
    defines = select({"//config:a": ["A"], "//config:b": ["B"], "//config:small": ["S"], "//conditions:default": []}),
)
-- rules/BUILD --
-- rules/defs.bzl --
WARNINGS = ["-W1", "-W2", "-W3", "-W4", "-W5", "-W6"]

def only(key, items):
    return select({"//config:" + key: items, "//conditions:default": []})

def wrapped(name, **kwargs):
    native.cc_library(name = name, local_defines = ["WRAPPED=1"], **kwargs)

Sources = provider(fields = ["paths"])

def _collect(target, ctx):
    below = [dep[Sources].paths for dep in ctx.rule.attr.deps]
    return [Sources(paths = depset([f.path for f in ctx.rule.files.srcs], transitive = below))]

def _sources(ctx):
    out = ctx.actions.declare_file(ctx.label.name + ".txt")
    ctx.actions.write(out, "SOURCES=1 " + str(ctx.attr.of[Sources].paths.to_list()))
    return [DefaultInfo(files = depset([out]))]

_collector = aspect(_collect, attr_aspects = ["deps"])
sources = rule(_sources, attrs = {"of": attr.label(aspects = [_collector])})

_shrink = transition(implementation = lambda settings, attr: {"//config:size": "small"}, inputs = [], outputs = ["//config:size"])
shrunk = rule(lambda ctx: [DefaultInfo(files = depset(ctx.files.of))], attrs = {"of": attr.label(cfg = _shrink)})

def _headers(ctx):
    out = ctx.actions.declare_file(ctx.label.name + ".txt")
    ctx.actions.write(out, str([f.path for f in ctx.attr.of[CcInfo].compilation_context.headers.to_list()]))
    return [DefaultInfo(files = depset([out]))]

headers = rule(_headers, attrs = {"of": attr.label()})
"#;
const LOAD: &str =
    "load('//rules:defs.bzl', 'WARNINGS', 'headers', 'only', 'shrunk', 'sources', 'wrapped')\n";
const CMAKE: &[&str] = &["--to", "cmake"];
const CARGO: &[&str] = &["--to", "cargo"];
const SOURCES: [&str; 6] = ["a.c", "b.c", "c.cc", "a.h", "main.py", "data.txt"];

/// `packages` each have the sources, and the rest of the workspace is large enough for a revision to pay.
fn converted(packages: &[String], arguments: &[&str]) -> Fixture {
    let fixture = Fixture::new(SHARED);
    (0..20).for_each(|number| fixture.write(&format!("rest/{number}/BUILD"), ""));
    for (number, text) in packages.iter().enumerate() {
        fixture.write(&format!("p{number}/BUILD"), &format!("{LOAD}{text}"));
        SOURCES.iter().for_each(|name| fixture.write(&format!("p{number}/{name}"), ""));
    }
    fixture.unbazel(&[&["convert", "--offline"], arguments].concat()).success();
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
fn everyday_edits_need_no_whole_run() {
    for arguments in [CMAKE, CARGO, &["--to", "cmake", "--out", "out"]] {
        let fixture = converted(&layers(), arguments);
        let edits: [&dyn Fn(); 17] = [
            &|| fixture.edit("p0/BUILD", "LEVEL=1", "LEVEL=2"),
            &|| fixture.append("p1/BUILD", "# A comment.\n"),
            &|| fixture.edit("p1/BUILD", "cc_test(", "# About the test.\ncc_test("),
            &|| fixture.write("p0/new.c", ""),
            &|| fixture.write("rest/notes.md", ""),
            &|| fixture.append("p1/BUILD", "cc_library(name = 'new', srcs = ['a.c'])\n"),
            &|| fixture.edit("p3/BUILD", "'//p2:lib'", "'//p2:lib', '//p0:lib'"),
            &|| fixture.edit("p2/BUILD", "'//p1:lib'", ""),
            &|| fs::remove_file(fixture.path("p0/b.c")).unwrap(),
            &|| fixture.edit("p1/BUILD", "cc_library(name = 'new', srcs = ['a.c'])", ""),
            // These reach the files of other packages, or those that all share.
            &|| fixture.edit("p0/BUILD", "deps = []", "data = ['data.txt'], deps = []"),
            &|| {
                fixture.edit(
                    "p0/BUILD",
                    "deps = []",
                    "target_compatible_with = ['//config:b'], deps = []",
                )
            },
            &|| fixture.edit("p1/BUILD", "name = 'lib'", "name = 'lib', defines = ['LEVEL=0']"),
            &|| fixture.edit("p3/BUILD", "cc_test(", "java_library(name = 'j')\ncc_test("),
            &|| fixture.edit("rules/defs.bzl", "-W1", "-W0"),
            &|| {
                fixture.write(
                    "new/BUILD",
                    "cc_library(name = 'new', deps = ['//p0:lib'], hdrs = ['BUILD'])",
                )
            },
            &|| fixture.write("p0/p1/a.h", ""),
        ];
        for (number, edit) in edits.iter().enumerate() {
            edit();
            assert_eq!(syncs_quickly(&fixture), Some(true), "edit {number} under {arguments:?}");
            let next = fixture.unbazel(&["sync", "--check", "--timings"]).success();
            assert!(!next.stderr.contains("loading"), "the cache is lost after edit {number}");
        }
    }
}

#[test]
fn edits_that_reach_the_whole_project_take_a_whole_run() {
    let fixture = converted(&layers(), CMAKE);
    for (path, old, new) in [
        // A repository comes and goes, then an option changes, and then all of them might.
        ("p3/BUILD", "'//p2:lib'", "'//p2:lib', '@dep'"),
        ("p3/BUILD", ", '@dep'", ""),
        ("config/BUILD", "\"large\"", "\"huge\""),
        ("config/size.bzl", "flag = True", "flag = True, allow_multiple = False"),
        ("MODULE.bazel", "demo", "omed"),
    ] {
        fixture.edit(path, old, new);
        assert_eq!(syncs_quickly(&fixture), Some(false), "{new}");
    }
}

#[test]
fn rules_and_aspects_that_read_deep_into_their_dependencies_are_run_again() {
    let mut packages = layers();
    packages[3] += "headers(name = 'headers', of = '//p2:lib')\n\
        sources(name = 'one', of = '//p2:lib')\nsources(name = 'two', of = '//p1:lib')\n";
    let fixture = converted(&packages, CMAKE);
    fixture.edit("p0/BUILD", "name = 'lib'", "name = 'lib', hdrs = ['a.h']");
    assert_eq!(syncs_quickly(&fixture), Some(true));
    assert!(fixture.read("p3/CMakeLists.txt").contains("p0/a.h"));
    fixture.write("p0/new.c", "");
    assert_eq!(syncs_quickly(&fixture), Some(true));
    assert_eq!(fixture.read("p3/CMakeLists.txt").matches("p0/new.c").count(), 2);
}

#[test]
fn a_source_beside_others_of_its_kind_may_still_change_a_shared_file() {
    let fixture = converted(&layers(), CARGO);
    for number in 0..3 {
        assert!(!fixture.read("Cargo.toml").contains("parallel"));
        fixture.write(&format!("p1/new{number}.c"), "");
        assert_eq!(syncs_quickly(&fixture), Some(true));
    }
    assert!(fixture.read("Cargo.toml").contains("parallel"));
    let fixture = converted(&layers(), CMAKE);
    fixture.write("p1/a${b}.c", "");
    assert_eq!(syncs_quickly(&fixture), Some(true));
    assert!(fixture.read("unbazel-gaps-cmake.txt").contains("//p3:test"));
}

#[test]
fn a_path_into_another_repository_means_what_it_does_in_a_whole_run() {
    // Analysis comes to the repository between the two users, and later in the middle of the first.
    let user = |name: &str, deps: &str| {
        format!(
            "cc_library(name = '{name}', srcs = glob(['*.c']), copts = ['-Iexternal/dep+'], deps = [{deps}])\n"
        )
    };
    let bridge = "cc_library(name = 'bridge', deps = ['//p0:early', '@dep'])\n";
    let fixture =
        converted(&[user("early", ""), bridge.into(), user("late", "'//p1:bridge'")], CMAKE);
    for package in ["p0", "p2"] {
        fixture.write(&format!("{package}/new.c"), "");
        assert_eq!(syncs_quickly(&fixture), Some(true), "{package}");
    }
    fixture.edit("p0/BUILD", "deps = []", "deps = ['@dep']");
    assert_eq!(syncs_quickly(&fixture), Some(false));
    fixture.write("p0/other.c", "");
    assert!(syncs_quickly(&fixture).is_some());
}

#[test]
fn a_rule_of_the_same_name_from_another_file_is_another_rule() {
    let fixture = converted(&layers(), CMAKE);
    for word in ["one", "two"] {
        let text = format!(
            "def _say(ctx):\n    ctx.actions.write(ctx.outputs.out, 'said {word}')\n\
             say = rule(_say, attrs = {{'out': attr.output()}})\n"
        );
        fixture.write(&format!("rules/{word}.bzl"), &text);
        let call = format!("load('//rules:{word}.bzl', 'say')\nsay(name = 's', out = 's.txt')\n");
        fixture.write(&format!("{word}/BUILD"), &call);
        fixture.write(&format!("{word}/kept/BUILD"), &call);
    }
    fixture.unbazel(&["sync"]).success();
    fixture.edit("one/BUILD", "one.bzl", "two.bzl");
    assert_eq!(syncs_quickly(&fixture), Some(true));
    assert!(fixture.read("one/CMakeLists.txt").contains("said two"));
}

#[test]
fn a_gap_that_names_a_line_follows_it() {
    let mut packages = layers();
    packages[0] += "cc_library(name = 'broken', deps = [':none'], copts = ['$(NONE)'])\n";
    packages[1] += "cc_library(name = 'blocked', deps = ['//p0:broken'])\n";
    let fixture = converted(&packages, &["--to", "cmake", "--keep-going"]);
    let before = fixture.read("unbazel-gaps-cmake.txt");
    fixture.edit("p0/BUILD", "cc_test(", "\n\ncc_test(");
    assert_eq!(syncs_quickly(&fixture), Some(true));
    assert_ne!(fixture.read("unbazel-gaps-cmake.txt"), before);
}

/// A clone of a committed workspace in another folder, with a copy of `cache`.
fn restored(fixture: &Fixture, cache: &[(&str, Vec<u8>)]) -> Fixture {
    let clone = clone_of(fixture, str::to_owned);
    for words in [&["init"][..], &["add", "."], &["commit", "-m", "All"]] {
        git(&clone, words);
    }
    fs::create_dir_all(clone.path(".unbazel/cache")).unwrap();
    cache.iter().for_each(|(path, bytes)| fs::write(clone.path(path), bytes).unwrap());
    clone
}

#[test]
fn the_cache_serves_a_fresh_clone_unless_a_commit_has_brought_it() {
    let fixture = converted(&layers(), &["--to", "cmake", "--to", "cargo"]);
    let paths = [".unbazel/cache/last-run", ".unbazel/cache/last-run-details"];
    let cache = paths.map(|path| (path, fs::read(fixture.path(path)).unwrap()));
    let is_quick = |clone: &Fixture, code| {
        !clone.unbazel(&["sync", "--check", "--timings"]).exits(code).stderr.contains("\nloading ")
    };
    assert!(is_quick(&restored(&fixture, &cache), 0));

    // A pull request that lacks its output, and then one that has it.
    fixture.edit("p1/BUILD", "LEVEL=1", "LEVEL=2");
    fixture
        .write("new/BUILD", "cc_library(name = 'new', srcs = glob(['*.c']), data = glob(['*']))");
    fixture.write("new/new.c", "");
    assert!(is_quick(&restored(&fixture, &cache), 1));
    fixture.unbazel(&["sync"]).success();
    let clone = restored(&fixture, &cache);
    assert!(is_quick(&clone, 0));

    git(&clone, &["add", "--force", paths[0]]);
    assert!(!is_quick(&clone, 0));
}

#[test]
fn the_cache_of_another_folder_says_nothing_about_what_lies_beside_this_one() {
    let fixture = Fixture::new(
        "-- MODULE.bazel --\nbazel_dep(name = 'dep')\nlocal_path_override(module_name = 'dep', path = '../dep')\n\
         -- BUILD --\ncc_library(name = 'a', deps = ['@dep'])\n\
         -- ../dep/MODULE.bazel --\n-- ../dep/BUILD --\ncc_library(name = 'dep', defines = ['V=1'])\n",
    );
    fixture.unbazel(&["convert", "--to", "cmake", "--offline"]).success();
    let path = ".unbazel/cache/last-run";
    let clone = restored(&fixture, &[(path, fs::read(fixture.path(path)).unwrap())]);
    clone.write("../dep/MODULE.bazel", "");
    clone.write("../dep/BUILD", "cc_library(name = 'dep', defines = ['V=2'])\n");
    clone.unbazel(&["sync", "--check"]).exits(1).says("V=2");
}

#[test]
fn a_revision_names_its_cause_and_keeps_what_people_added() {
    let fixture = converted(&layers(), CMAKE);
    fixture.append("p1/CMakeLists.txt", "# Mine.\n");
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
    let fixture = converted(&layers(), CMAKE);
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
const CALLS: [(&str, bool); 18] = [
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
    ("sources(name = 'sources', of = '^:lib'", false),
    ("shrunk(name = 'shrunk', of = '^:tool'", false),
    ("wrapped(name = 'wrapped', srcs = ['a.c'], deps = ['^:lib']", false),
    ("cc_test(name = 'rare', srcs = ['a.c'], tags = ['manual']", false),
    ("test_suite(name = 'suite', tests = [':rare', '^:test']", false),
    ("java_library(name = 'java'", false),
];
const KEPT: usize = 4;

/// Attributes, each with the starts of the calls that take it. `^` stands for an earlier package.
const ATTRS: [(&str, &str, &[&str]); 15] = [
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
    ("cc_", "copts", &["only('small', ['-Os'])", "['-Iexternal/dep+']"]),
    ("cc_library", "hdrs", &["glob(['**/*.h'])", "['a.h']"]),
    ("cc_", "linkopts", &["['-static']", "['-lm']", "only('a', ['-lz'])"]),
    ("cc_", "defines", &["['M=1']", "['N=1']", "['N=2']"]),
    ("cc_", "local_defines", &["['M=2']", "['L=1']", "['L=2']"]),
    ("cc_", "includes", &["['.']", "['..']"]),
    ("cc_library", "textual_hdrs", &["['a.h']", "['gen.h']", "['^:gen.h']"]),
    ("cc_", "data", &["['data.txt']", "['^:data.txt']", "['^:tool']", "['^:gen']", "['^:java']"]),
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

/// Creates a file, or removes it if it is there.
fn toggle(fixture: &Fixture, path: &str, text: &str) {
    match fixture.path(path) {
        whole if whole.exists() => fs::remove_file(whole).unwrap(),
        _ => fixture.write(path, text),
    }
}

/// Makes an edit of any kind.
fn change(fixture: &Fixture, packages: &mut [Calls], edit: Edit) {
    let (number, choice) = (edited(edit[0]), edit[3]);
    let build_file = format!("p{number}/BUILD");
    match edit[4] % 16 {
        0 | 1 => toggle(fixture, &format!("p{number}/new{}.c", choice % 2), ""),
        // The last of these has the name of another package's header.
        2 => toggle(
            fixture,
            &format!("p{number}/{}", ["new.h", "sub/new.h", "p0/a.h"][choice % 3]),
            "",
        ),
        3 => {
            let mut lines = Vec::from_iter(fixture.read(&build_file).lines().map(str::to_owned));
            lines.insert(choice % (lines.len() + 1), format!("# Note {choice}."));
            fixture.write(&build_file, &(lines.join("\n") + "\n"));
        }
        4 => {
            let (word, text) =
                (["-W", "WRAPPED=", "SOURCES="][choice % 3], fixture.read("rules/defs.bzl"));
            fixture.write(
                "rules/defs.bzl",
                &text.replacen(word, &format!("{word}{}", choice % 10), 1),
            );
        }
        5 => {
            let text = format!("{LOAD}wrapped(name = 'new', deps = ['//p{number}:lib'])\n");
            toggle(fixture, &format!("p{number}/{}/BUILD", ["sub", "other"][choice % 2]), &text);
        }
        _ => {
            apply(packages, edit);
            fixture.write(&build_file, &format!("{LOAD}{}", text_of(number, &packages[number])));
        }
    }
}

/// Returns how many edits changed the output without a whole run, and how many took one.
fn replay(back_end: &[&str], start: &[Edit], history: &[Edit]) -> [usize; 2] {
    let first: Calls =
        (0..CALLS.len()).filter(|it| CALLS[*it].1).map(|it| (it, BTreeMap::new())).collect();
    let mut packages = vec![first; PACKAGES];
    start.iter().for_each(|edit| apply(&mut packages, *edit));
    let texts: Vec<_> =
        packages.iter().enumerate().map(|(number, it)| text_of(number, it)).collect();
    let (fixture, mut counts) =
        (converted(&texts, &[back_end, &["--keep-going"]].concat()), [0, 0]);
    for &edit in history {
        change(&fixture, &mut packages, edit);
        let before = fixture.tree();
        let is_quick = syncs_quickly(&fixture).expect("errors are gaps");
        if before != fixture.tree() {
            counts[usize::from(!is_quick)] += 1;
        }
    }
    counts
}

#[test]
fn random_histories_give_the_bytes_of_whole_runs_to_cmake() {
    random_histories(CMAKE);
}

#[test]
fn random_histories_give_the_bytes_of_whole_runs_to_cargo() {
    random_histories(CARGO);
}

fn random_histories(back_end: &[&str]) {
    let cases = std::env::var("UNBAZEL_HISTORIES").map_or(2, |count| count.parse().unwrap());
    let config = ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(u64::from(cases) * 2 + u64::from(back_end == CARGO)),
        max_shrink_iters: 0,
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let edits = |count| prop::collection::vec(prop::array::uniform5(0..1_000_000usize), count);
    let counts = std::cell::Cell::new([0, 0]);
    proptest!(config, |(start in edits(20..120), history in edits(30..31))| {
        let ([quick, whole], so_far) = (replay(back_end, &start, &history), counts.get());
        counts.set([so_far[0] + quick, so_far[1] + whole]);
    });
    let [quick, whole] = counts.get();
    println!("{quick} revisions and {whole} whole runs changed the output");
    assert!(quick > whole, "{quick} revisions, {whole} whole runs");
}
