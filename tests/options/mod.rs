//! Bazel's options: each is translated, harmless, or a gap of the project.

mod counting;
mod environment;
mod names;
mod platforms;
mod rust;
mod table;

use crate::support::{Fixture, Run, names};

/// A workspace with one C test, and this `.bazelrc`.
fn with_rc(rc: &str) -> Fixture {
    let fixture = Fixture::new(
        r#"
-- MODULE.bazel --
module(name = "acme")
-- BUILD --
cc_test(name = "t", srcs = ["t.c"])
-- t.c --
int main(void) { return 0; }
"#,
    );
    fixture.write(".bazelrc", rc);
    fixture
}

fn strictly(fixture: &Fixture, back_end: &str) -> Run {
    fixture.unbazel(&["convert", "--to", back_end, "--offline", "--strict"])
}

#[test]
fn an_untranslated_option_is_a_gap_that_one_line_accepts() {
    for (flag, name) in [
        ("--fdo_optimize=//:profile", "--fdo_optimize"),
        ("--no_such_option", "--no_such_option"),
        ("--action_env=CPATH=/opt/include", "--action_env"),
        ("--aspects=//:a.bzl%a", "--aspects"),
    ] {
        let fixture = with_rc(&format!("build {flag}\n"));
        strictly(&fixture, "cmake").exits(3).says(&format!("{name} = \"ignore\""));
        assert!(fixture.read("unbazel-gaps-cmake.txt").contains(name));
        assert!(fixture.read("CMakeLists.txt").contains("add_executable(acme.t"));

        fixture.edit("unbazel.toml", "\n[map]\n", &format!("\n[map]\n\"{name}\" = \"ignore\"\n"));
        strictly(&fixture, "cmake").success();
        assert!(!fixture.path("unbazel-gaps-cmake.txt").exists());
    }
}

#[test]
fn a_harmless_option_is_no_gap() {
    let rc = "build --jobs 4 --verbose_failures --remote_cache=grpc://cache.invalid -k\n\
              test --test_output=errors\nquery --output=label\n";
    assert_eq!(strictly(&with_rc(rc), "cmake").success().stderr, "");
}

#[test]
fn a_value_that_bazel_rejects_is_an_error_with_its_line() {
    for flag in ["--dynamic_mode=sideways", "--test_timeout=1,2", "--test_size_filters=-tiny"] {
        let (name, value) = flag.split_once('=').unwrap();
        let run = strictly(&with_rc(&format!("build -c opt\ntest {flag}\n")), "cmake").exits(2);
        run.says(".bazelrc:2").says(&format!("{name} takes")).says(&format!("not '{value}'"));
    }
}

#[test]
fn a_configuration_says_what_it_lacks() {
    let fixture = with_rc("build:fast -c opt --fdo_optimize=//:profile\n");
    strictly(&fixture, "cmake").success();
    assert!(fixture.read("unbazel-cmake/presets.json").contains("without --fdo_optimize"));
    let flags = fixture.unbazel(&["flags", "--to", "cmake", "--", "--config=fast"]);
    flags.exits(2).says("cannot follow --fdo_optimize");
}

#[test]
fn the_options_of_tests_need_no_line_in_bazelrc() {
    let fixture = with_rc("");
    fixture.write("BUILD", "sh_test(name = 't', srcs = ['t.sh'])");
    fixture
        .write("t.sh", "#!/bin/sh\n[ \"$A $TESTBRIDGE_TEST_ONLY $TEST_TIMEOUT\" = '1 B.c 7' ]\n");
    strictly(&fixture, "cmake").success();
    let flags = ["--run_under=env A=1", "--test_filter=B.c", "--test_timeout=7"];
    let arguments = fixture.flags("cmake", &flags);
    let tree = fixture.cmake(&Vec::from_iter(arguments.iter().map(String::as_str)));
    assert_eq!(tree.passing_tests(), names(["//:t"]));

    let by_label = fixture.unbazel(&["flags", "--to", "cmake", "--", "--run_under=//:t"]);
    by_label.exits(2).says("--run_under");
}

#[test]
fn cargo_has_a_gap_where_a_compiled_tool_would_get_other_options() {
    let fixture = with_rc("build --copt=-DCHECKS\n");
    strictly(&fixture, "cargo").success();
    let build = "cc_binary(name = 'tool', srcs = ['t.c'])\n\
                 genrule(name = 'g', outs = ['g.txt'], cmd = '$(location :tool) > $@', tools = [':tool'])";
    fixture.write("BUILD", build);
    strictly(&fixture, "cargo").exits(3).says("--host_copt = \"ignore\"");
    fixture.write(".bazelrc", "build --copt=-DCHECKS --host_copt=-DCHECKS\n");
    strictly(&fixture, "cargo").success();
}
