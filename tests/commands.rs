//! `convert`, `status` and `flags`: where they run, what they record, and how they end.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Fixture, names};

const WORKSPACE: &str = r#"
-- MODULE.bazel --
module(name = "acme")
-- .bazelrc --
build:loud --copt=-DLOUD
-- lib/BUILD --
cc_library(name = "lib", srcs = ["lib.c"], visibility = ["//visibility:public"])
-- lib/lib.c --
int lib(void) { return 0; }
-- app/BUILD --
cc_test(name = "app_test", srcs = ["main.c"], deps = ["//lib"])
-- app/main.c --
int lib(void);
int main(void) { return lib(); }
-- other/BUILD --
filegroup(name = "other")
"#;

const WITH_MODULE: &str = r#"
-- MODULE.bazel --
module(name = "acme")
bazel_dep(name = "dep", version = "1.0")
-- app/BUILD --
cc_test(name = "t", srcs = ["t.c"], deps = ["@dep"])
-- app/t.c --
int dep(void);
int main(void) { return dep(); }
-- ../dep/MODULE.bazel --
module(name = "dep")
-- ../dep/BUILD --
cc_library(name = "dep", srcs = ["dep.c"], visibility = ["//visibility:public"])
-- ../dep/dep.c --
int dep(void) { return 0; }
"#;

const CONVERT: [&str; 4] = ["convert", "--to", "cmake", "--offline"];

fn convert_with<'a>(more: &[&'a str]) -> Vec<&'a str> {
    [&CONVERT, more].concat()
}

#[test]
fn the_suggested_command_builds_and_tests() {
    let fixture = Fixture::new(WORKSPACE);
    let run = fixture.unbazel(&CONVERT).success().says("Converted 3 of 3 targets to CMake");
    let next = run.stdout.lines().find_map(|line| line.strip_prefix("Next: ")).unwrap();
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", next]).current_dir(fixture.root());
    fixture.run(&mut shell).success().says("//app:app_test");
}

#[test]
fn converting_again_changes_nothing() {
    let fixture = Fixture::new(WORKSPACE);
    fixture.write("BUILD", "filegroup(name = 'everything', srcs = glob(['**']))");
    fixture.unbazel(&CONVERT).success();
    let first = fixture.tree();
    fixture.unbazel(&["convert"]).success();
    assert_eq!(fixture.tree(), first);
}

