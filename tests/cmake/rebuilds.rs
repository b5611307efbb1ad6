//! An edit to any declared input rebuilds what uses it.
//!
//! Each input of these workspaces holds `MARK_old`, and the program `show` prints every one of them.

use std::time::Duration;

use super::{built, converted, run};
use crate::support::{Fixture, names};

const COMPILED: &str = r##"
-- MODULE.bazel --
module(name = "acme")
bazel_dep(name = "dep")
local_path_override(module_name = "dep", path = "dep")
-- BUILD --
cc_library(
    name = "lib",
    srcs = ["lib.c", "private.h", "forced.h", "bytes.S"],
    hdrs = ["public.h"],
    textual_hdrs = ["table.inc", "included.bin"],
    additional_compiler_inputs = ["flags.rsp"],
    copts = ["@$(location flags.rsp)", "-include", "forced.h"],
    include_prefix = "lib",
)
cc_library(name = "prefixed", hdrs = ["deep/prefixed.h"], include_prefix = "p", strip_include_prefix = "deep")
cc_binary(
    name = "show",
    srcs = ["show.c"],
    additional_linker_inputs = ["link.rsp", "symbols.lds"],
    linkopts = ["-Wl,@$(location link.rsp)", "-rdynamic", "$(location symbols.lds)"],
    deps = [":lib", ":prefixed", "@dep"],
)
-- lib.c --
#include "private.h"
#include "table.inc"
const char* lib(void) { return "MARK_old" PRIVATE TABLE FORCED FLAG; }
-- private.h --
#ifndef __ASSEMBLER__
#define PRIVATE "MARK_old"
#endif
-- forced.h --
#define FORCED "MARK_old"
-- table.inc --
#define TABLE "MARK_old"
-- flags.rsp --
-DFLAG=\"MARK_old\"
-- public.h --
#define PUBLIC "MARK_old"
-- deep/prefixed.h --
#define PREFIXED "MARK_old"
-- included.bin --
MARK_old
-- bytes.S --
.section .rodata
.globl bytes
bytes: .incbin "included.bin"
.byte 0
.section .note.GNU-stack,"",%progbits
-- link.rsp --
--defsym=first_MARK_old=main
-- symbols.lds --
second_MARK_old = main;
-- show.c --
#include <stdio.h>
#include "dep.h"
#include "lib/public.h"
#include "p/prefixed.h"
extern const char bytes[];
const char* lib(void);
int main(void) { printf("MARK_old" PUBLIC PREFIXED DEP "%s%s%s", lib(), dep(), bytes); }
-- dep/MODULE.bazel --
module(name = "dep")
-- dep/BUILD --
cc_library(name = "dep", srcs = ["dep.c"], hdrs = ["dep.h"], visibility = ["//visibility:public"])
-- dep/dep.h --
#define DEP "MARK_old"
const char* dep(void);
-- dep/dep.c --
const char* dep(void) { return "MARK_old"; }
"##;

const GENERATED: &str = r##"
-- MODULE.bazel --
module(name = "acme")
-- defs.bzl --
def _texts(ctx):
    filled, copied, ran = [ctx.actions.declare_file(name) for name in ["filled", "copied", "ran"]]
    ctx.actions.expand_template(template = ctx.file.template, output = filled, substitutions = {"@": "!"})
    ctx.actions.symlink(output = copied, target_file = ctx.file.original)
    ctx.actions.run(outputs = [ran], inputs = [ctx.file.input], executable = ctx.executable.tool, arguments = [ctx.file.input.path, ran.path])
    return [DefaultInfo(files = depset([filled, copied, ran]))]

file = attr.label(allow_single_file = True)
texts = rule(_texts, attrs = {"template": file, "original": file, "input": file, "tool": attr.label(executable = True, cfg = "exec")})
-- BUILD --
load(":defs.bzl", "texts")

py_library(name = "helper", srcs = ["helper.py"], data = ["helper.txt"])
py_binary(name = "tool", srcs = ["tool.py"], deps = [":helper"])
texts(name = "texts", template = "template.txt", original = "original.txt", input = "input.txt", tool = ":tool")
cc_binary(name = "compiled", srcs = ["compiled.c"])
sh_binary(name = "script", srcs = ["script.sh"], data = ["script.txt"])
filegroup(name = "pages", srcs = glob(["pages/*"]))
genrule(
    name = "make_show",
    srcs = [":texts", ":pages"],
    outs = ["show"],
    cmd = "{ echo '#!/bin/cat'; cat $(locations :texts) pages/*; $(location :compiled); $(location :script); } > $@",
    executable = True,
    tools = [":compiled", ":script"],
)
-- template.txt --
@MARK_old
-- original.txt --
MARK_old
-- input.txt --
MARK_old
-- pages/front%20page.txt --
MARK_old
-- pages/a b=c,d[1].txt --
MARK_old
-- pages/semi;colon|bar.txt --
MARK_old
-- helper.txt --
MARK_old
-- helper.py --
import pathlib
TEXT = "MARK_old" + pathlib.Path(__file__).with_name("helper.txt").read_text()
-- tool.py --
import pathlib, sys, helper
pathlib.Path(sys.argv[2]).write_text("MARK_old" + helper.TEXT + pathlib.Path(sys.argv[1]).read_text())
-- compiled.c --
#include <stdio.h>
int main(void) { return puts("MARK_old") < 0; }
-- script.txt --
MARK_old
-- script.sh --
#!/bin/sh
echo MARK_old
cat "$0.runfiles/_main/script.txt"
"##;

