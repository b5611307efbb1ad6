//! `glob()` in the loader, in `glob.cmake` and in Cargo's support crate.

use std::fmt::Write;

use crate::support::Fixture;

/// Each file defines a symbol, from which a program can tell whether the file was compiled.
#[rustfmt::skip]
const FILES: [&str; 20] = [
    "a.c", "b.cc", "c.cpp", "d.cxx", "e.c++", "f.C", "g.cu", "h.cl", "i.S", "j.s", "k.asm", ".dot.c",
    "x/a.c", "x/a_test.c", "x/y/b.c", "x/y+z/ab.c", "x/.hidden/c.c", "x/tests/t.c", "x/sub/d.c",
    "x/sub/deep/e.c",
];

/// The arguments of a glob, and the files that it must find, in the order of [`FILES`].
const GLOBS: [(&str, &str); 6] = [
    ("['*.*']", "a.c b.cc c.cpp d.cxx e.c++ f.C g.cu h.cl i.S j.s k.asm"),
    ("['*'], exclude = ['*.*']", ".dot.c"),
    (
        "['**/*.c'], exclude = ['**/tests/**', '**/*_test.c']",
        "a.c x/a.c x/y/b.c x/y+z/ab.c x/.hidden/c.c",
    ),
    ("['x/**'], exclude = ['x/a.c', 'x/y/**']", "x/a_test.c x/y+z/ab.c x/.hidden/c.c x/tests/t.c"),
    ("['x/*/*.c'], exclude = ['x/y+z/*']", "x/y/b.c x/.hidden/c.c x/tests/t.c"),
    ("['**/*a*.c', '.*.c', 'a.c']", "a.c .dot.c x/a.c x/a_test.c x/y+z/ab.c"),
];

/// A workspace with a test for each glob. `mode` is the archive's entry in `[map]`: with `source`
/// the loader evaluates the globs, and with `overlay` the converted build does.
fn converted(back_end: &str, mode: &str) -> Fixture {
    let (mut members, mut symbols, mut checks) = (String::new(), String::new(), String::new());
    for (n, file) in FILES.iter().enumerate() {
        let code = match file.rsplit('.').next().unwrap() {
            "S" | "s" | "asm" => format!(".data\n.globl file{n}\nfile{n}: .byte 1"),
            _ => format!("char file{n} = 1;"),
        };
        writeln!(members, "-- @dep/{file} --\n{code}").unwrap();
        writeln!(symbols, "extern char file{n} __attribute__((weak));").unwrap();
        writeln!(checks, "if (&file{n}) strcat(found, \" {file}\");").unwrap();
    }
    let (mut libraries, mut tests) = (String::new(), String::new());
    for (n, (glob, files)) in GLOBS.iter().enumerate() {
        let rest = "alwayslink = True, linkstatic = True, visibility = ['//visibility:public']";
        writeln!(libraries, "cc_library(name = 'g{n}', srcs = glob({glob}), {rest})").unwrap();
        let rest = format!("deps = ['@dep//:g{n}'], env = {{'EXPECTED': ' {files}'}}");
        writeln!(tests, "cc_test(name = 't{n}', srcs = ['main.c'], {rest})").unwrap();
    }
    let fixture = Fixture::new(&format!(
        r#"
-- MODULE.bazel --
http_archive = use_repo_rule("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")
http_archive(name = "dep", urls = ["<<url dep>>"], sha256 = "<<sha256 dep>>", build_file = "//:dep.BUILD")
-- unbazel.toml --
[map]
"@dep" = "{mode}"
-- BUILD --
{tests}
-- dep.BUILD --
{libraries}
-- main.c --
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
{symbols}
int main(void) {{
  char found[999] = "";
  {checks}
  printf("found:%s\n", found);
  return strcmp(found, getenv("EXPECTED")) != 0;
}}
-- @dep/x/sub/BUILD --
{members}"#
    ));
    fixture.unbazel(&["convert", "--to", back_end, "--strict"]).success();
    let is_output = |path: &str| path.starts_with("unbazel-") && !path.contains("support");
    let names_a_match =
        fixture.tree().iter().any(|(path, text)| is_output(path) && text.contains("/b.cc"));
    assert_eq!(names_a_match, mode == "source");
    fixture
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs the weak symbols of ELF")]
fn every_copy_of_glob_finds_the_same_sources() {
    for mode in ["source", "overlay"] {
        assert_eq!(converted("cmake", mode).cmake(&[]).passing_tests().len(), GLOBS.len());
    }
    let run = converted("cargo", "overlay").cargo(&["test", "--workspace", "--", "--show-output"]);
    assert_eq!(run.success().stdout.matches("PASSED //").count(), GLOBS.len());
}
