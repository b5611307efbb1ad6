//! The generated text is what a maintainer would want to keep.

use proptest::prelude::*;

use super::converted;
use crate::support::{Fixture, names};

const MACROS: &str = r#"
-- MODULE.bazel --
module(name = "acme")
-- BUILD --
-- defs.bzl --
ACME_DEFAULT_COPTS = ["-Wall"] + select({"@platforms//os:windows": ["/W4"], "//conditions:default": []})

def net_test(name, deps):
    for family in ["ipv4", "ipv6", "unix"]:
        native.cc_test(
            name = name + "_" + family,
            srcs = [name + ".c"],
            args = [family],
            copts = ACME_DEFAULT_COPTS + ["-DFAMILY=" + family],
            tags = ["exclusive"] if family == "unix" else [],
            deps = deps,
        )
-- net/BUILD --
load("//:defs.bzl", "ACME_DEFAULT_COPTS", "net_test")

cc_library(name = "base", srcs = ["base.c"])

cc_library(
    name = "socket",
    srcs = ["socket.c"],
    hdrs = ["socket.h"],
    copts = ACME_DEFAULT_COPTS,
    visibility = ["//visibility:public"],
    deps = [
        ":base",  # for the resolver
    ],
)

net_test(name = "socket_test", deps = [":socket"])

cc_test(name = "plain_test", srcs = ["socket_test.c"], args = ["FAMILY"], data = ["socket.h"])
-- net/base.c --
int base;
-- net/socket.h --
-- net/socket.c --
int sockets;
-- net/socket_test.c --
#include <string.h>
#define TEXT(x) #x
#define OF(x) TEXT(x)
#undef unix
int main(int argc, char** argv) { return strcmp(argv[argc - 1], OF(FAMILY)) != 0; }
"#;

#[test]
fn names_comments_and_fan_out_are_kept() {
    let fixture = converted(MACROS);
    let text = fixture.read("net/CMakeLists.txt");
    insta::assert_snapshot!(text.split_once("\n# End of").unwrap().0);
    let tests = ["ipv4", "ipv6", "unix"].map(|family| format!("//net:socket_test_{family}"));
    let tests = tests.iter().map(String::as_str).chain(["//net:plain_test"]);
    assert_eq!(fixture.cmake(&[]).passing_tests(), names(tests));
}

const REPEATS: &str = r#"
-- MODULE.bazel --
module(name = "acme")
-- defs.bzl --
def sized_test(name):
    for size, library in [("small", "a"), ("middling", "b"), ("big", "c"), ("huge", "d")]:
        native.cc_test(
            name = name + "_" + size,
            srcs = ["test.c"],
            local_defines = ["SIZE=%d" % len(size)],
            args = [str(len(size))],
            deps = [":" + library],
        )
-- BUILD --
load(":defs.bzl", "sized_test")

COMMON_DEPS = [":a", ":b", ":c", ":d"]

[cc_library(name = name, srcs = [name + ".c"]) for name in ["a", "b", "c", "d"]]

cc_library(
    name = "first",
    linkopts = select({
        # Windows has no such library.
        "@platforms//os:windows": [],
        "//conditions:default": ["-lm"],
    }),
    deps = COMMON_DEPS,
)

cc_library(name = "second", deps = [":first"] + COMMON_DEPS)

sized_test(name = "read")

sized_test(name = "write")
-- a.c --
int a;
-- b.c --
int b;
-- c.c --
int c;
-- d.c --
int d;
-- test.c --
#include <stdlib.h>
int main(int argc, char** argv) { return atoi(argv[argc - 1]) != SIZE; }
"#;

#[test]
fn what_the_build_file_says_once_is_written_once() {
    let fixture = converted(REPEATS);
    let text = fixture.read("CMakeLists.txt");
    insta::assert_snapshot!(text.split_once("\n# End of").unwrap().0);
    assert_eq!(fixture.cmake(&[]).passing_tests().len(), 8);
}

const LONG_LISTS: &str = r#"
-- MODULE.bazel --
module(name = "acme")
-- BUILD --
-- defs.bzl --
def checked_test(name):
    native.cc_test(
        name = name,
        srcs = ["test.c"],
        copts = ["-Ipkg/hidden"] + select({"@platforms//os:windows": [], "//conditions:default": ["-DLAST=9"]}),
        data = [":samples"],
        deps = [":header"],
    )
