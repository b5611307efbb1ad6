//! The data of libraries and programs reaches just those that use them.

use super::{built, converted};
use crate::support::{BuildTree, Fixture, files_below};

/// Each test compares the `.txt` files among its runfiles with `WANTED`. Bazel 7.7.1 passes all of them.
const WORKSPACE: &str = r#"
-- MODULE.bazel --
module(name = "acme")
-- BUILD --
exports_files(["check.c", "check.sh", "empty.c"])
-- check.sh --
#!/bin/sh
found=$(find -L . -name '*.txt' | sed 's,.*/,,; s,.txt$,,' | sort | xargs)
[ "$found" = "$WANTED" ] || { echo "found: $found"; exit 1; }
-- check.c --
#include <stdlib.h>
int main(void) { return system("sh check.sh") != 0; }
-- empty.c --
typedef int nothing;
-- lib/BUILD --
package(default_visibility = ["//visibility:public"])

config_setting(name = "loud", define_values = {"loud": "1"})
cc_library(name = "low", srcs = ["//:empty.c"], data = ["low.txt"] + glob(["many/*"]), alwayslink = True)
cc_library(name = "headers", data = ["headers.txt"] + select({":loud": ["loud.txt"], "//conditions:default": []}))
cc_library(name = "middle", srcs = ["//:empty.c"], deps = [":low"])
cc_library(name = "high", srcs = ["//:empty.c"], deps = [":middle", ":headers", ":low"])
cc_library(name = "unused", data = ["unused.txt"])
cc_binary(name = "helper", srcs = ["//:check.c"])
cc_library(name = "helped", data = [":helper"])
cc_binary(name = "server", srcs = ["//:check.c"], data = ["server.txt"], deps = [":middle"])
-- lib/low.txt --
-- lib/headers.txt --
-- lib/loud.txt --
-- lib/server.txt --
-- lib/unused.txt --
-- group/BUILD --
package(default_visibility = ["//visibility:public"])

filegroup(name = "inner", srcs = ["inner.txt"], data = ["beside.txt"])
filegroup(name = "outer", data = [":inner", "//lib:server"])
alias(name = "server", actual = "//lib:server")
cc_library(name = "runner", srcs = ["//:empty.c"], data = [":outer"])
cc_library(name = "unlinked", srcs = ["twin.c"], data = ["unlinked.txt"], alwayslink = True)
cc_library(name = "shipper", data = [":unlinked"])
cc_binary(name = "plugin.so", data = [":inner"], linkshared = True, deps = ["//lib:middle"])
-- group/twin.c --
int main(void) { return 1; }
-- group/inner.txt --
-- group/beside.txt --
-- group/unlinked.txt --
-- app/BUILD --
[cc_test(name = name, srcs = ["//:check.c"], data = ["//:check.sh"] + data, deps = deps, env = {"WANTED": wanted}) for name, deps, data, wanted in [
    ("none", [], [], ""),
    ("high", ["//lib:high"], ["own.txt"], "headers low own"),
    ("middle", ["//lib:middle", "//lib:helped"], [], "low"),
    ("client", [], ["//lib:server"], "low server"),
    ("aliased", [], ["//group:server"], "low server"),
    ("grouped", [], ["//group:outer"], "beside inner low server"),
    ("runner", ["//group:runner"], [], "beside inner low server"),
    ("shipper", ["//group:shipper"], [], "unlinked"),
    ("plugin", [], ["//group:plugin.so"], "beside inner low"),
]]
-- app/own.txt --
"#;

/// Some of these need named sets, which include the libraries and programs above.
const SETS: &str = r#"
load(":rules.bzl", "only_code")

cc_library(name = "hider", srcs = ["//:empty.c"], implementation_deps = ["//lib:middle"])
only_code(name = "only_code", dep = "//lib:high")
cc_library(name = "behind", deps = [":only_code"], data = ["behind.txt"])
[cc_test(name = name, srcs = ["//:check.c"], data = ["//:check.sh"] + data, deps = deps, env = {"WANTED": wanted}) for name, deps, data, wanted in [
    ("hidden", [":hider"], [], "low"),
    ("dropped", [":behind"], [], "behind"),
    ("unlinked", [], ["//lib:high"], "headers low"),
]]
sh_test(name = "script", srcs = ["//:check.sh"], data = ["//lib:server", "//lib:headers"], env = {"WANTED": "headers low server"})
sh_test(name = "grouped", srcs = ["//:check.sh"], data = ["//group:outer"], env = {"WANTED": "beside inner low server"})
"#;

