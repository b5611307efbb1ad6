//! A project gets only those parts of the support that it uses, and behaves as it would with all.

use super::{built, converted, read, run};
use crate::support::{Fixture, names};

fn support(fixture: &Fixture) -> Vec<String> {
    let names = fixture.tree().into_keys();
    names.filter_map(|it| Some(it.strip_prefix("unbazel-cmake/support/")?.to_owned())).collect()
}

const WITH_PACKAGE: &str = r#"
-- MODULE.bazel --
module(name = "acme")
-- unbazel.toml --
[map]
"@absent" = { cmake = "Absent", targets = ["Absent::absent"] }
-- BUILD --
cc_library(name = "free", srcs = ["main.cc"])
cc_test(name = "free_test", deps = [":free"])
cc_test(name = "bound_test", deps = [":free", "@absent"])
-- main.cc --
int main() { return 0; }
-- package/AbsentConfig.cmake --
add_library(Absent::absent INTERFACE IMPORTED)
"#;

#[test]
fn programs_that_link_a_missing_package_are_left_out_without_a_search() {
    let fixture = converted(WITH_PACKAGE);
    assert!(!support(&fixture).contains(&"dependencies.cmake".to_owned()));
    let (tree, configured) = fixture.try_cmake(".", &[]);
    configured.success().says("acme.bound_test: CMake did not find Absent::absent");
    assert_eq!(tree.passing_tests(), names(["//:free_test"]));
    tree.build(&["--target", "acme.bound_test"]).exits(1).says("did not find Absent::absent");

    let tree = fixture.cmake(&[&format!("-DAbsent_DIR={}", fixture.path("package"))]);
    assert_eq!(tree.passing_tests(), names(["//:bound_test", "//:free_test"]));
}

#[test]
fn what_needs_such_a_program_is_left_out_too() {
    let fixture = converted(WITH_PACKAGE);
    fixture.append("BUILD", "cc_test(name = 'user', deps = [':free'], data = [':bound_test'])\n");
    fixture.unbazel(&["sync"]).success();
    assert_eq!(fixture.cmake(&[]).passing_tests(), names(["//:free_test"]));
}

#[test]
fn an_argument_that_no_converted_test_needs_is_refused_by_name() {
    let fixture = converted(
        "-- MODULE.bazel --\nmodule(name = 'acme')\n-- main.c --\nint main(void) { return 0; }\n\
         -- BUILD --\ncc_test(name = 'test', srcs = ['main.c'])\n",
    );
    fixture.append("CMakeLists.txt", "unbazel_test(acme.test //:again TAGS a ARGS exclusive)\n");
    let mine = "add_executable(mine main.c)\nunbazel_test(mine //:mine DATA main.c SHARDS 2)\n";
    fixture.append("CMakeLists.txt", mine);
    fixture.try_cmake(".", &[]).1.exits(1).says("//:mine is FLAKY or MANUAL, or has SHARDS");

    fixture.edit("BUILD", "srcs", "flaky = True, srcs");
    fixture.unbazel(&["sync"]).success();
    let all = names(["//:again", "//:mine shard 1", "//:mine shard 2", "//:test"]);
    assert_eq!(fixture.cmake(&[]).passing_tests(), all);

    fixture.edit("BUILD", "flaky = True, ", "");
    let before = fixture.tree();
    fixture.unbazel(&["sync"]).exits(2).says("has a test with SHARDS");
    assert_eq!(fixture.tree(), before);
}

const TEMPLATES: &str = r##"
-- MODULE.bazel --
module(name = "acme")
bazel_dep(name = "bazel_skylib", version = "1.7.1")
-- BUILD --
load("@bazel_skylib//rules:expand_template.bzl", "expand_template")
load("@bazel_skylib//rules:write_file.bzl", "write_file")

expand_template(
    name = "fill",
    out = "filled.h",
    substitutions = {"@FIRST@": "@SECOND@;", "@SECOND@": "${NAME}"},
    template = "filled.h.in",
)
write_file(name = "write", out = "written.h", content = ["#define ONE 1", "#define TWO 2"])
cc_binary(name = "show", srcs = ["filled.h", "show.c", "written.h"])
-- show.c --
#include <stdio.h>
#include "filled.h"
#include "written.h"
int main(void) { return printf("%s %d", TEXT, ONE + TWO) < 0; }
"##;

#[test]
fn stock_commands_make_the_headers_that_only_compilers_read() {
    let fixture = Fixture::new(TEMPLATES);
    fixture.write("filled.h.in", "#define TEXT \\\r\n  \"$<CONFIG> @FIRST@ [\"\r\n");
    fixture.unbazel(&["convert", "--to", "cmake", "--offline", "--strict"]).success();
    assert!(!support(&fixture).contains(&"texts.cmake".to_owned()));
    let tree = fixture.cmake(&[]);
    tree.build(&[]).success();
    run(built(&tree, "show"), &[]).success().says("$<CONFIG> ${NAME}; [ 3");

    fixture.write("filled.h.in", "#define TEXT \"edited\"\r\n");
    tree.build(&[]).success();
    run(built(&tree, "show"), &[]).success().says("edited 3");

    // A command can tell line ends apart.
    fixture.append(
        "BUILD",
        "genrule(name = 'copy', srcs = ['filled.h'], outs = ['copied'], cmd = 'cp $< $@')\n",
    );
    fixture.unbazel(&["sync"]).success();
    tree.build(&[]).success();
    assert_eq!(read(&tree, "copied"), "#define TEXT \"edited\"\r\n");
}

