//! The TableGen rules of `@llvm-project`, with an installed MLIR.

use super::{beside_far, convert};
use crate::support::names;

#[test]
#[ignore = "needs MLIR"]
fn the_installed_generator_reads_its_own_and_the_projects_definitions() {
    let mut fixture = beside_far(
        r#"
load("@far//:configure.bzl", "llvm_configure")
llvm_configure(name = "llvm-project")
-- base/BUILD --
load("@llvm-project//mlir:tblgen.bzl", "td_library")
td_library(
    name = "td",
    srcs = ["include/Shade.td"],
    includes = ["include"],
    visibility = ["//visibility:public"],
    deps = ["@llvm-project//mlir:PassBaseTdFiles"],
)
-- base/include/Shade.td --
include "mlir/Pass/PassBase.td"
class ShadePass<string name> : Pass<"shade-" # name> { let summary = "Shades it"; }
-- passes/BUILD --
load("@llvm-project//mlir:tblgen.bzl", "gentbl_cc_library", "gentbl_filegroup")
gentbl_cc_library(
    name = "passes",
    tbl_outs = {"Passes.h.inc": ["-gen-pass-capi-header", "-prefix=Paint"]},
    tblgen = "@llvm-project//mlir:mlir-tblgen",
    td_file = "Passes.td",
    deps = ["//base:td"],
)
gentbl_filegroup(
    name = "manual",
    tbl_outs = [(["-gen-pass-doc"], "Passes.md")],
    tblgen = "@llvm-project//mlir:mlir-tblgen",
    td_file = "Passes.td",
    deps = ["//base:td"],
)
cc_test(name = "passes_test", srcs = ["passes_test.c", "mlir-c/Pass.h"], includes = ["."], deps = [":passes"])
-- passes/Passes.td --
include "Shade.td"
def Darken : ShadePass<"darken">;
-- passes/mlir-c/Pass.h --
#define MLIR_CAPI_EXPORTED
typedef int MlirPass;
-- passes/passes_test.c --
#include "passes/Passes.h.inc"
int main(void) { return sizeof mlirCreatePaintDarken() != sizeof(int); }
"#,
    );
    convert(&fixture);
    fixture.leave_bazel();
    let tree = fixture.cmake(&[]);
    assert_eq!(tree.passing_tests(), names(["//passes:passes_test"]));
    let manual = std::fs::read_to_string(tree.folder.join("bazel-bin/passes/Passes.md")).unwrap();
    assert!(manual.contains("-shade-darken"), "{manual}");
}
