//! The variables of the CMake build that a person's text may use keep their meaning.

use super::strictly;
use crate::support::Fixture;

/// The names of the variables that a generated file sets, of those that begin with `start`.
fn variables(fixture: &Fixture, file: &str, start: &str) -> Vec<String> {
    let text = fixture.read(&format!("unbazel-cmake/{file}"));
    let words = text.split("set(").skip(1).filter_map(|rest| rest.split_whitespace().next());
    words.filter(|word| word.starts_with(start)).map(str::to_owned).collect()
}

#[test]
fn a_shared_list_is_named_for_its_options_alone() {
    let fixture = Fixture::new("-- MODULE.bazel --\nmodule(name = 'acme')\n");
    let copts = "['-Wall', '-Wextra', '-fwrapv', '-fno-common', '-funsigned-char', '-DCHECKS']";
    let library = format!("native.cc_library(name = name, srcs = ['x.c'], copts = {copts})");
    fixture.write("defs.bzl", &format!("def checked(name):\n    {library}\n"));
    fixture.write("BUILD", "");
    let add = |package: &str| {
        fixture.write(
            &format!("{package}/BUILD"),
            &format!("load('//:defs.bzl', 'checked')\nchecked('{package}')"),
        );
        fixture.write(&format!("{package}/x.c"), "int x;\n");
    };
    ["base", "disk", "net"].into_iter().for_each(add);
    strictly(&fixture, "cmake").success();
    let before =
        (variables(&fixture, "toolchain.cmake", "ACME_COPTS"), fixture.read("net/CMakeLists.txt"));
    assert!(matches!(&before.0[..], [only] if only.starts_with("ACME_COPTS_WALL_")), "{before:?}");

    add("alpha");
    fixture.unbazel(&["sync"]).success();
    assert_eq!(
        (variables(&fixture, "toolchain.cmake", "ACME_COPTS"), fixture.read("net/CMakeLists.txt")),
        before
    );
}

#[test]
fn a_condition_never_takes_the_variable_of_another() {
    let package = |name: &str, define: &str| {
        format!(
            "config_setting(name = '{name}', define_values = {{'{define}': '1'}})\n\
             genrule(name = 'g', outs = ['g.txt'], cmd = select({{':{name}': 'echo a > $@', '//conditions:default': 'echo b > $@'}}))"
        )
    };
    let fixture = Fixture::new("-- MODULE.bazel --\nmodule(name = 'acme')\n");
    fixture.write("net/io/BUILD", &package("on", "first"));
    strictly(&fixture, "cmake").success();
    assert_eq!(variables(&fixture, "conditions.cmake", "ACME_"), ["ACME_IS_NET_IO_ON"]);

    fixture.write("net/BUILD", &package("io_on", "second"));
    fixture.unbazel(&["sync"]).success();
    let both = variables(&fixture, "conditions.cmake", "ACME_IS_NET_IO_ON_");
    assert!(both.len() == 2 && both[0] != both[1], "{both:?}");
    assert_eq!(variables(&fixture, "conditions.cmake", "ACME_"), both);

    let tree = fixture.cmake(&["-DACME_DEFINE_FIRST=1"]);
    tree.build(&[]).success();
    let read = |path| std::fs::read_to_string(tree.folder.join("bazel-bin").join(path)).unwrap();
    assert_eq!(["net/io/g.txt", "net/g.txt"].map(read), ["a\n", "b\n"]);
}