/// More files than a command line has room for, with names that a shell would split.
const MANY: usize = 3000;

fn workspace(samples: usize) -> Fixture {
    let fixture = Fixture::new(WORKSPACE);
    (0..samples).for_each(|n| {
        fixture.write(&format!("lib/many/one of very many samples, é $<x> @y@ {n}"), "")
    });
    super::run("chmod", &["+x", fixture.path("check.sh").as_str()]).success();
    fixture.unbazel(&["convert", "--to", "cmake", "--offline", "--strict"]).success();
    fixture
}

#[test]
fn data_follows_the_links_between_libraries() {
    let fixture = workspace(MANY);
    assert!(!fixture.path("unbazel-cmake/support/runfiles.cmake").exists());
    let tree = fixture.cmake(&[]);
    tree.build(&["--target", "acme.app.middle"]).success();
    assert!(std::fs::exists(built(&tree, "app/middle.runfiles/_main/lib/helper")).unwrap());
    tree.build(&["--target", "acme.app.runner"]).success();
    assert!(std::fs::exists(built(&tree, "app/runner.runfiles/_main/lib/server")).unwrap());
    assert_eq!(tree.passing_tests().len(), 9);
    let many = tree.folder.join("bazel-bin/lib/server.runfiles/_main/lib/many");
    assert_eq!(files_below(&many).len(), MANY);

    // Only the list has changed, and the tree follows it.
    let (tree, configured) =
        BuildTree::configure(fixture.root(), tree.folder, &["-DACME_DEFINE_LOUD=1"]);
    configured.success();
    tree.build(&[]).success();
    assert!(std::fs::exists(built(&tree, "app/high.runfiles/_main/lib/loud.txt")).unwrap());
}

#[test]
fn named_sets_include_it_under_every_generator() {
    let fixture = workspace(1);
    fixture.write("sets/BUILD", SETS);
    fixture.write("sets/behind.txt", "");
    let rule =
        "only_code = rule(lambda ctx: [ctx.attr.dep[CcInfo]], attrs = {'dep': attr.label()})\n";
    fixture.write("sets/rules.bzl", rule);
    fixture.unbazel(&["sync"]).success();
    let shared = ["-DBUILD_SHARED_LIBS=ON"];
    for (index, arguments) in
        [&shared[..], &["-G", "Unix Makefiles"], &["-G", "Ninja Multi-Config"]].iter().enumerate()
    {
        let folder = fixture.scratch().join(format!("build{index}"));
        let (tree, configured) = BuildTree::configure(fixture.root(), folder, arguments);
        configured.success();
        tree.build(&["--config", "Debug"]).success();
        tree.ctest(&["-C", "Debug"]).success().says(" out of 14\n");
    }
}

#[test]
fn a_library_that_people_add_can_have_data() {
    let fixture = converted(
        "-- MODULE.bazel --\nmodule(name = 'acme')\n-- main.c --\nint main(void) { return 0; }\n-- a.txt --\n-- b.txt --\n\
         -- BUILD --\ncc_library(name = 'a', data = ['a.txt'])\ncc_test(name = 't', srcs = ['main.c'], deps = [':a'])\n",
    );
    let own = "add_library(b INTERFACE)\nset_property(TARGET b PROPERTY UNBAZEL_DATA b.txt)\n\
               target_link_libraries(acme.a INTERFACE b)\n";
    fixture.append("CMakeLists.txt", own);
    let tree = fixture.cmake(&[]);
    tree.build(&[]).success();
    assert!(std::fs::exists(built(&tree, "t.runfiles/_main/b.txt")).unwrap());
}

#[test]
fn a_converted_project_inside_it_changes_nothing() {
    let fixture = workspace(1);
    let inner = converted(
        "-- MODULE.bazel --\nmodule(name = 'inner')\n-- main.c --\nint main(void) { return 0; }\n\
         -- BUILD --\ncc_test(name = 't', srcs = ['main.c'])\n",
    );
    let own = format!("add_subdirectory({} inner)\n", inner.root());
    fixture.append("CMakeLists.txt", &own);
    assert_eq!(fixture.cmake(&["-DINNER_BUILD_TESTING=ON"]).passing_tests().len(), 10);
}
