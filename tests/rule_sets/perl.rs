//! The toolchains of rules_perl give the installed interpreter.

use super::passes_under_cmake;

const WORKSPACE: &str = r#"
-- MODULE.bazel --
bazel_dep(name = "rules_perl")
local_path_override(module_name = "rules_perl", path = "rules_perl")
-- .bazelignore --
rules_perl
-- rules_perl/MODULE.bazel --
module(name = "rules_perl")
-- rules_perl/perl/BUILD --
toolchain_type(name = "toolchain_type")
toolchain_type(name = "exec_toolchain_type")
-- perl.bzl --
TYPE = "@rules_perl//perl:exec_toolchain_type"

def _impl(ctx):
    toolchain = ctx.toolchains[TYPE]
    perl = toolchain.perl_runtime
    ctx.actions.run(
        executable = perl.interpreter,
        arguments = perl.perlopt + ["-e", "open(F, '>', $ARGV[0]); print F '#define SIX ', 2 * 3", ctx.outputs.out.path],
        tools = perl.runtime,
        outputs = [ctx.outputs.out],
    )
    return [toolchain.make_variables, DefaultInfo(files = perl.runtime)]

perl = rule(_impl, attrs = {"out": attr.output()}, toolchains = [TYPE])
-- BUILD --
load(":perl.bzl", "perl")

perl(name = "perl", out = "six.h")
genrule(name = "seven", outs = ["seven.h"], cmd = "$(PERL) -e 'print q(#define SEVEN ), 3 + 4' >$@", toolchains = [":perl"])
cc_test(name = "t", srcs = ["t.c", "seven.h", "six.h"])
-- t.c --
#include "seven.h"
#include "six.h"
int main(void) { return SIX * SEVEN != 42; }
"#;

#[test]
fn rules_and_genrules_run_the_installed_perl() {
    passes_under_cmake(WORKSPACE, &["//:t"]);
}
