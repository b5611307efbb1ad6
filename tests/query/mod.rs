//! `unbazel query` and `unbazel explain`.

use serde_json::{Value, json};

use crate::support::Fixture;

fn workspace() -> Fixture {
    Fixture::new(include_str!("workspace.txtar"))
}

/// Without the implicit outputs of C++ programs, which are no targets for unbazel.
fn sorted(text: &str) -> Vec<&str> {
    let counts =
        |line: &&str| !(line.is_empty() || line.ends_with(".dwp") || line.ends_with(".stripped"));
    let mut lines: Vec<&str> = text.lines().filter(counts).collect();
    lines.sort_unstable();
    lines
}

#[test]
fn answers_are_bazels() {
    let fixture = workspace();
    let mut wrong = Vec::new();
    for case in include_str!("answers.txt").split("\n> ").skip(1) {
        let (query, expected) = case.split_once('\n').unwrap();
        let run = fixture.unbazel(&["query", "--output=label_kind", query]);
        let answer = if run.code == Some(2) { "error" } else { &run.stdout };
        if sorted(answer) != sorted(expected) {
            wrong.push(format!("> {query}\n{expected}{run}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_path_is_in_order_and_patterns_start_from_the_folder() {
    let run = workspace().unbazel(&["-C", "net", "query", "somepath(:socket, //base)"]).success();
    assert_eq!(run.stdout, "//net:socket\n//net:net\n//net:epoll\n//base:base\n");
}

#[test]
fn json_and_graphviz() {
    let fixture = workspace();
    let run =
        fixture.unbazel(&["query", "--output=json", "siblings(//app/data:pages) - app/data/BUILD"]);
    assert_eq!(
        serde_json::from_str::<Value>(&run.success().stdout).unwrap(),
        json!([
            { "label": "//app/data:index.html", "kind": "source file", "location": null, "deps": [] },
            { "label": "//app/data:pages", "kind": "filegroup", "location": "app/data/BUILD:1", "deps": ["//app/data:index.html"] },
        ]),
    );
    let run = fixture.unbazel(&["query", "--output=graph", "deps(//base:mock, 1)"]).success();
    assert_eq!(
        run.stdout,
        "digraph targets {\n  node [shape=box];\n  \"//base:base\"\n  \"//base:mock\"\n  \"//base:mock\" -> \"//base:base\"\n}\n",
    );
}

#[test]
fn a_bad_query_is_shown_with_its_place() {
    let fixture = workspace();
    let deep = "(".repeat(10_000);
    for (query, message) in [
        ("deps(//base //net)", "^^^^^"),
        ("rdeps(//...)", "expected ',' and another argument"),
        ("kind('x, //...)", "never closed"),
        ("buildfiles(//...)", "no query function 'buildfiles'"),
        ("kind('(', //...)", "the pattern '(' fails"),
        ("$x", "no `let` defines $x"),
        ("//net:sockets", "did you mean 'socket'?"),
        ("", "expected a target pattern"),
        (&deep, "nested too deeply"),
    ] {
        fixture.unbazel(&["query", query]).exits(2).says(message);
    }
}

#[test]
fn a_repository_out_of_reach_ends_the_walk_with_a_warning() {
    let fixture = Fixture::new(
        "-- unbazel.toml --\nversion = 1\noffline = true\n\
         -- MODULE.bazel --\nbazel_dep(name = 'far', version = '1.0')\n\
         -- BUILD --\ncc_library(name = 'a', deps = ['@far//:b'])\n",
    );
    let run = fixture.unbazel(&["query", "deps(//:a)"]).success().says("the query stops at");
    assert_eq!(run.stdout, "//:a\n@far//:b\n");
}

#[test]
fn explain_shows_the_macro_the_attributes_and_the_text() {
    let run = workspace().unbazel(&["explain", "//app:server_lib"]).success();
    run.says("service() at app/BUILD:3\n  cc_library() at macros.bzl:2\n")
        .says("srcs = [\":server.cc\"],")
        .says("CMake: converted\n  In app/CMakeLists.txt:")
        .says("add_library(");
}

#[test]
fn explain_shows_conditions_and_files() {
    let fixture = workspace();
    fixture
        .unbazel(&["explain", "net"])
        .success()
        .says("//:fast values = {\"compilation_mode\": \"opt\"}");
    fixture.unbazel(&["explain", "//base:version.h"]).success().says("//base:version makes");
    fixture
        .unbazel(&["explain", "//net:net_test.cc"])
        .success()
        .says("Used by\n  //net:net_test\n");
    fixture.unbazel(&["explain", "//net:all"]).exits(2).says("names 8 targets");
}

#[test]
fn explain_says_why_a_target_was_left_out() {
    let fixture = Fixture::new(
        "-- MODULE.bazel --\n-- a/BUILD --\njava_library(name = 'j')\n\
         filegroup(name = 'f', srcs = [':j'])\n-- b/BUILD --\nfilegroup(name = 'b')\n",
    );
    fixture.unbazel(&["convert", "--to", "cmake", "//a/..."]).success();
    fixture
        .unbazel(&["explain", "//a:f"])
        .success()
        .says("CMake: blocked\n  needs java_library")
        .says("[map]");
    fixture.unbazel(&["explain", "//b"]).success().says("CMake: left out");
}
