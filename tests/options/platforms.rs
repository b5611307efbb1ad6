//! The branch that a processor, a toolchain or the version of Python chooses.

use super::{strictly, with_rc};
use crate::support::Fixture;

/// A workspace whose genrule writes the last word of the key that `select()` takes.
fn choosing(module: &str, keys: &[&str]) -> Fixture {
    let fixture = Fixture::new(&format!("-- MODULE.bazel --\nmodule(name = 'acme')\n{module}\n"));
    let branch = |key: &&str| format!("'{key}': 'echo {} > $@', ", key.rsplit(':').next().unwrap());
    let branches: String = keys.iter().chain(&["//conditions:default"]).map(branch).collect();
    fixture.write(
        "BUILD",
        &format!("genrule(name = 'g', outs = ['g.txt'], cmd = select({{{branches}}}))"),
    );
    fixture
}

fn chosen(fixture: &Fixture, arguments: &[&str]) -> String {
    let tree = fixture.cmake(arguments);
    tree.build(&[]).success();
    std::fs::read_to_string(tree.folder.join("bazel-bin/g.txt")).unwrap().trim().to_owned()
}

#[test]
fn processors_have_the_names_that_bazel_gives_them() {
    let keys = ["arm", "armv7", "aarch64", "ppc", "ppc64le", "mips64", "s390x", "x86_32"]
        .map(|it| format!("@platforms//cpu:{it}"));
    let fixture = choosing(
        "bazel_dep(name = 'platforms', version = '1.0.0')",
        &keys.each_ref().map(String::as_str),
    );
    strictly(&fixture, "cmake").success();
    for pair in "arm:arm armv7l:arm arm64:aarch64 ppc64:ppc ppc64le:ppc64le mips64el:mips64 s390:s390x i786:x86_32".split(' ') {
        let (processor, wanted) = pair.split_once(':').unwrap();
        let arguments = ["-DCMAKE_SYSTEM_NAME=Linux", &format!("-DCMAKE_SYSTEM_PROCESSOR={processor}")];
        assert_eq!(chosen(&fixture, &arguments), wanted, "{processor}");
    }
    assert_eq!(chosen(&fixture, &["-DACME_CPU=arm"]), "arm");
    assert_eq!(chosen(&fixture, &["-DACME_CPU=armv7"]), "armv7");
}

#[test]
fn the_version_of_python_is_the_one_that_bazel_would_choose() {
    let keys =
        ["3.11", "3.12"].map(|it| format!("@rules_python//python/config_settings:is_python_{it}"));
    let with = |release: &str, tags: &str| {
        let module = format!(
            "bazel_dep(name = 'rules_python', version = '{release}')\n\
             python = use_extension('@rules_python//python/extensions:python.bzl', 'python')\n{tags}"
        );
        choosing(&module, &keys.each_ref().map(String::as_str))
    };
    for (tags, wanted) in [
        ("", "is_python_3.11"),
        ("python.toolchain(python_version = '3.12.4')", "is_python_3.12"),
        (
            "python.defaults(python_version = '3.13')\npython.toolchain(python_version = '3.12')",
            "default",
        ),
    ] {
        let fixture = with("1.4.1", tags);
        strictly(&fixture, "cmake").success();
        assert_eq!(chosen(&fixture, &[]), wanted, "{tags}");
    }
    strictly(&with("9.0.0", ""), "cmake").exits(3).says("default version of Python");
}

#[test]
fn the_summary_says_that_a_downloaded_compiler_is_replaced() {
    let fixture = with_rc("");
    let module = "module(name = 'acme')\nbazel_dep(name = 'big_compiler', version = '1.0')\n\
                  register_toolchains('@big_compiler//:all')";
    fixture.write("MODULE.bazel", module);
    strictly(&fixture, "cmake").success().says("The toolchains of @big_compiler are not used");
}

#[test]
fn a_toolchain_that_cannot_be_read_is_a_gap_of_the_project() {
    let fixture = with_rc("build --extra_toolchains=//tc\n");
    fixture
        .write("MODULE.bazel", "module(name = 'acme')\nbazel_dep(name = 'far', version = '1.0')");
    let build = "cc_toolchain(name = 'cc', toolchain_config = '@far//:config')\n\
                 toolchain(name = 'tc', toolchain = ':cc', toolchain_type = '@bazel_tools//tools/cpp:toolchain_type')";
    fixture.write("tc/BUILD", build);
    strictly(&fixture, "cmake").exits(3).says("the options of this C++ toolchain cannot be read");
    assert!(fixture.read("CMakeLists.txt").contains("add_executable(acme.t"));
}

#[test]
fn a_transition_can_choose_a_webassembly_platform_of_rules_rust() {
    let keys = ["wasm32-unknown-unknown", "wasm32-wasip2", "wasm64-unknown-unknown"]
        .map(|it| format!("@rules_rust//rust/platform:{it}"));
    let module = "bazel_dep(name = 'rules_rust', version = '0.60.0')";
    for (name, wanted) in [("wasm", 0), ("wasm32", 0), ("wasip2", 1), ("wasm64", 2)] {
        let fixture = choosing(module, &keys.each_ref().map(String::as_str));
        let rules = format!(
            "OPTION = '//command_line_option:platforms'\n\
             to = transition(implementation = lambda settings, attr: {{OPTION: '@rules_rust//rust/platform:{name}'}}, inputs = [], outputs = [OPTION])\n\
             copy = rule(\n\
                 lambda ctx: ctx.actions.symlink(output = ctx.outputs.out, target_file = ctx.files.src[0]),\n\
                 attrs = {{'src': attr.label(cfg = to), 'out': attr.output()}})\n"
        );
        fixture.write("rules.bzl", &rules);
        let build = fixture.read("BUILD");
        fixture.write(
            "BUILD",
            &format!(
                "load(':rules.bzl', 'copy')\ncopy(name = 'c', src = ':g', out = 'c.txt')\n{build}"
            ),
        );
        strictly(&fixture, "cmake").success();
        let tree = fixture.cmake(&[]);
        tree.build(&[]).success();
        let text = std::fs::read_to_string(tree.folder.join("bazel-bin/c.txt")).unwrap();
        assert_eq!(Some(text.trim()), keys[wanted].rsplit(':').next(), "{name}");
    }
}
