//! Two converted projects in one build, whose support functions have the same names and other parts.

use super::{converted, read};
use crate::support::{Fixture, names};

/// It needs few parts of the support.
const PLAIN: &str = r#"
-- MODULE.bazel --
module(name = "plain")
-- app/BUILD --
genrule(name = "word", outs = ["word.txt"], cmd = "printf plain > $@")
cc_test(name = "plain_test", srcs = ["read.c"], args = ["app/word.txt"], data = ["word.txt"])
sh_test(name = "plain_script", srcs = ["read.sh"], args = ["app/word.txt"], data = ["word.txt"])
"#;

/// It has the data of libraries, a flaky test, Python, and a template that is filled in during the build.
const RICH: &str = r#"
-- MODULE.bazel --
module(name = "rich")
bazel_dep(name = "bazel_skylib", version = "1.7.1")
-- app/BUILD --
load("@bazel_skylib//rules:expand_template.bzl", "expand_template")

genrule(name = "template", outs = ["word.in"], cmd = "printf WORD > $@")
expand_template(name = "word", out = "word.txt", substitutions = {"WORD": "rich"}, template = "word.in")
cc_library(name = "reader", srcs = ["read.c"], data = ["word.txt"])
cc_binary(name = "read", deps = [":reader"])
cc_test(name = "rich_test", args = ["app/word.txt"], flaky = True, deps = [":reader"])
sh_test(name = "rich_script", srcs = ["read.sh"], args = ["app/word.txt"], data = [":read"])
py_test(name = "rich_python", srcs = ["rich_python.py"], deps = [":words"])
py_library(name = "words", srcs = ["words.py"])
-- app/words.py --
-- app/rich_python.py --
import os
from app import words
assert os.path.exists("app/__init__.py")
"#;

const READERS: &str = r#"-- app/read.c --
#include <stdio.h>
int main(int count, char** words) { return !fopen(words[count - 1], "r"); }
-- app/read.sh --
#!/bin/sh
cat "$1"
"#;

/// Converts both, and has the first add the second where the manual says to find a dependency.
fn nested(outer: &str, inner: &str) -> [Fixture; 2] {
    let [outer, inner] = [outer, inner].map(|it| converted(&format!("{it}{READERS}")));
    let add = format!("add_subdirectory({} inner)\nadd_subdirectory(app)", inner.path(""));
    outer.edit("CMakeLists.txt", "add_subdirectory(app)", &add);
    [outer, inner]
}

#[test]
fn a_project_keeps_its_parts_when_it_adds_one_that_lacks_them() {
    let [outer, _inner] = nested(RICH, PLAIN);
    let tree = outer.cmake(&["-DPLAIN_BUILD_TESTING=ON"]);
    let all = ["plain_script", "plain_test", "rich_python", "rich_script", "rich_test"];
    let all = all.map(|name| format!("//app:{name}"));
    assert_eq!(tree.passing_tests(), names(all.each_ref().map(String::as_str)));
    assert_eq!(read(&tree, "app/word.txt"), "rich");
    assert_eq!(read(&tree, "app/read.runfiles/_main/app/word.txt"), "rich");
}

#[test]
fn a_project_does_not_get_the_parts_of_one_that_it_adds() {
    let [outer, _inner] = nested(PLAIN, RICH);
    let tree = outer.cmake(&[]);
    assert_eq!(tree.passing_tests(), names(["//app:plain_script", "//app:plain_test"]));
    assert_eq!(read(&tree, "app/word.txt"), "plain");
    let word = tree.folder.join("inner/bazel-bin/app/word.txt");
    assert_eq!(std::fs::read_to_string(word).unwrap(), "rich");
}

#[test]
fn another_project_can_add_two_that_have_commands() {
    let [plain, rich] = [PLAIN, RICH].map(|it| converted(&format!("{it}{READERS}")));
    let lists = format!(
        "cmake_minimum_required(VERSION 3.24)\nproject(user NONE)\n\
         add_subdirectory({} plain)\nadd_subdirectory({} rich)\n",
        plain.path(""),
        rich.path("")
    );
    plain.write("user/CMakeLists.txt", &lists);
    let (tree, configured) = plain.try_cmake("user", &[]);
    configured.success();
    tree.build(&[]).success();
    for name in ["plain", "rich"] {
        let word = tree.folder.join(name).join("bazel-bin/app/word.txt");
        assert_eq!(std::fs::read_to_string(word).unwrap(), name);
    }
}

#[test]
fn a_package_that_the_outer_project_lacks_leaves_out_the_programs_of_the_inner() {
    let map = "-- unbazel.toml --\n[map]\n'@absent' = { cmake = 'Absent', targets = ['Absent::absent'] }\n";
    let workspace = |name: &str, rule: &str| {
        format!(
            "-- MODULE.bazel --\nmodule(name = '{name}')\n{map}-- app/BUILD --\n\
             {rule}(name = 'read', srcs = ['read.c'], deps = ['@absent'])\n"
        )
    };
    let [outer, _inner] =
        nested(&workspace("outer", "cc_library"), &workspace("inner", "cc_binary"));
    let (tree, configured) = outer.try_cmake(".", &[]);
    configured.success().says("inner.app.read: CMake did not find Absent::absent");
    tree.build(&[]).success();
}