#[test]
fn patterns_and_paths_start_from_the_current_folder() {
    let fixture = Fixture::new(WORKSPACE);
    let arguments = convert_with(&[":all", "--out", "../../elsewhere"]);
    fixture.run(fixture.command().current_dir(fixture.path("app")).args(arguments)).success();
    let config = fixture.read("unbazel.toml");
    assert!(config.contains(r#"patterns = ["//app:all"]"#), "{config}");
    assert!(config.contains(r#"cmake = "../elsewhere""#), "{config}");
    assert!(!fixture.unbazel(&["status"]).success().stdout.contains("//other"));
    let (tree, _) = fixture.try_cmake("../elsewhere", &[]);
    assert_eq!(tree.passing_tests(), names(["//app:app_test"]));
}

#[test]
fn a_workspace_can_be_named_from_outside() {
    let fixture = Fixture::new(WORKSPACE);
    let outside = |arguments| {
        fixture.run(fixture.command().current_dir(fixture.scratch()).args::<Vec<_>, _>(arguments))
    };
    outside(convert_with(&[])).exits(2).says("no MODULE.bazel or WORKSPACE");
    outside(convert_with(&["-C", "absent"])).exits(2).says("cannot enter the folder absent");
    outside(convert_with(&["-C", "ws/lib"])).success().says("cmake -S ws ");
}

#[test]
fn an_override_is_recorded_by_a_relative_path() {
    let fixture = Fixture::new(WITH_MODULE);
    let flag = format!("--override_module=dep={}/dep", fixture.scratch());
    fixture.unbazel(&convert_with(&[&flag, "--strict"])).success();
    assert!(fixture.read("unbazel.toml").contains("[override_module]\ndep = \"../dep\"\n"));
    assert!(fixture.tree().values().all(|text| !text.contains(fixture.scratch().as_str())));
    assert_eq!(fixture.cmake(&[]).passing_tests(), names(["//app:t"]));

    fixture.unbazel(&["convert", "--override_module=dep=absent"]).exits(2).says("not a folder");
    fixture.unbazel(&["convert", "--override_module=dep=", "--strict"]).exits(3).says("@dep");
}

#[test]
fn a_foreign_file_sends_the_output_to_the_mirror_folder() {
    let fixture = Fixture::new(WORKSPACE);
    fixture.write("lib/CMakeLists.txt", "# Mine.\n");
    let before = fixture.tree();
    fixture.unbazel(&convert_with(&["--out", "."])).exits(2).says("lib/CMakeLists.txt");
    assert_eq!(fixture.tree(), before);

    fixture.unbazel(&CONVERT).success().says("unbazel-out/cmake").says("lib/CMakeLists.txt");
    assert_eq!(fixture.read("lib/CMakeLists.txt"), "# Mine.\n");
    assert!(!fixture.path("CMakeLists.txt").exists());
    let (tree, _) = fixture.try_cmake("unbazel-out/cmake", &[]);
    assert_eq!(tree.passing_tests(), names(["//app:app_test"]));
}

#[test]
fn each_back_end_finds_its_own_folder() {
    let fixture = Fixture::new(WORKSPACE);
    fixture.write("Cargo.toml", "[workspace]\n");
    fixture.unbazel(&convert_with(&["--to", "cargo"])).success();
    let config = fixture.read("unbazel.toml");
    assert!(config.contains("cmake = \".\"\ncargo = \"unbazel-out/cargo\"\n"), "{config}");
    assert_eq!(fixture.read("Cargo.toml"), "[workspace]\n");
}

#[test]
fn an_error_changes_nothing_unless_it_is_made_a_gap() {
    let fixture = Fixture::new(WORKSPACE);
    fixture.unbazel(&CONVERT).success();
    fixture.write("other/BUILD", "\nfilegroup(name = 'other', src = [])\n");
    let before = fixture.tree();
    let run = fixture.unbazel(&["convert", "--out", "new"]).exits(2);
    run.says("other/BUILD:2").says("filegroup(name = 'other', src = [])").says("'srcs'?");
    assert_eq!(fixture.tree(), before);

    fixture.unbazel(&["convert", "--keep-going"]).success();
    assert!(fixture.read("unbazel-gaps-cmake.txt").contains("other/BUILD:2"));
}

#[test]
fn a_target_with_an_error_is_the_one_cause_of_all_that_it_blocks() {
    let fixture = Fixture::new(WORKSPACE);
    fixture.write(
        "other/BUILD",
        "genrule(name = 'wrong', outs = ['out'], cmd = '$(location :absent)')\n\
         filegroup(name = 'near', srcs = ['out'])\nfilegroup(name = 'far', srcs = [':near'])\n",
    );
    fixture.unbazel(&CONVERT).exits(2).says("other/BUILD:1");
    fixture.unbazel(&convert_with(&["--keep-going"])).success().says("2 blocked");
    let gaps = fixture.read("unbazel-gaps-cmake.txt");
    let causes =
        Vec::from_iter(gaps.lines().filter_map(|it| it.strip_prefix("//")?.split(": ").next()));
    assert_eq!(causes, ["other:wrong"], "{gaps}");
}

#[test]
fn status_accounts_for_every_target() {
    let fixture = Fixture::new(WORKSPACE);
    fixture.write("unbazel.toml", "[map]\n'//other/...' = 'exclude'\n");
    fixture.write("java/BUILD", "java_library(name = 'j')\nfilegroup(name = 'f', srcs = [':j'])");
    let run = fixture.unbazel(&["status", "--json"]).success();
    let rows: Vec<Value> = serde_json::from_str(&run.stdout).unwrap();
    let first = json!({"label": "//app:app_test", "kind": "cc_test", "status": "converted", "reason": null});
    assert_eq!(rows[0], first);
    let statuses: Vec<&Value> = rows.iter().map(|row| &row["status"]).collect();
    assert_eq!(statuses, ["converted", "blocked", "unsupported", "converted", "excluded"]);
    assert!(rows[1]["reason"].as_str().unwrap().contains("java_library"));
}

#[test]
fn flags_are_expanded_and_checked() {
    let fixture = Fixture::new(WORKSPACE);
    let spelled = fixture.flags("cmake", &["--config=loud", "-c", "opt"]);
    assert_eq!(spelled, fixture.flags("cmake", &["--copt", "-DLOUD", "--compilation_mode=opt"]));
    assert!(spelled.iter().any(|argument| argument.ends_with("-DLOUD")), "{spelled:?}");
    fixture.unbazel(&["flags", "--to", "cmake", "--", "--config=lod"]).exits(2).says("'loud'?");
}

#[test]
fn colour_is_for_those_who_want_it() {
    let fixture = Fixture::new(WORKSPACE);
    let coloured = |variables: &[&str]| {
        let mut command = fixture.command();
        command.arg("convert").envs(variables.iter().map(|name| (name, "1")));
        fixture.run(&mut command).exits(2).says("add --to").stderr.contains('\u{1b}')
    };
    assert!(coloured(&["CLICOLOR_FORCE"]));
    assert!(!coloured(&[]) && !coloured(&["CLICOLOR_FORCE", "NO_COLOR"]));
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let fixture = Fixture::new(WORKSPACE);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let run = fixture.run(fixture.command().arg("status").stdout(Stdio::from(writer))).success();
    assert_eq!(run.stderr, "");
}

#[test]
fn the_way_of_each_archive_is_recorded_and_tried_afresh() {
    let fixture = Fixture::new(
        r#"
-- MODULE.bazel --
archive = use_repo_rule("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")
archive(name = "dep", url = "<<url dep>>", sha256 = "<<sha256 dep>>")
-- BUILD --
alias(name = "dep", actual = "@dep")
-- @dep/BUILD --
cc_library(name = "dep", visibility = ["//visibility:public"])
"#,
    );
    std::fs::rename(fixture.scratch().join("archives"), fixture.scratch().join("kept")).unwrap();
    fixture.unbazel(&CONVERT).success();
    assert!(fixture.read("unbazel.toml").contains("[repositories]\ndep = \"unreachable\"\n"));

    fixture.unbazel(&["convert", "--distdir=../kept", "--strict"]).success();
    assert!(fixture.read("unbazel.toml").contains("[repositories]\ndep = \"downloaded\"\n"));

    std::fs::remove_dir_all(fixture.path(".unbazel/cache")).unwrap();
    std::fs::remove_file(fixture.scratch().join("kept/dep.tar.gz")).unwrap();
    fixture.unbazel(&["status"]).exits(2).says("dep");

    let before = fixture.tree();
    fixture.unbazel(&["convert"]).exits(2).says("dep");
    assert_eq!(fixture.tree(), before);
}

#[test]
fn the_login_of_a_registry_is_neither_recorded_nor_shown() {
    let fixture = Fixture::new(WORKSPACE);
    fixture.unbazel(&convert_with(&["--registry=https://ci:made-up@registry.invalid/a"])).success();
    assert!(fixture.read("unbazel.toml").contains("[\"https://registry.invalid/a\"]"));
    assert!(fixture.tree().values().all(|text| !text.contains("made-up")));

    fixture.edit("unbazel.toml", "[\"https://", "[1, \"https://ci:made-up@");
    let run = fixture.unbazel(&["sync", "--format=json"]).exits(2).says("registry.invalid");
    assert!(!run.to_string().contains("made-up"), "{run}");
}

#[test]
fn a_macro_that_is_out_of_reach_is_a_gap_even_without_a_name() {
    let fixture = Fixture::new(
        r#"
-- MODULE.bazel --
module(name = "acme")
bazel_dep(name = "rules_other", version = "1.0")
-- BUILD --
load("@rules_other//:defs.bzl", "all_tests", "runtime")

all_tests()

filegroup(
    name = "uses",
    srcs = [
        runtime()
    ],
)

filegroup(name = "apart")
"#,
    );
    let run = fixture.unbazel(&["status", "--json"]).success();
    let rows: Vec<Value> = serde_json::from_str(&run.stdout).unwrap();
    let rows: Vec<String> =
        rows.iter().map(|row| format!("{} {}", row["label"], row["status"])).collect();
    assert_eq!(
        rows,
        [
            r#""//:all_tests.call1" "unsupported""#,
            r#""//:apart" "converted""#,
            r#""//:uses" "blocked""#
        ]
    );
}

#[test]
fn flags_refuses_an_option_that_the_build_cannot_follow() {
    let fixture = Fixture::new(WORKSPACE);
    for back_end in ["cmake", "cargo"] {
        fixture
            .unbazel(&["flags", "--to", back_end, "--", "--features=asan"])
            .exits(2)
            .says("no option for --features");
    }
}
