//! Labels that stand for installed programs, and the rule sets that run bison, flex and m4.

use crate::support::{Fixture, names};

const MAPPED: &str = r#"
-- MODULE.bazel --
module(name = "app")
bazel_dep(name = "tools", version = "1")
-- unbazel.toml --
version = 1

[map]
"@tools//:shout" = { program = "tr" }
-- BUILD --
genrule(name = "loud", outs = ["loud.txt"], tools = ["@tools//:shout"], cmd = "echo hi | $(location @tools//:shout) a-z A-Z >$@")
sh_test(name = "test", srcs = ["test.sh"], data = [":loud", "@tools//:shout"], args = ["$(rootpath @tools//:shout)"])
-- test.sh --
#!/bin/sh
test "$("$1" H J <loud.txt)" = JI
"#;

const CALCULATOR: &str = r#"
-- MODULE.bazel --
module(name = "calc")
bazel_dep(name = "rules_bison", version = "0.4")
bazel_dep(name = "rules_flex", version = "0.4")
bazel_dep(name = "rules_m4", version = "0.3")
use_extension("@rules_m4//m4/extensions:m4_repository_ext.bzl", "m4_repository_ext").repository(name = "m4", version = "1.4.18")
-- BUILD --
load("@rules_bison//bison:bison.bzl", "bison", "bison_cc_library")
load("@rules_flex//flex:flex.bzl", "flex", "flex_cc_library")
load("@rules_m4//m4:m4.bzl", "m4")
load(":freeze.bzl", "freeze")

freeze(name = "more", src = "macros.m4", out = "more.m4f")
m4(name = "macros", srcs = ["macros.m4"], freeze_state = "macros.m4f", reload_state = "more.m4f")
m4(name = "grammar", srcs = ["sum.y.m4"], output = "sum.y", reload_state = "macros.m4f", m4_options = ["-DSIGN=+"])
bison_cc_library(name = "parser", src = "sum.y")
flex_cc_library(name = "scanner", src = "sum.l", deps = [":parser"])
cc_test(name = "libraries", srcs = ["main.c"], deps = [":parser", ":scanner"], linkstatic = True)

bison(name = "parser_files", src = "sum.y")
flex(name = "word_files", src = "words.ll")
cc_test(name = "cxx", srcs = [":word_files"], deps = ["@rules_flex//flex:current_flex_toolchain"])

genrule(
    name = "by_hand",
    srcs = ["sum.y", "sum.l"],
    outs = ["hand/parser.c", "hand/parser.h", "hand/scanner.c", "hand/scanner.h"],
    cmd = """export M4=$(M4)
      $(BISON) --defines=$(@D)/hand/parser.h -o $(@D)/hand/parser.c $(location sum.y)
      $(FLEX) --header-file=$(@D)/hand/scanner.h -o $(@D)/hand/scanner.c $(location sum.l)""",
    toolchains = [
        "@rules_bison//bison:current_bison_toolchain",
        "@rules_flex//flex:current_flex_toolchain",
        "@rules_m4//m4:current_m4_toolchain",
    ],
)
cc_test(name = "variables", srcs = ["main.c", ":by_hand"], includes = ["hand"])
-- freeze.bzl --
load("@rules_m4//m4:m4.bzl", "M4_TOOLCHAIN_TYPE", "m4_toolchain")
def _freeze(ctx):
    m4 = m4_toolchain(ctx)
    arguments = ["-F", ctx.outputs.out.path, ctx.file.src.path]
    ctx.actions.run(executable = m4.m4_tool, env = m4.m4_env, arguments = arguments, inputs = [ctx.file.src], outputs = [ctx.outputs.out])
