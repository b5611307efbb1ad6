//! The project as a part of another, as an installed package, and as shared libraries.

use std::fs;

use super::{built, converted, run};
use crate::support::{BuildTree, Fixture, names};

const WORKSPACE: &str = r#"
-- MODULE.bazel --
module(name = "acme", version = "1.2")
-- lib/BUILD --
package(default_visibility = ["//visibility:public"])

cc_library(name = "count", srcs = ["count.cc"], hdrs = ["count.h"])
cc_library(name = "plugin", srcs = ["plugin.cc"], deps = [":count"], alwayslink = True)
cc_library(name = "static_plugin", srcs = ["plugin.cc"], deps = [":count"], alwayslink = True, linkstatic = True)
cc_library(name = "api", srcs = ["api.cc"], hdrs = ["api.h"], deps = [":count", ":plugin", ":static_plugin"])
cc_library(name = "private", srcs = ["private.cc"], visibility = ["//visibility:private"])
cc_binary(name = "app", srcs = ["app.cc"], deps = [":api", ":private"])
cc_test(name = "api_test", srcs = ["main.cc"], deps = [":api"])
-- lib/count.h --
int& count();
-- lib/count.cc --
int& count() { static int count; return count; }
-- lib/plugin.cc --
#include "lib/count.h"
static int registered = ++count();
-- lib/api.h --
#include "lib/count.h"
int plugins();
-- lib/api.cc --
#include "lib/api.h"
int plugins() { return count(); }
-- lib/private.cc --
int two() { return 2; }
-- lib/app.cc --
#include "lib/api.h"
int two();
int main() { return plugins() != two(); }
-- lib/main.cc --
#include "lib/api.h"
int main() { return plugins() != 2; }
"#;

/// Builds and runs a program of another project, which gets ours by `getting`.
fn use_from_another(fixture: &Fixture, getting: &str, arguments: &[&str]) -> BuildTree {
    let folder = fixture.scratch().join("user");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("main.cc"), fixture.read("lib/main.cc")).unwrap();
    let lists = format!(
        "cmake_minimum_required(VERSION 3.24)\nproject(user CXX)\nenable_testing()\n{getting}\n\
         add_executable(user main.cc)\ntarget_link_libraries(user PRIVATE acme::lib.api)\n\
         add_test(NAME user COMMAND user)\n"
    );
    fs::write(folder.join("CMakeLists.txt"), lists).unwrap();
    let (tree, configured) = fixture.try_cmake("../user", arguments);
    configured.success();
    assert_eq!(tree.passing_tests(), names(["user"]));
    tree
}

#[test]
fn an_enclosing_project_gets_the_libraries_without_the_tests() {
    let fixture = converted(WORKSPACE);
    let fetch = "include(FetchContent)\n\
                 FetchContent_Declare(acme URL ${CMAKE_SOURCE_DIR}/../acme.tar)\n\
                 FetchContent_MakeAvailable(acme)";
    let archive = fixture.scratch().join("acme.tar");
    run("tar", &["cf", archive.as_str(), "-C", fixture.scratch().as_str(), "ws"]).success();
    for (getting, shared) in [("add_subdirectory(../ws acme)", "OFF"), (fetch, "ON")] {
        let tree = use_from_another(&fixture, getting, &[&format!("-DBUILD_SHARED_LIBS={shared}")]);
        assert_ne!(tree.build(&["--target", "acme.lib.api_test"]).code, Some(0));
        let needed = run("readelf", &["-d", tree.folder.join("user").as_str()]).stdout;
        assert_eq!(needed.contains("libacme.lib.api.so"), shared == "ON", "{needed}");
    }
}

#[test]
fn a_target_written_by_hand_finds_the_headers_of_what_it_links() {
    let fixture = converted(
        r#"
-- MODULE.bazel --
module(name = "acme")
-- lib/BUILD --
genrule(name = "made", outs = ["made.h"], cmd = "echo '#define MADE 1' > $@")
cc_library(name = "headers", hdrs = ["given.h", "made.h"])
cc_library(name = "whole", srcs = ["whole.c"], hdrs = ["given.h", "made.h"], alwayslink = True)
-- lib/given.h --
#include "lib/made.h"
-- lib/whole.c --
int whole;
-- lib/own.c --
#include "lib/given.h"
int main(void) { return MADE != 1; }
"#,
    );
    let own = "add_executable(program own.c)\n\
               target_link_libraries(program PRIVATE acme::lib.whole)\n\
               add_library(archive STATIC own.c)\n\
               target_link_libraries(archive PRIVATE acme::lib.headers)\n\
               add_library(wrapper INTERFACE)\n\
               target_link_libraries(wrapper INTERFACE acme::lib.headers)\n\
               add_library(objects OBJECT own.c)\n\
               target_link_libraries(objects PRIVATE wrapper)\n\
               export(TARGETS acme.lib.whole FILE own.cmake)\n\
               install(TARGETS acme.lib.whole EXPORT own FILE_SET HEADERS)\n\
               install(EXPORT own DESTINATION lib)\n";
    fixture.append("lib/CMakeLists.txt", own);
    let tree = fixture.cmake(&[]);
    tree.build(&[]).success();
    run(tree.folder.join("lib/program"), &[]).success();
}

