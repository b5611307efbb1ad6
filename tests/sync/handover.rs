//! A generated CMake variable that people's text uses does not vanish from under it.

use crate::support::{Fixture, names};

const TOOLCHAIN: &str = "unbazel-cmake/toolchain.cmake";

/// Three packages that share a list of options, each with a test that needs them.
fn sharing() -> Fixture {
    let fixture = Fixture::new(
        "-- MODULE.bazel --\nmodule(name = 'demo')\n-- BUILD --\n-- opts.bzl --\n\
         OPTS = ['-Wall', '-Wextra', '-fwrapv', '-fno-strict-aliasing', '-funsigned-char', '-DLEVEL=1']\n",
    );
    for package in ["base", "disk", "net"] {
        let build =
            "load('//:opts.bzl', 'OPTS')\ncc_test(name = 't', srcs = ['t.c'], copts = OPTS)\n";
        fixture.write(&format!("{package}/BUILD"), build);
        fixture.write(&format!("{package}/t.c"), "int main(void) { return LEVEL < 1; }\n");
    }
    fixture.unbazel(&["convert", "--to", "cmake"]).success();
    fixture
}

/// Leaves the list without a user in Bazel.
fn stop_sharing(fixture: &Fixture) {
    for package in ["base", "disk", "net"] {
        fixture.edit(&format!("{package}/BUILD"), "= OPTS", "= ['-DLEVEL=2']");
    }
}

#[test]
fn an_ejected_package_and_an_addition_keep_a_shared_list() {
    let fixture = sharing();
    let list = "OPTS";
    fixture.unbazel(&["eject", "//net"]).success();
    fixture.append("base/CMakeLists.txt", &format!("message(\"mine: ${{{list}}}\")\n"));
    stop_sharing(&fixture);
    fixture.unbazel(&["sync", "--check"]).exits(1).says("net/CMakeLists.txt");
    fixture.unbazel(&["sync"]).success().says("Updated net/CMakeLists.txt");
    assert!(!fixture.read(TOOLCHAIN).contains(&format!("set({list}")));
    fixture.unbazel(&["convert"]).success();
    assert_eq!(fixture.read("net/CMakeLists.txt").matches(&format!("set({list}")).count(), 1);

    let (tree, run) = fixture.try_cmake(".", &[]);
    run.success().says("mine: -Wall;-Wextra;");
    assert_eq!(tree.passing_tests(), names(["//base:t", "//disk:t", "//net:t"]));
}

#[test]
fn a_condition_comes_with_the_option_that_it_tests() {
    let fixture = Fixture::new(
        "-- MODULE.bazel --\nmodule(name = 'demo')\n-- t.c --\n-- net/t.c --\nint main(void) { return !FAST; }\n\
         -- BUILD --\nconfig_setting(name = 'fast', define_values = {'engine': 'fast', 'turbo': 'on'})\n\
         -- .bazelrc --\nbuild --define=engine=fast --define=turbo=on\n\
         -- net/BUILD --\ncc_test(name = 't', srcs = ['t.c'], \
         local_defines = select({'//:fast': ['FAST=1'], '//conditions:default': ['FAST=0']}))\n",
    );
    fixture.unbazel(&["convert", "--to", "cmake"]).success();
    fixture.unbazel(&["eject", "//net"]).success();
    let text = fixture.read("net/CMakeLists.txt");
    fixture.write("net/CMakeLists.txt", &text.replace('\n', "\r\n"));
    fixture.write("net/BUILD", "cc_test(name = 't', srcs = ['t.c'])\n");
    fixture.write("BUILD", "");
    fixture.unbazel(&["sync"]).success().says("Updated net/CMakeLists.txt");
    let text = fixture.read("net/CMakeLists.txt");
    assert_eq!(text.matches('\n').count(), text.matches("\r\n").count());
    assert_eq!(fixture.cmake(&[]).passing_tests(), names(["//net:t"]));
}

#[test]
fn a_change_to_a_shared_list_cannot_be_handed_over() {
    let fixture = sharing();
    let list = "OPTS";
    fixture.append(TOOLCHAIN, &format!("list(APPEND {list} -Werror)\n"));
    stop_sharing(&fixture);
    fixture.unbazel(&["sync", "--force"]).exits(2).says(&format!("{TOOLCHAIN} changes {list}"));
}

#[test]
fn a_list_whose_last_definition_is_gone_is_an_error() {
    let fixture = sharing();
    let list = "OPTS";
    fixture.unbazel(&["eject", "//net"]).success();
    // A merge brings the other branch's options and output, and keeps the ejected file.
    let ejected = fixture.read("net/CMakeLists.txt");
    stop_sharing(&fixture);
    fixture.unbazel(&["sync"]).success();
    fixture.write("net/CMakeLists.txt", &ejected);
    fixture.unbazel(&["sync", "--check"]).exits(2).says("net/CMakeLists.txt").says(list);
}
