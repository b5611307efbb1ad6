//! Input that would never end, or never fit, gets exit code 2 and names its file and the limit.

use crate::support::Fixture;

/// A workspace whose BUILD file calls a macro with this body.
fn calling(body: &str) -> Fixture {
    let fixture = Fixture::new(
        "-- MODULE.bazel --\n-- app/BUILD --\nload('//:defs.bzl', 'f')\nf()\n-- BUILD --\n",
    );
    let lines: String = body.lines().map(|line| format!("    {line}\n")).collect();
    fixture.write("defs.bzl", &format!("def f():\n{lines}"));
    fixture
}

#[track_caller]
fn assert_stops(fixture: &Fixture, options: &[&str], words: &[&str]) {
    let before = fixture.tree();
    let run = fixture.unbazel(&[&["convert", "--to", "cmake"], options].concat());
    words.iter().fold(run.exits(2), |run, word| run.says(word));
    assert_eq!(fixture.tree(), before);
}

#[test]
fn values_cannot_grow_without_end() {
    for (body, words) in [
        ("x = [0] * 2000000000", ["defs.bzl:2", "the limit is"]),
        ("s = 'x'\nfor _ in range(60):\n    s += s", ["app/BUILD", "MiB of memory"]),
        ("s = 'x' * 50000000\ns.join([s] * 1000)", ["app/BUILD", "MiB of memory"]),
        ("list(range(2000000000))", ["defs.bzl", "MiB of memory"]),
    ] {
        assert_stops(&calling(body), &[], &words);
    }
}

#[test]
fn an_endless_loop_ends_the_run_however_many_packages_have_it() {
    let fixture =
        calling("for a in range(2000000000):\n    for b in range(2000000000):\n        pass");
    for index in 0..500 {
        fixture.write(&format!("p{index}/BUILD"), &fixture.read("app/BUILD"));
    }
    assert_stops(&fixture, &["--keep-going"], &["BUILD", "which is the limit"]);
}

#[test]
fn an_endless_loop_in_a_repository_rule_is_named() {
    let fixture = calling("native.alias(name = 'a', actual = '@r//:a')");
    let rule = "def _impl(ctx):\n    for a in range(2000000000):\n        for b in range(2000000000):\n            pass\n\
                r = repository_rule(_impl)\n";
    fixture.write("r.bzl", rule);
    fixture.write("MODULE.bazel", "use_repo_rule('//:r.bzl', 'r')(name = 'r')\n");
    assert_stops(&fixture, &[], &["@r", "which is the limit"]);
}

#[test]
fn the_limit_on_the_heap_names_what_passed_it() {
    let flood = "x = 'x' * 60000\nall = []\nfor i in range(100000):\n    all.append(x + str(i))";
    assert_stops(&calling(flood), &[], &["app/BUILD needs more than"]);
}

#[test]
fn one_instruction_cannot_compute_without_end() {
    let fixture =
        calling("a, b = [], []\nfor _ in range(60):\n    a, b = [a, a], [b, b]\nreturn a == b");
    assert_stops(&fixture, &[], &["app/BUILD computes for more than 10 seconds"]);
}

#[test]
fn recursion_and_nesting_have_limits() {
    assert_stops(&calling("f()"), &[], &["defs.bzl:2", "nested more than 1000 deep"]);
    let brackets = format!("x = {}{}", "[".repeat(100_000), "]".repeat(100_000));
    assert_stops(&calling(&brackets), &[], &["defs.bzl:2", "nested more than 200 deep"]);
    let sum = format!("x = 1{}", " + 1".repeat(100_000));
    assert_stops(&calling(&sum), &[], &["defs.bzl:2", "more than 2500 operations"]);
}

#[test]
fn a_value_that_is_deeper_than_the_stack_is_an_error() {
    let fixture = calling("x = ()\nfor _ in range(6000000):\n    x = (x,)\nreturn x");
    fixture.append("defs.bzl", "DEEP = f()\n");
    assert_stops(&fixture, &[], &["defs.bzl", "which is the limit"]);
}

#[test]
fn a_rule_that_runs_away_is_named() {
    let fixture = Fixture::new(
        "-- MODULE.bazel --\n-- BUILD --\nload(':r.bzl', 'r')\nr(name = 'a')\n-- r.bzl --\n\
         def _r(ctx):\n    s = 'x'\n    for _ in range(60):\n        s += s\nr = rule(_r)\n",
    );
    assert_stops(&fixture, &[], &["//:a (BUILD:2)", "MiB of memory"]);
}

#[test]
fn transitions_cannot_make_configurations_without_end() {
    let fixture = Fixture::new(
        "-- MODULE.bazel --\n-- BUILD --\nload(':r.bzl', 'flag', 'r')\n\
         flag(name = 'n', build_setting_default = 0)\nr(name = 'a', dep = ':a')\n-- r.bzl --\n\
         flag = rule(lambda ctx: [], build_setting = config.int(flag = True))\n\
         up = transition(implementation = lambda s, _: {'//:n': s['//:n'] + 1}, inputs = ['//:n'], outputs = ['//:n'])\n\
         r = rule(lambda ctx: [], attrs = {'dep': attr.label(cfg = up)})\n",
    );
    assert_stops(&fixture, &["--keep-going"], &["BUILD:3", "more than 10000 configurations"]);
}

#[test]
fn links_that_loop_and_files_that_are_no_text_are_errors() {
    let fixture = calling("native.filegroup(name = 'all', srcs = native.glob(['**']))");
    fixture.write("app/data/a.txt", "");
    std::os::unix::fs::symlink(".", fixture.path("app/data/again")).unwrap();
    fixture.unbazel(&["status"]).exits(2).says("app/data/again").says("would never end");

    let fixture = calling("pass");
    fixture.write("app/BUILD", "\x7fELF\0\0\x01");
    fixture.unbazel(&["status"]).exits(2).says("app/BUILD").says("binary");

    std::fs::remove_file(fixture.path("app/BUILD")).unwrap();
    let pipe = std::process::Command::new("mkfifo").arg(fixture.path("app/BUILD")).status();
    assert!(pipe.unwrap().success());
    fixture.unbazel(&["status"]).exits(2).says("app/BUILD").says("not a plain file");
}

#[test]
fn links_cannot_multiply_without_end() {
    let fixture = calling("pass");
    for level in 0..30 {
        fixture.write(&format!("d{level}/file"), "");
        for name in ["a", "b", "c"] {
            let link = fixture.path(&format!("d{level}/{name}"));
            std::os::unix::fs::symlink(format!("../d{}", level + 1), link).unwrap();
        }
    }
    assert_stops(&fixture, &[], &["below the link d", "which is the limit"]);
}

#[test]
fn a_chain_of_ten_thousand_libraries_is_no_runaway() {
    let fixture = calling(
        "for i in range(10000):\n    native.cc_library(name = 't%d' % i, deps = ['t%d' % (i + 1)] if i < 9999 else [])",
    );
    fixture.unbazel(&["convert", "--to", "cmake"]).success().says("Converted 10000 of 10000");
}
