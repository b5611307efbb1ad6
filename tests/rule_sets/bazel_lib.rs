//! The scripts that stand for bazel-lib's prebuilt tools, called as its rules call those.

use super::passes_under_cmake;

const WORKSPACE: &str = r#"
-- MODULE.bazel --
bazel_dep(name = "bazel_lib")
local_path_override(module_name = "bazel_lib", path = "bazel_lib")
-- .bazelignore --
bazel_lib
-- bazel_lib/MODULE.bazel --
module(name = "bazel_lib")
-- bazel_lib/lib/BUILD --
[toolchain_type(name = name + "_toolchain_type") for name in ["copy_directory", "copy_to_directory", "coreutils", "expand_template"]]
-- tool.bzl --
TYPES = {name: "@bazel_lib//lib:%s_toolchain_type" % name for name in ["copy_directory", "copy_to_directory", "coreutils", "expand_template"]}

def _impl(ctx):
    out = (ctx.actions.declare_directory if "directory" in ctx.attr.tool else ctx.actions.declare_file)(ctx.label.name + ".out")
    fill = lambda text: ctx.expand_location(text, ctx.attr.srcs).replace("OUT", out.path)
    plan = ctx.actions.declare_file(ctx.label.name + ".json")
    ctx.actions.write(plan, fill(ctx.attr.plan))
    ctx.actions.run(
        executable = getattr(ctx.toolchains[TYPES[ctx.attr.tool]], ctx.attr.tool + "_info").bin,
        arguments = [fill(word).replace("PLAN", plan.path) for word in ctx.attr.words],
        inputs = ctx.files.srcs + [plan],
        outputs = [out],
    )
    return [DefaultInfo(files = depset([out]))]

tool = rule(
    _impl,
    attrs = {"plan": attr.string(), "srcs": attr.label_list(allow_files = True), "tool": attr.string(), "words": attr.string_list()},
    toolchains = TYPES.values(),
)
-- BUILD --
load(":tool.bzl", "tool")

FILES = ["in/a.h", "in/deep/b.h", "in/deep/c.txt"]

tool(name = "file", tool = "coreutils", srcs = ["in/a.h"], words = ["cp", "in/a.h", "OUT"])

tool(name = "stamped", tool = "expand_template", srcs = ["in/a.h", "status"], plan = '{"NAME": "{{KEY}}!"}', words = ["in/a.h", "OUT", "PLAN", "status", "status", "false"])

tool(name = "gathered", tool = "copy_to_directory", srcs = FILES, words = ["PLAN"], plan = json.encode({
    "allow_overwrites": False,
    "dst": "OUT",
    "exclude_srcs_packages": [],
    "exclude_srcs_patterns": ["**/*.{txt,md}"],
    "files": [{"package": "", "path": it, "workspace": "", "workspace_path": it} for it in FILES],
    "include_external_repositories": [],
    "include_srcs_packages": ["**"],
    "include_srcs_patterns": ["**"],
    "replace_prefixes": {"d*p": "other"},
    "root_paths": ["in"],
}))

tool(name = "again", tool = "copy_directory", srcs = [":gathered"], words = ["$(location :gathered)", "OUT", "--hardlink"])

sh_test(name = "t", srcs = ["t.sh"], data = [":again", ":file", ":stamped"])
-- t.sh --
#!/bin/sh
set -ex
test "$(cat file.out stamped.out)" = "$(printf 'NAME\na value!')"
test "$(find -L again.out/ -type f | sort | xargs)" = "again.out/a.h again.out/other/b.h"
-- status --
KEY a value
-- in/a.h --
NAME
-- in/deep/b.h --
-- in/deep/c.txt --
"#;

#[test]
fn the_copy_and_template_tools_need_no_download() {
    passes_under_cmake(WORKSPACE, &["//:t"]);
}