const PYTHON: &str = r#"
-- MODULE.bazel --
module(name = "acme")
-- app/BUILD --
config_setting(name = "loud", define_values = {"loud": "1"})
genrule(name = "word", outs = ["word.txt"], cmd = "printf made > $@")
py_library(
    name = "words",
    srcs = ["deep/words.py"],
    data = ["word.txt"] + select({":loud": ["loud.txt"], "//conditions:default": []}),
)
py_test(name = "main", srcs = ["main.py"], deps = [":words"])
-- app/loud.txt --
-- app/deep/words.py --
WORD = "word.txt"
-- app/main.py --
import os
from app.deep import words

here = os.path.dirname(__file__)
print(sorted(set(os.listdir(here)) - {"__pycache__"}), open(f"{here}/{words.WORD}").read())
"#;

#[test]
fn a_python_program_with_few_files_lists_them() {
    let fixture = converted(PYTHON);
    assert!(!support(&fixture).contains(&"runfiles.cmake".to_owned()));
    for (option, loud) in [("-DACME_DEFINE_LOUD=1", "'loud.txt', "), ("-DACME_DEFINE_LOUD=", "")] {
        let tree = fixture.cmake(&[option]);
        assert_eq!(tree.passing_tests(), names(["//app:main"]));
        let files = format!("['__init__.py', 'deep', {loud}'main', 'main.py', 'word.txt'] made");
        run(built(&tree, "app/main"), &[]).success().says(&files);
        tree.build(&[]).success().says("no work to do");
    }
}

#[test]
fn own_text_keeps_its_sets_of_runfiles_when_the_generated_text_has_none() {
    let fixture = Fixture::new(PYTHON);
    fixture.write("other/BUILD", "py_test(name = 't', srcs = ['t.py'], deps = ['//app:words'])\n");
    fixture.write("other/t.py", "");
    fixture.unbazel(&["convert", "--to", "cmake", "--offline", "--strict"]).success();
    fixture.append("app/CMakeLists.txt",
        "add_custom_target(mine ALL)\n\
         unbazel_py_binary(mine bazel-out/default/bin/app/mine CREATE_INIT MAIN _main/app/main.py)\n\
         unbazel_runfiles(mine FILES app/main.py INCLUDE my_words)\nunbazel_test(mine //app:mine)\n\
         unbazel_runfiles(my_words FILES app/deep/words.py bazel-out/default/bin/app/word.txt DEPENDS acme.app.word)\n",
    );
    fixture.write("other/BUILD", "");
    fixture.unbazel(&["sync"]).success();
    assert!(!support(&fixture).contains(&"runfiles.cmake".to_owned()));
    assert_eq!(fixture.cmake(&[]).passing_tests(), names(["//app:main", "//app:mine"]));
}

#[test]
fn own_text_keeps_a_processor_that_no_target_asks_for_any_more() {
    let fixture = converted(
        "-- MODULE.bazel --\nmodule(name = 'acme')\n-- a.c --\n-- BUILD --\ncc_library(name = 'a', srcs = ['a.c'], defines = \
         select({'@platforms//cpu:aarch64': ['A'], '@platforms//cpu:riscv64': ['R'], '//conditions:default': []}))\n",
    );
    fixture.append("CMakeLists.txt", "message(\"arm is ${ACME_CPU_AARCH64}.\")\n");
    fixture.edit("BUILD", "'@platforms//cpu:aarch64': ['A'], ", "");
    fixture.unbazel(&["sync"]).success();
    assert!(!fixture.read("unbazel-cmake/platform.cmake").contains("ARM64"));
    let arguments = ["-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=arm64"];
    fixture.try_cmake(".", &arguments).1.success().says("arm is ON.");
}

#[test]
fn the_option_for_tests_does_not_lengthen_a_full_condition() {
    let needs = |n| {
        format!("select({{':on{n}': [], '//conditions:default': ['@platforms//:incompatible']}})")
    };
    let settings = (0..8)
        .map(|n| format!("config_setting(name = 'on{n}', define_values = {{'d{n}': '1'}})\n"));
    let fixture = converted(&format!(
        "-- MODULE.bazel --\nmodule(name = 'acme')\n-- t.c --\nint main(void) {{ return 0; }}\n-- BUILD --\n{}\
         cc_test(name = 't', srcs = ['t.c'], target_compatible_with = {})\n",
        String::from_iter(settings),
        Vec::from_iter((0..8).map(needs)).join(" + "),
    ));
    let longest = fixture.read("CMakeLists.txt").lines().map(|it| it.split(" AND ").count()).max();
    assert_eq!(longest, Some(8));
    let options = Vec::from_iter((0..8).map(|n| format!("-DACME_DEFINE_D{n}=1")));
    let options = Vec::from_iter(options.iter().map(String::as_str));
    assert_eq!(fixture.cmake(&options).passing_tests(), names(["//:t"]));
}