-- pkg/BUILD --
load("//:defs.bzl", "checked_test")

filegroup(name = "samples", srcs = glob(["samples/*"]))

cc_library(name = "header", hdrs = ["hidden/name.h"])

genrule(name = "joined", srcs = [":samples"], outs = ["joined.txt"], cmd = "x=':'\ncat $(locations :samples) >$@; echo \"$$x\" >>$@")

checked_test(name = "one")

checked_test(name = "other")
-- pkg/hidden/name.h --
#define NAME(digit) "pkg/samples/" #digit
#define PATH(digit) NAME(digit)
-- pkg/test.c --
#include <stdio.h>
#include "name.h"
int main(void) { return !fopen(PATH(LAST), "r"); }
"#;

#[test]
fn files_and_options_with_paths_that_targets_share_are_named() {
    let fixture = Fixture::new(LONG_LISTS);
    (1..=9).for_each(|n| fixture.write(&format!("pkg/samples/{n}"), &n.to_string()));
    fixture.unbazel(&["convert", "--to", "cmake", "--strict"]).success();
    let text = fixture.read("pkg/CMakeLists.txt");
    insta::assert_snapshot!(text.split_once("\n# End of").unwrap().0);
    let tree = fixture.cmake(&[]);
    assert_eq!(tree.passing_tests(), names(["//pkg:one", "//pkg:other"]));
    let joined = std::fs::read_to_string(super::built(&tree, "pkg/joined.txt"));
    assert_eq!(joined.unwrap(), "123456789:\n");
}

// Bazel 7.7.1 builds either side alone, and reports an ArtifactPrefixConflictException for both.
#[test]
fn a_file_that_another_target_needs_as_a_folder_is_a_gap() {
    let fixture = Fixture::new(
        "-- MODULE.bazel --\nmodule(name = 'acme')\n-- BUILD --\n\
         py_binary(name = 'io', srcs = ['main.py'], main = 'main.py', tags = ['manual'])\n\
         py_test(name = 'net', srcs = ['main.py'], main = 'main.py')\n-- main.py --\n\
         -- io/BUILD --\npy_test(name = 't', srcs = ['t.py'])\n-- io/t.py --\n\
         -- net/deep/BUILD --\n\
         genrule(name = 'g', outs = ['g.txt'], cmd = 'touch $@', tags = ['manual'])\n",
    );
    fixture.unbazel(&["convert", "--to", "cmake"]).success();
    let gaps = fixture.read("unbazel-gaps-cmake.txt");
    assert!(gaps.contains("with //io:t, since 'io' would be a file and a folder"), "{gaps}");
    assert!(gaps.contains("with //:net, since 'net' would be a file and a folder"), "{gaps}");
    assert_eq!(fixture.cmake(&[]).passing_tests(), names(["//:net", "//io:t"]));
}

#[test]
fn names_too_long_for_a_file_system_stay_distinct() {
    let package = ["folder"; 40].join("/");
    let fixture = Fixture::new("-- MODULE.bazel --\nmodule(name = 'acme')\n");
    let build = "cc_library(name = 'a', srcs = ['a.c'])\ncc_library(name = 'b', srcs = ['b.c'])\n\
                 cc_test(name = 't', deps = [':a', ':b'])\n";
    fixture.write(&format!("{package}/BUILD"), build);
    fixture.write(&format!("{package}/a.c"), "int b(void);\nint main(void) { return b(); }\n");
    fixture.write(&format!("{package}/b.c"), "int b(void) { return 0; }\n");
    fixture.unbazel(&["convert", "--to", "cmake", "--strict"]).success();
    assert_eq!(fixture.cmake(&[]).passing_tests().len(), 1);
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(24))]

    /// A new target changes the file of its own package alone. Only the first of its kind may add to the support.
    #[test]
    fn a_new_target_changes_no_other_file(
        rule in "cc_library|cc_binary|cc_test",
        attributes in prop::sample::subsequence(vec![
            "copts = ACME_DEFAULT_COPTS",
            "linkopts = ['-la', '-lb', '-lc', '-ld', '-le', '-lf']",
            "data = ['x.h']",
            "deps = ['//net:socket']",
            "includes = ['.']",
            "local_defines = select({'@platforms//os:osx': ['A'], '//conditions:default': []})",
            "visibility = ['//visibility:public']",
        ], 0..=7),
        count in 1..4,
    ) {
        let fixture = Fixture::new(MACROS);
        let start = "load('//:defs.bzl', 'ACME_DEFAULT_COPTS')\ncc_library(name = 'old', srcs = ['x.c'])\n";
        for (path, text) in [("app/BUILD", start), ("app/x.c", ""), ("app/x.h", "")] {
            fixture.write(path, text);
        }
        fixture.unbazel(&["convert", "--to", "cmake", "--strict"]).success();
        let mut build = start.to_owned();
        for (first, count) in [(true, count), (false, 1)] {
            build.extend((0..count).map(|n| format!("{rule}(name = 'new_{first}{n}', srcs = ['x.c', 'x.h'], {})\n", attributes.join(", "))));
            fixture.write("app/BUILD", &build);
            let before = fixture.tree();
            fixture.unbazel(&["sync"]).success();
            let after = fixture.tree();
            let changed = after.iter().filter(|(path, text)| before.get(*path) != Some(text)).map(|(path, _)| path);
            let may_change = |path: &str| path.starts_with(".unbazel/") || (first && path.starts_with("unbazel-cmake/support/"));
            prop_assert_eq!(Vec::from_iter(changed.filter(|path| !may_change(path))), ["app/CMakeLists.txt"]);
        }
    }
}