/// Installs, then moves the result and deletes the build.
fn install(fixture: &Fixture, tree: &BuildTree) -> String {
    let [prefix, moved] = ["prefix", "elsewhere"].map(|name| fixture.scratch().join(name));
    run("cmake", &["--install", tree.folder.as_str(), "--prefix", prefix.as_str()]).success();
    fs::rename(prefix, &moved).unwrap();
    fs::remove_dir_all(&tree.folder).unwrap();
    moved.into_string()
}

#[test]
fn an_installed_package_can_be_moved() {
    for shared in ["OFF", "ON"] {
        let fixture = converted(WORKSPACE);
        let tree = fixture.cmake(&[&format!("-DBUILD_SHARED_LIBS={shared}")]);
        assert_eq!(tree.passing_tests(), names(["//lib:api_test"]));
        let prefix = install(&fixture, &tree);
        fs::remove_file(fixture.path("lib/api.h")).unwrap();
        run(format!("{prefix}/bin/app"), &[]).success();
        let path = format!("-DCMAKE_PREFIX_PATH={prefix}");
        use_from_another(&fixture, "find_package(acme 1.0 REQUIRED)", &[&path]);
    }
}

#[test]
fn a_shared_library_holds_the_only_copy_of_its_code() {
    let fixture = converted(
        r#"
-- MODULE.bazel --
module(name = "acme")
-- s/BUILD --
cc_library(name = "count", srcs = ["count.c"])
cc_library(name = "left", srcs = ["left.c"], deps = [":count"])
cc_library(name = "right", srcs = ["right.c"], deps = [":count"])
cc_shared_library(name = "count_so", deps = [":count"])
cc_shared_library(name = "left_so", deps = [":left"], dynamic_deps = [":count_so"])
cc_binary(
    name = "app",
    srcs = ["main.c"],
    dynamic_deps = [":left_so"],
    visibility = ["//visibility:public"],
    deps = [":left", ":right"],
)
-- s/count.c --
int next(void) { static int count; return ++count; }
-- s/left.c --
int next(void);
int left(void) { return next(); }
-- s/right.c --
int next(void);
int right(void) { return next(); }
-- s/main.c --
int left(void), right(void);
int main(void) { return left() + right() != 3; }
"#,
    );
    let tree = fixture.cmake(&[]);
    tree.build(&[]).success();
    let defines =
        |file, symbol| run("nm", &[&built(&tree, file)]).success().stdout.contains(symbol);
    let holders =
        |symbol| ["s/app", "s/libleft_so.so", "s/libcount_so.so"].map(|file| defines(file, symbol));
    assert_eq!(holders(" T right\n"), [true, false, false]);
    assert_eq!(holders(" T left\n"), [false, true, false]);
    assert_eq!(holders(" T next\n"), [false, false, true]);
    run(format!("{}/bin/app", install(&fixture, &tree)), &[]).success();
}

#[test]
fn another_targets_header_does_not_hide_an_installed_one() {
    let fixture = Fixture::new(
        r#"
-- MODULE.bazel --
module(name = "acme")
-- unbazel.toml --
[map]
"@squash" = { cmake = "Squash", targets = ["Squash::squash"], headers = ["sq.h", "deep"] }
-- installed/SquashConfig.cmake --
add_library(Squash::squash INTERFACE IMPORTED)
target_include_directories(Squash::squash INTERFACE ${CMAKE_CURRENT_LIST_DIR})
-- installed/sq.h --
#define INSTALLED 1
-- installed/deep/er.h --
#define DEEPER 1
-- app/BUILD --
cc_library(name = "imitation", hdrs = ["sq.h", "compat/deep/er.h"])
cc_library(name = "compat", hdrs = ["compat/other.h"], includes = ["compat"], deps = ["@squash"])
cc_test(name = "installed", srcs = ["installed.c"], deps = [":compat"])
cc_test(name = "own", srcs = ["own.c"], deps = [":compat", ":imitation"])
-- app/sq.h --
#define INSTALLED 0
-- app/compat/deep/er.h --
#define DEEPER 0
-- app/compat/other.h --
-- app/installed.c --
#include "sq.h"
#include <deep/er.h>
int main(void) { return !(INSTALLED && DEEPER); }
-- app/own.c --
#include "sq.h"
int main(void) { return INSTALLED; }
"#,
    );
    fixture.unbazel(&["convert", "--to", "cmake", "--strict"]).success();
    let tree = fixture.cmake(&[&format!("-DSquash_DIR={}", fixture.path("installed"))]);
    assert_eq!(tree.passing_tests(), names(["//app:installed", "//app:own"]));
}