freeze = rule(_freeze, attrs = {"src": attr.label(allow_single_file = True), "out": attr.output()}, toolchains = [M4_TOOLCHAIN_TYPE])
-- macros.m4 --
define(`COMBINE', `$1 SIGN $2')dnl
-- sum.y.m4 --
%{
int yylex(void);
int total;
static void yyerror(const char *message) { (void)message; }
%}
%token NUMBER
%%
sum: %empty | sum NUMBER { total = COMBINE(total, $2); };
-- sum.l --
%option noyywrap nounput noinput
%{
#include "parser.h"
%}
%%
[0-9]+ { yylval = atoi(yytext); return NUMBER; }
.|\n ;
-- words.ll --
%option noyywrap
%{
#include <sstream>
%}
%%
[a-z]+ return 7;
%%
int main() { std::istringstream text("word"); return yyFlexLexer(&text).yylex() != 7; }
-- main.c --
#include "parser.h"
#include "scanner.h"
extern int total;
int main(void) { yy_scan_string("1 20 300"); return yyparse() || total != 321; }
"#;

#[test]
fn a_label_can_be_mapped_to_a_program() {
    let mut fixture = Fixture::new(MAPPED);
    fixture
        .unbazel(&["convert", "--to", "cmake", "--offline", "--strict"])
        .success()
        .says("system: tr.");
    fixture.leave_bazel();
    assert_eq!(fixture.cmake(&[]).passing_tests(), names(["//:test"]));

    fixture.write("prefix/bin/tr", "#!/bin/sh\necho from the prefix >&2; exit 1\n");
    let prefix = format!("-DCMAKE_PREFIX_PATH={}", fixture.path("prefix"));
    fixture.cmake(&[&prefix]).build(&[]).exits(1).says("from the prefix");
}

#[test]
fn a_missing_program_turns_off_only_what_needs_it() {
    let fixture = Fixture::new(&MAPPED.replace(r#""tr""#, r#""no-such-tool""#));
    let others = "cc_test(name = 'free', deps = [':plain'])\n\
                  cc_library(name = 'plain', srcs = ['free.c'], visibility = ['//visibility:public'])\n\
                  genrule(name = 'made', outs = ['made.c'], cmd = '$(location @tools//:shout) > $@', tools = ['@tools//:shout'])\n\
                  cc_library(name = 'lib', srcs = ['made.c'], visibility = ['//visibility:public'])\n";
    fixture.write("more/BUILD", others);
    fixture.write("more/free.c", "int main(void) { return 0; }\n");
    fixture.unbazel(&["convert", "--to", "cmake", "--offline", "--strict"]).success();
    let prefix = format!("-DCMAKE_INSTALL_PREFIX={}", fixture.scratch().join("prefix"));
    let (tree, configured) = fixture.try_cmake(".", &[&prefix]);
    configured.success().says("did not find NO_SUCH_TOOL_EXECUTABLE");
    assert_eq!(tree.passing_tests(), names(["//more:free"]));
    tree.build(&["--target", "install"]).success();

    let required = ["-DCMAKE_REQUIRE_FIND_PACKAGE_no-such-tool=ON"];
    fixture.try_cmake(".", &required).1.exits(1).says("NO_SUCH_TOOL_EXECUTABLE");
}

#[test]
fn a_program_is_a_bare_name_and_no_library() {
    for (entry, message) in
        [(r#""tr -d""#, "without a folder"), (r#""tr", link = ["m"]"#, "stands alone")]
    {
        let fixture = Fixture::new(&MAPPED.replace(r#""tr""#, entry));
        fixture
            .unbazel(&["convert", "--to", "cmake", "--offline"])
            .exits(2)
            .says("unbazel.toml:4")
            .says(message);
    }
}

#[test]
#[ignore = "needs bison, flex and m4"]
fn parsers_and_scanners_build_under_cmake() {
    let mut fixture = Fixture::new(CALCULATOR);
    fixture.unbazel(&["convert", "--to", "cmake", "--offline", "--strict"]).success();
    fixture.leave_bazel();
    assert_eq!(
        fixture.cmake(&[]).passing_tests(),
        names(["//:cxx", "//:libraries", "//:variables"])
    );
}

#[test]
#[ignore = "needs bison, flex and m4"]
fn parsers_and_scanners_build_under_cargo() {
    let mut fixture = Fixture::new(CALCULATOR);
    fixture
        .unbazel(&[
            "convert",
            "--to",
            "cargo",
            "--offline",
            "--strict",
            "//:libraries",
            "//:variables",
        ])
        .success();
    fixture.leave_bazel();
    let run = fixture.cargo(&["test", "--workspace"]).success();
    run.says("test libraries ... ok").says("test variables ... ok");
}

#[test]
#[ignore = "needs bison, flex and m4"]
fn a_rule_can_read_the_header_of_the_installed_flex() {
    let fixture = Fixture::new(
        "-- MODULE.bazel --\nbazel_dep(name = 'rules_flex', version = '0.4')\n\
         -- header.bzl --\nTYPE = '@rules_flex//flex:toolchain_type'\n\
         def _impl(ctx):\n    \
             return [DefaultInfo(files = depset([ctx.toolchains[TYPE].flex_toolchain.flex_lexer_h]))]\n\
         header = rule(_impl, toolchains = [TYPE])\n\
         -- BUILD --\nload(':header.bzl', 'header')\nheader(name = 'h')\n\
         genrule(name = 'g', srcs = [':h'], outs = ['o'], cmd = 'grep yyFlexLexer $< >$@')\n",
    );
    fixture.unbazel(&["convert", "--to", "cmake", "--offline", "--strict"]).success();
    fixture.cmake(&[]).build(&[]).success();
}
