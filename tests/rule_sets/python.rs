//! pip packages, and extensions of Python in C++.

use super::{converted, passes_under_cargo, passes_under_cmake, requirements};
use crate::support::Fixture;

const EXTENSIONS: &str = r#"
-- MODULE.bazel --
module(name = "maths")
bazel_dep(name = "nanobind_bazel", version = "2.12.0")
bazel_dep(name = "pybind11_bazel", version = "2.13.6")
bazel_dep(name = "rules_python", version = "1.7.0")
-- maths/BUILD --
load("@nanobind_bazel//:build_defs.bzl", "nanobind_extension")
load("@pybind11_bazel//:build_defs.bzl", "pybind_extension", "pybind_library")

cc_library(name = "core", srcs = ["core.cc"])
pybind_library(name = "bind", hdrs = ["bind.h"], deps = [":core"])
pybind_extension(name = "by_pybind", srcs = ["by_pybind.cc"], deps = [":bind"])
nanobind_extension(name = "by_nanobind", srcs = ["by_nanobind.cc"], deps = [":core"])
cc_binary(
    name = "by_hand.so",
    srcs = ["by_hand.c"],
    linkshared = True,
    deps = ["@rules_python//python/cc:current_py_cc_headers"],
)
py_test(name = "test", srcs = ["test.py"], data = [":by_hand.so", ":by_pybind"], deps = [":by_nanobind"])
-- maths/core.cc --
int Twice(int x) { return 2 * x; }
-- maths/bind.h --
#include <pybind11/pybind11.h>
int Twice(int x);
-- maths/by_pybind.cc --
#include "maths/bind.h"
PYBIND11_MODULE(by_pybind, module) { module.def("twice", &Twice); }
-- maths/by_nanobind.cc --
#include <nanobind/nanobind.h>
int Twice(int x);
NB_MODULE(by_nanobind, module) { module.def("twice", &Twice); }
-- maths/by_hand.c --
#include <Python.h>
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "by_hand", "written in C"};
PyMODINIT_FUNC PyInit_by_hand(void) { return PyModule_Create(&module); }
-- maths/test.py --
from maths import by_hand, by_nanobind, by_pybind
assert by_pybind.twice(by_nanobind.twice(3)) == 12
assert by_hand.__doc__ == "written in C"
"#;

#[test]
#[ignore = "needs pybind11 and nanobind"]
fn extensions_are_imported_under_cmake() {
    let fixture = passes_under_cmake(EXTENSIONS, &["//maths:test"]);
    assert_eq!(requirements(&fixture, "unbazel-cmake"), ["nanobind"]);
}

#[test]
#[ignore = "needs pybind11 and nanobind"]
fn extensions_are_imported_under_cargo() {
    let fixture = passes_under_cargo(EXTENSIONS, &["//maths:test"]);
    assert_eq!(requirements(&fixture, "unbazel-crates"), ["nanobind"]);
}

#[test]
fn the_workspaces_own_pybind11_is_used() {
    let fixture = converted(
        r#"
-- WORKSPACE --
new_local_repository(name = "pybind11", path = "vendor", build_file = "@pybind11_bazel//:pybind11-BUILD.bazel")
-- vendor/include/pybind11/pybind11.h --
-- BUILD --
load("@pybind11_bazel//:build_defs.bzl", "pybind_extension")
pybind_extension(name = "m", srcs = ["m.cc"])
-- m.cc --
"#,
        "cmake",
    );
    let library = fixture.read("unbazel-cmake/external/pybind11/CMakeLists.txt");
    assert!(library.contains("include/pybind11/pybind11.h"), "{library}");
}

const LOCK: &str = r"
-- lock.txt --
--extra-index-url https://example.com/simple
-r more.txt
Py-YAML[fast]==6.0 ; python_version >= '3.9' \
    --hash=sha256:01 \
    --hash=sha256:02
    # via -r requirements.in
idna==3.7  # via requests
requests==2.32.0
    # via
    #   -r requirements.in
    #   sphinx
urllib3==2.2.1
    # via
    #   idna
    #   other
-- more.txt --
sphinx==7.0
";

const NEEDED: [&str; 5] = [
    "--extra-index-url https://example.com/simple",
    "Py-YAML[fast]==6.0 ; python_version >= '3.9'",
    "idna==3.7",
    "requests==2.32.0",
    "urllib3==2.2.1",
];

const HUB: &str = r#"
-- MODULE.bazel --
bazel_dep(name = "rules_python", version = "1.7.0")
pip = use_extension("@rules_python//python/extensions:pip.bzl", "pip")
pip.parse(hub_name = "pypi", python_version = "3.11", requirements_lock = "//:lock.txt")
use_repo(pip, "pypi")
-- BUILD --
load("@pypi//:requirements.bzl", "requirement")
py_library(name = "client", deps = ["@pypi//requests"])
py_test(name = "test", srcs = ["test.py"], deps = [":client", requirement("py.yaml")])
-- test.py --
"#;

#[test]
fn the_packages_that_targets_use_are_listed_with_what_they_need() {
    let fixture = passes_under_cmake(&format!("{HUB}{LOCK}"), &["//:test"]);
    assert_eq!(requirements(&fixture, "unbazel-cmake"), NEEDED);
    let fixture = converted(&format!("{HUB}{LOCK}"), "cargo");
    assert_eq!(requirements(&fixture, "unbazel-crates"), NEEDED);
}

#[test]
fn workspace_has_a_repository_for_each_package_and_a_wheels_files_are_a_gap() {
    let workspace = r#"
-- WORKSPACE --
load("@rules_python//python:repositories.bzl", "python_register_toolchains")
python_register_toolchains(name = "python", python_version = "3.11")
load("@python//:defs.bzl", "interpreter")
load("@rules_python//python:pip.bzl", "pip_parse")
pip_parse(name = "pypi", python_interpreter_target = interpreter, requirements_lock = "//:lock.txt")
load("@pypi//:requirements.bzl", "install_deps")
install_deps()
-- BUILD --
py_library(name = "client", deps = ["@pypi_requests//:pkg", "@pypi//py_yaml:pkg"])
cc_library(name = "native", deps = ["@pypi_requests//:headers"])
"#;
    let fixture = Fixture::new(&format!("{workspace}{LOCK}"));
    fixture.unbazel(&["convert", "--to", "cmake", "--strict"]).exits(3).says("pip wheel");
    assert_eq!(requirements(&fixture, "unbazel-cmake"), NEEDED);
}

#[test]
fn lock_files_that_disagree_get_markers() {
    let workspace = r#"
-- MODULE.bazel --
pip = use_extension("@rules_python//python/extensions:pip.bzl", "pip")
pip.parse(hub_name = "pypi", python_version = "3.9", requirements_lock = "//:old.txt")
pip.parse(
    hub_name = "pypi",
    python_version = "3.12.1",
    requirements_lock = "//:new.txt",
    requirements_windows = "//:old.txt",
)
use_repo(pip, "pypi")
-- old.txt --
numpy==1.26
six==1.16
-- new.txt --
numpy==2.1
six==1.16
-- BUILD --
load("@pypi//:requirements.bzl", "all_requirements")
py_library(name = "all", deps = all_requirements)
"#;
    let expected = [
        r#"numpy==1.26 ; (sys_platform == "win32") and python_version == "3.12""#,
        r#"numpy==1.26 ; python_version == "3.9""#,
        r#"numpy==2.1 ; (sys_platform != "win32") and python_version == "3.12""#,
        "six==1.16",
    ];
    assert_eq!(requirements(&converted(workspace, "cmake"), "unbazel-cmake"), expected);
}