#[test]
fn an_action_has_its_words_once_whatever_selects_are_among_them() {
    let fixture = converted(
        r#"
-- MODULE.bazel --
-- r.bzl --
def _impl(ctx):
    ctx.actions.run(executable = "touch", arguments = ctx.attr.words, outputs = [ctx.outputs.out])

r = rule(_impl, attrs = {"out": attr.output(), "words": attr.string_list()})
-- BUILD --
load(":r.bzl", "r")

[config_setting(name = name, define_values = {name: "1"}) for name in ["a", "b"]]
r(
    name = "r",
    out = "out",
    words = select({":a": ["for_a"], "//conditions:default": []}) + ["word%d" % index for index in range(60)] +
            select({":b": ["for_b"], "//conditions:default": []}),
)
"#,
    );
    let text = fixture.read("CMakeLists.txt");
    let counts = ["unbazel_action(", "for_a", "word59", "for_b"].map(|it| text.matches(it).count());
    assert_eq!(counts, [1; 4], "{text}");
}

#[test]
fn headers_of_one_name_that_cannot_hide_each_other_need_no_mirror() {
    let mut fixture = converted(
        r##"
-- MODULE.bazel --
-- BUILD --
load(":t.bzl", "optimised")

cc_library(name = "a", hdrs = ["a/util.h"])
cc_library(name = "b", hdrs = ["b/b.h"])
cc_library(name = "b_util", hdrs = ["b/util.h"])
cc_library(name = "searched", hdrs = ["c/util.h"], includes = ["c"])
genrule(name = "mode", outs = ["mode.h"], cmd = select({":opt": "echo 1 > $@", "//conditions:default": "echo 0 > $@"}))
config_setting(name = "opt", values = {"compilation_mode": "opt"})
cc_library(name = "lib", srcs = ["lib.c", "mode.h"], deps = [":a", ":b"])
optimised(name = "optimised", dep = ":lib")
cc_test(name = "plain_test", srcs = ["test.c"], deps = [":lib"], local_defines = ["MODE=0"])
cc_test(name = "optimised_test", srcs = ["test.c"], deps = [":optimised"], local_defines = ["MODE=1"])
-- t.bzl --
MODE = "//command_line_option:compilation_mode"
opt = transition(implementation = lambda _given, _attr: {MODE: "opt"}, inputs = [], outputs = [MODE])
optimised = rule(lambda ctx: [ctx.attr.dep[0][CcInfo]], attrs = {"dep": attr.label(cfg = opt)})
-- a/util.h --
-- b/b.h --
-- b/util.h --
-- c/util.h --
-- lib.c --
#include "a/util.h"
#include "b/b.h"
const int mode =
#include "mode.h"
;
-- test.c --
extern const int mode;
int main(void) { return mode != MODE; }
"##,
    );
    let text = fixture.read("CMakeLists.txt");
    let mut viewers = text.lines().filter(|line| line.contains("PROPERTIES UNBAZEL_VIEW_"));
    assert!(viewers.all(|line| line.contains("optimised_test")), "{text}");
    fixture.leave_bazel();
    assert_eq!(fixture.cmake(&[]).passing_tests(), names(["//:optimised_test", "//:plain_test"]));
}