/// Edits each input in turn, and asserts that one build brings the edit into the program.
fn each_edit_shows(workspace: &str, generator: &str) {
    let fixture = converted(workspace);
    let inputs = fixture.tree().into_iter().filter(|(_, text)| text.contains("MARK_old"));
    let inputs = Vec::from_iter(inputs.map(|(path, _)| path));
    assert!(inputs.len() >= 12, "{inputs:?}");
    let tree = fixture.cmake(&["-G", generator]);
    tree.build(&[]).success();
    for (index, input) in inputs.iter().enumerate() {
        // The edit must be newer than the last output, on a clock that ticks slowly.
        std::thread::sleep(Duration::from_millis(50));
        let mark = format!("MARK_{index}_new");
        fixture.edit(input, "MARK_old", &mark);
        tree.build(&[]).success();
        let program = built(&tree, "show");
        // What the linker's inputs say shows only among the program's symbols.
        let symbols = String::from_utf8_lossy(&std::fs::read(&program).unwrap()).into_owned();
        let is_shown = run(&program, &[]).success().stdout.contains(&mark)
            || (symbols.contains(&format!("_{mark}")));
        assert!(is_shown, "the edit to {input} was not built");
    }
}

#[test]
fn each_input_of_a_compilation_or_a_link_rebuilds_the_program() {
    each_edit_shows(COMPILED, "Ninja");
}

#[test]
fn each_input_of_a_command_runs_it_again() {
    each_edit_shows(GENERATED, "Ninja");
}

#[test]
fn make_sees_the_same_edits() {
    each_edit_shows(COMPILED, "Unix Makefiles");
    each_edit_shows(GENERATED, "Unix Makefiles");
}

const RIVALS: &str = r#"
-- MODULE.bazel --
module(name = "acme")
-- BUILD --
cc_library(name = "base", hdrs = ["first/base.h"], includes = ["first"])
cc_library(name = "rival", hdrs = ["first/value.h"])
cc_library(name = "usual", hdrs = ["second/value.h"], includes = ["second"])

[config_setting(name = name + "_on", define_values = {name: "1"}) for name in ["a", "b"]]
[cc_test(
    name = name,
    srcs = ["test.c"],
    local_defines = select({name + "_on": ["EXPECTED=1"], "//conditions:default": ["EXPECTED=2"]}),
    deps = [":base", ":usual"] + select({name + "_on": [":rival"], "//conditions:default": []}),
) for name in ["a", "b"]]
-- first/base.h --
-- first/value.h --
#define VALUE 1
-- second/value.h --
#define VALUE 2
-- test.c --
#include "value.h"
int main(void) { return VALUE != EXPECTED; }
"#;

#[test]
fn equal_views_are_one_folder_until_an_option_sets_them_apart() {
    let fixture = converted(RIVALS);
    let tree = fixture.cmake(&[]);
    for (a, b, folders) in [("", "", 1), ("1", "", 2), ("", "1", 2)] {
        let defines = [format!("-DACME_DEFINE_A={a}"), format!("-DACME_DEFINE_B={b}")];
        run("cmake", &[&defines[0], &defines[1], tree.folder.as_str()]).success();
        assert_eq!(tree.passing_tests(), names(["//:a", "//:b"]));
        let views = std::fs::read_dir(tree.folder.join("unbazel-cmake/mirror")).unwrap();
        let views = views.filter(|view| view.as_ref().unwrap().path().join("main").exists());
        assert_eq!(views.count(), folders);
    }
}

#[test]
fn targets_with_one_view_state_it_once() {
    let fixture = Fixture::new(&RIVALS.replace("select({name + \"_on\"", "select({\"a_on\""));
    fixture.unbazel(&["convert", "--to", "cmake", "--strict"]).success();
    let text = fixture.read("CMakeLists.txt");
    assert_eq!(text.matches("list(APPEND without").count(), 1, "{text}");
    for value in ["", "1"] {
        let tree = fixture.cmake(&[&format!("-DACME_DEFINE_A={value}")]);
        assert_eq!(tree.passing_tests(), names(["//:a", "//:b"]));
    }
}
