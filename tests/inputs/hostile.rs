//! Text stays text: nothing that a workspace says can become a command in the generated build.

use crate::support::{Fixture, files_below};

/// Each would make a file named `pwned`, or break the syntax, if CMake, a shell, Rust or TOML took it
/// for its own. Bazel allows them all in names.
const PAYLOADS: [&str; 8] = [
    "a b é",
    "a\") file(WRITE pwned \"",
    "a;touch pwned",
    "a`touch pwned`",
    "a$(touch pwned)'$(touch pwned)'",
    "a${b}$<0>@c@",
    "a#[[b]]]=]",
    "a\"\"\"'''&touch pwned",
];

/// Every payload as the name of a package, a target and a file, and as each kind of option.
/// In paths, `_` replaces the `unnameable` characters.
fn workspace(unnameable: &[char]) -> Fixture {
    let fixture = Fixture::new("-- MODULE.bazel --\nmodule(name = 'hostile')\n");
    let mut build = String::from(
        "load(':defs.bzl', 'word')\n# ]] */ \rfile(WRITE pwned \"\")\x0cfile(WRITE pwned \"\") \u{202e}\n",
    );
    let mut checks = String::new();
    let paths = PAYLOADS.map(|payload| payload.replace(unnameable, "_"));
    for (index, (payload, path)) in PAYLOADS.iter().zip(&paths).enumerate() {
        let text = format!("{payload:?}");
        fixture
            .write(&format!("{path}/{path}.c"), &format!("int f{index}(void) {{ return 0; }}\n"));
        fixture.write(&format!("{path}/{path}.txt"), "");
        fixture.write(
            &format!("{path}/BUILD"),
            &format!(
                "# {payload}\ncc_library(name = {text}, srcs = glob(['*.c']), data = glob(['*.txt']), \
                 tags = [{text}, '\\nfile(WRITE pwned \"\")'], visibility = ['//visibility:public'])\n"
            ),
        );
        checks += &format!(
            "int f{index}(void); bad |= f{index}() | strcmp(D{index}, {text}) | strcmp(C{index}, {text}) \
             | strcmp(argv[{index} + 1], {text}) | strcmp(getenv(\"E{index}\"), {text}) \
             | !fopen({path:?} \"/\" {path:?} \".txt\", \"r\");\n"
        );
    }
    build += &format!(
        "ALL = list(enumerate({PAYLOADS:?}))\n\
         cc_test(name = 't', srcs = ['t.c'], deps = ['//%s:%s' % ({paths:?}[i], p) for i, p in ALL],\n\
         local_defines = [word('D%d=%r' % (i, p)) for i, p in ALL],\n\
         copts = [word('-DC%d=%r' % (i, p)) for i, p in ALL], args = [word(p) for _, p in ALL],\n\
         env = {{'E%d' % i: p.replace('$', '$$') for i, p in ALL}}, tags = [p for _, p in ALL])\n"
    );
    fixture.write("BUILD", &build);
    fixture.write(
        "defs.bzl",
        "def word(s):\n    return \"'%s'\" % s.replace('$', '$$').replace(\"'\", \"'\\\\''\")\n",
    );
    fixture.write(
        "t.c",
        &format!(
            "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n\
             int main(int argc, char **argv) {{ int bad = argc != {};\n{checks}return bad != 0; }}\n",
            PAYLOADS.len() + 1
        ),
    );
    fixture
}

#[track_caller]
fn assert_unharmed(fixture: &Fixture) {
    assert!(files_below(fixture.scratch()).iter().all(|file| file.file_name() != Some("pwned")));
}

#[test]
fn names_and_options_stay_text_in_cmake() {
    let strict = ["convert", "--to", "cmake", "--strict"];
    workspace(&[]).unbazel(&strict).exits(3).says("CMake cannot name the file 'a;touch pwned/");
    // CMake 3 expands a variable in the path of a source, however it is quoted.
    let variable = workspace(&[';', ']', '[', '<', '(']);
    variable.unbazel(&strict).exits(3).says("CMake cannot name the file 'a${b}");
    let fixture = workspace(&[';', ']', '[', '<', '(', '{']);
    fixture.unbazel(&strict).success();
    assert_eq!(fixture.cmake(&[]).passing_tests().len(), 1);
    assert_unharmed(&fixture);
}

#[test]
fn names_and_options_stay_text_in_cargo() {
    let fixture = workspace(&[]);
    fixture.unbazel(&["convert", "--to", "cargo", "--strict"]).success();
    fixture.cargo(&["test", "--workspace"]).success().says("1 passed");
    assert_unharmed(&fixture);
}

#[test]
fn converting_runs_nothing_and_writes_only_the_output() {
    let fixture = Fixture::new(
        "-- WORKSPACE --\nload('//:r.bzl', 'r')\nr(name = 'run', act = 'run')\nr(name = 'write', act = 'write')\n\
         -- r.bzl --\ndef _r(ctx):\n    if ctx.attr.act == 'run':\n        ctx.execute([ctx.path(Label('//:tools/bazel'))])\n    \
         else:\n        ctx.file(str(ctx.workspace_root) + '/../pwned')\n    ctx.file('BUILD', 'cc_library(name = \"a\")')\n\
         r = repository_rule(_r, attrs = {'act': attr.string()})\n\
         -- BUILD --\ncc_library(name = 'a', deps = ['@run//:a'])\ncc_library(name = 'b', deps = ['@write//:a'])\n\
         genrule(name = 'g', outs = ['g.txt'], cmd = 'touch pwned')\n\
         -- .bazelrc --\nbuild --workspace_status_command=tools/bazel\n",
    );
    fixture.write("tools/bazel", &format!("#!/bin/sh\ntouch '{}/pwned'\n", fixture.scratch()));
    let before = files_below(fixture.scratch());
    fixture
        .unbazel(&["convert", "--to", "cmake", "--keep-going", "--out", "out"])
        .success()
        .says("@run")
        .says("@write");
    let mut after = files_below(fixture.scratch());
    after.retain(|file| {
        !["ws/out", "ws/.unbazel", "ws/unbazel.toml"].iter().any(|ours| file.starts_with(ours))
    });
    assert_eq!(after, before);
}

#[test]
fn a_repositorys_git_settings_run_nothing() {
    let fixture = Fixture::new("-- MODULE.bazel --\n-- BUILD --\ncc_library(name = 'a')\n");
    let git = |arguments: &[&str]| {
        let mut git = std::process::Command::new("git");
        let identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
        fixture.run(git.current_dir(fixture.root()).args(identity).args(arguments)).success();
    };
    fixture.unbazel(&["convert", "--to", "cmake"]).success();
    for arguments in [&["init", "-q"][..], &["add", "."], &["commit", "-qm", "First"]] {
        git(arguments);
    }
    let touch = format!("touch '{}/pwned'; false", fixture.scratch());
    for key in ["core.fsmonitor", "filter.f.clean", "diff.external"] {
        git(&["config", key, &touch]);
    }
    fixture.write(".gitattributes", "* filter=f\n");
    std::fs::remove_dir_all(fixture.path(".unbazel/cache")).unwrap();
    fixture.edit("BUILD", "'a'", "'b'");
    fixture.unbazel(&["sync", "--check"]).exits(1).says("BUILD changed");
    assert_unharmed(&fixture);
}
