//! Rules that read the C++ toolchain. What they only write down is deferred, and must come out the same.

use super::converted;

const WORKSPACE: &str = r#"
-- MODULE.bazel --
module(name = "app")
-- rules.bzl --
load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")

KeptInfo = provider()

USES = {
    "encoded": lambda name, words: "<" + json.encode(struct(name = name, words = words)) + ">",
    "equal": lambda name, words: str("gcc" == name),
    "nested": lambda name, words: str({"a": ["gcc"]} == {"a": [name]}),
    "member": lambda name, words: str("gcc" in [name]),
    "key": lambda name, words: {"gcc": "found"}.get(name, "not found"),
    "kind": lambda name, words: type(name) + type(words),
    "method": lambda name, words: name.upper() + " ".join(words),
    "decoded": lambda name, words: json.decode(json.encode([name]))[0],
    "kept": lambda name, words: name,
}

def _write_impl(ctx):
    toolchain = find_cpp_toolchain(ctx)
    features = cc_common.configure_features(ctx = ctx, cc_toolchain = toolchain)
    words = cc_common.get_memory_inefficient_command_line(
        feature_configuration = features,
        action_name = "c-compile",
        variables = cc_common.create_compile_variables(preprocessor_defines = ["A"]),
    )
    ctx.actions.write(ctx.outputs.out, USES[ctx.label.name](toolchain.compiler, words))
    return [KeptInfo(name = toolchain.compiler)] if ctx.label.name == "kept" else []

write = rule(_write_impl, attrs = {"out": attr.output()}, toolchains = use_cpp_toolchain())

read = rule(
    lambda ctx: ctx.actions.write(ctx.outputs.out, ctx.attr.dep[KeptInfo].name.upper()),
    attrs = {"dep": attr.label(), "out": attr.output()},
)
-- BUILD --
load(":rules.bzl", "USES", "read", "write")
[write(name = name, out = name + ".txt") for name in USES]
read(name = "read", dep = ":kept", out = "read.txt")
"#;

#[test]
fn the_name_and_the_options_of_the_compiler_are_ordinary_values_whatever_a_rule_does_with_them() {
    let fixture = converted(WORKSPACE, "cmake");
    let for_msvc = r#"<{"name":"msvc-cl","words":["/nologo","/MD","/DA"]}>"#;
    assert!(fixture.read("CMakeLists.txt").contains(for_msvc));
    let tree = fixture.cmake(&["-DAPP_COMPILER=gcc"]);
    tree.build(&[]).success();
    for (name, text) in [
        ("encoded", r#"<{"name":"gcc","words":["-DA"]}>"#),
        ("equal", "True"),
        ("nested", "True"),
        ("member", "True"),
        ("key", "found"),
        ("kind", "stringlist"),
        ("method", "GCC-DA"),
        ("decoded", "gcc"),
        ("kept", "gcc"),
        ("read", "GCC"),
    ] {
        let file = tree.folder.join(format!("bazel-bin/{name}.txt"));
        assert_eq!(std::fs::read_to_string(file).unwrap(), text, "{name}");
    }
}
