//! `unbazel.toml`, and the lines for it that the summary suggests.

use crate::support::{Fixture, Run, names};

const MODULE: &str = r#"
-- MODULE.bazel --
module(name = "acme")
bazel_dep(name = "unpublished", version = "1.0", repo_name = "far")
-- t.c --
int main(void) { return 0; }
"#;

fn workspace(build: &str) -> Fixture {
    let fixture = Fixture::new(MODULE);
    fixture.write("BUILD", build);
    fixture
}

fn convert(fixture: &Fixture) -> Run {
    fixture.unbazel(&["convert", "--to", "cmake", "--offline", "--keep-going", "--strict"])
}

/// Adds the suggested lines to the end of the file, as a user would, until no gap is left.
fn settle(fixture: &Fixture) -> Vec<String> {
    let mut entries = Vec::new();
    for _ in 0..3 {
        let run = convert(fixture);
        if run.code == Some(0) {
            assert_eq!(run.stderr, "", "every suggested line should match something");
            assert!(!fixture.path("unbazel-gaps-cmake.txt").exists());
            return entries;
        }
        for line in run.exits(3).stdout.lines().filter(|line| line.contains("\"  # ")) {
            assert!(fixture.read("unbazel-gaps-cmake.txt").contains(line.trim()));
            fixture.write("unbazel.toml", &format!("{}{line}\n", fixture.read("unbazel.toml")));
            entries.extend(line.trim().split("  # ").next().map(String::from));
        }
    }
    panic!("these lines settle nothing: {entries:?}");
}

#[test]
fn one_label_out_of_reach_is_dropped_alone() {
    let fixture = workspace(
        "cc_test(name = 't', srcs = ['t.c'], deps = [':uses'])\n\
         cc_library(name = 'uses', deps = ['@far//base:x'])\n",
    );
    convert(&fixture).says("@unpublished//base:x blocks //:uses and 1 other target:");
    assert_eq!(settle(&fixture), [r#""@unpublished//base:x" = "drop""#]);
    assert_eq!(fixture.cmake(&[]).passing_tests(), names(["//:t"]));
}

#[test]
fn causes_are_ranked_and_the_labels_of_a_repository_count_together() {
    let fixture = workspace(
        "java_library(name = 'j')\n\
         cc_library(name = 'a', deps = ['@far//:a'])\n\
         cc_library(name = 'b', deps = ['@far//:b'])\n",
    );
    convert(&fixture).says("@unpublished blocks 2 targets");
    assert_eq!(settle(&fixture), [r#""@unpublished" = "drop""#, r#"java_library = "ignore""#]);
}

#[test]
fn every_kind_of_gap_has_a_line_that_settles_it() {
    let fixture = workspace(
        "load('@far//:defs.bzl', 'FLAGS', 'far_library')\n\
         far_library(name = 'far')\n\
         cc_library(name = 'flagged', copts = FLAGS)\n\
         java_library(name = 'j')\n\
         filegroup(name = 'jars', srcs = [':j'])\n\
         cc_library(name = 'sometimes', deps = select({\n\
             '@platforms//os:windows': ['//broken'], '//conditions:default': []}))\n",
    );
    fixture.edit("MODULE.bazel", "\n", "\nbazel_dep(name = 'platforms', version = '1.0.0')\n");
    fixture.write("a/BUILD", "cc_library(name = 'a', srcs = ['absent.c'])");
    fixture.write("broken/BUILD", "cc_library(");
    let expected = [
        r#""@unpublished" = "exclude""#,
        r#"java_library = "ignore""#,
        r#""//broken:all" = "exclude""#,
        r#""//a:absent.c" = "drop""#,
    ];
    assert_eq!(settle(&fixture), expected);
    fixture.unbazel(&["status"]).says("//:flagged  (it needs @unpublished, which");
}

#[test]
fn labels_loads_and_rules_can_be_mapped() {
    let fixture = workspace(
        "load('@far//:copts.bzl', 'COPTS')\n\
         load('@far//:test.bzl', 'far_test')\n\
         far_test(name = 't', srcs = ['root.c'], copts = COPTS, deps = ['@far//:m', '@far//x:one'])\n",
    );
    fixture.write("root.c", "#include <math.h>\nint main(int n) { return cbrt(n) != ONE * TWO; }");
    fixture.write("copts.bzl", "COPTS = ['-DTWO=1']");
    fixture.write("near/x/BUILD", "cc_library(name = 'one', defines = ['ONE=1'])");
    fixture.write(
        "unbazel.toml",
        r#"[map]
        "@far//:copts.bzl" = "//:copts.bzl"
        "@far//:m" = { link = ["{name}"] }
        "@far" = "//near/{package}:{name}"
        far_test = "cc_test"
        "#,
    );
    assert_eq!(convert(&fixture).success().stderr, "");
    assert_eq!(fixture.cmake(&[]).passing_tests(), names(["//:t"]));
}

#[test]
fn a_flag_takes_the_values_that_the_file_adds() {
    let fixture = workspace("cc_test(name = 't', srcs = ['t.c'], defines = ['$(word)'])");
    fixture.write(".bazelrc", "build --define=word=PLAIN");
    fixture.write("t.c", "int main(void) { return FANCY - 1; }");
    let flags = ["flags", "--to", "cmake", "--", "--define=word=FANCY"];
    fixture.unbazel(&flags).exits(2).says("[flags]");

    fixture.write("unbazel.toml", "[flags]\ndefine = ['word=FANCY']\n");
    convert(&fixture).success();
    let arguments = fixture.flags("cmake", &flags[4..]);
    assert_eq!(fixture.cmake(&[&arguments[0]]).passing_tests(), names(["//:t"]));
}

#[test]
fn stale_entries_are_reported_with_their_lines() {
    let fixture = workspace("filegroup(name = 'files')");
    fixture.write("unbazel.toml", "version = 1\n\n[map]\n\"//gone/...\" = \"exclude\"\n");
    convert(&fixture).success().says("warning[unused-mapping]").says("unbazel.toml:4");

    fixture.edit("unbazel.toml", "version = 1\n", "version = 1\nnmae = \"x\"\n");
    let before = fixture.tree();
    convert(&fixture).exits(2).says("unbazel.toml:2").says("did you mean 'name'?");
    assert_eq!(fixture.tree(), before);

    fixture.edit("unbazel.toml", "nmae = \"x", "name = \"a b");
    convert(&fixture).exits(2).says("unbazel.toml:2").says("only ASCII letters");
}

#[test]
fn an_override_of_no_repository_is_a_gap_of_the_project() {
    let fixture = Fixture::new(
        "-- WORKSPACE --\nlocal_repository(name = 'real', path = 'gone')\n-- BUILD --\n\
         -- copy/WORKSPACE --\n-- unbazel.toml --\n[override_repository]\nreal = 'copy'\nrael = 'copy'\n",
    );
    let run = convert(&fixture).exits(3).says("unbazel.toml:3").says("'rael'");
    assert_eq!(run.stderr.matches("warning[unused-override]").count(), 1, "{run}");
    fixture.unbazel(&["eject"]).exits(2).says("--override_repository=rael");

    let accepted = fixture.read("unbazel.toml") + "'--override_repository=rael' = 'ignore'\n";
    fixture.write("unbazel.toml", &accepted);
    convert(&fixture).success();
}

#[test]
fn a_flag_that_is_not_there_is_reported_with_its_line() {
    let fixture = workspace("label_flag(name = 'real', build_setting_default = 't.c')");
    fixture.write("t.c", "");
    fixture.write("unbazel.toml", "[flags]\n'//:real' = ['//:t.c']\n'//:gone' = ['a', 'b']\n");
    let run = convert(&fixture).success().says("unbazel.toml:3").says("no target //:gone");
    assert_eq!(run.stderr.matches("warning[unused-flag]").count(), 1, "{run}");
}

#[test]
fn misspelt_lines_of_bazelrc_are_reported() {
    let fixture = workspace("label_flag(name = 'real', build_setting_default = 't.c')");
    fixture.write("t.c", "");
    let harmless = "startup --batch\nrun:x --copts=-O1\nbuild --announce_rc --conlyopt=-w\n\
                    build --flag_alias=copy=//:real\nbuild:x --copy=//:t.c\n";
    fixture.write(".bazelrc", harmless);
    assert_eq!(convert(&fixture).success().stderr, "");

    fixture.write(".bazelrc", &format!("{harmless}biuld:x --copt=-O1\ntest:y --copts=-O1\n"));
    let run = convert(&fixture).success().says(".bazelrc:6").says("did you mean 'build'?");
    run.says(".bazelrc:7").says("did you mean '--copt'?");
}

#[test]
fn comments_and_line_ends_survive_recording() {
    let fixture = workspace("filegroup(name = 'files')");
    fixture.write("unbazel.toml", "\u{feff}# Ours.\r\nname = \"renamed\"  # Shorter.\r\n");
    convert(&fixture).success();
    let text = fixture.read("unbazel.toml");
    assert!(text.starts_with("\u{feff}# Ours.\r\nname = \"renamed\"  # Shorter.\r\n"), "{text:?}");
    assert!(text.ends_with("cmake = \".\"\r\n\r\n[map]\r\n"), "{text:?}");
    assert!(fixture.read("CMakeLists.txt").contains("project(renamed"));
}

#[test]
fn well_known_libraries_need_no_entry() {
    let fixture =
        workspace("cc_library(name = 'a', deps = ['@zlib', '@local_config_rocm//rocm:hip'])");
    let module = "bazel_dep(name = 'zlib', version = '1.3.1')\n\
                  use_repo_rule('//:rocm.bzl', 'configure')(name = 'local_config_rocm')\n";
    fixture.write("MODULE.bazel", module);
    fixture.write("rocm.bzl", "configure = repository_rule(lambda ctx: ctx.which('hipcc'))");
    convert(&fixture).success().says("looks for these on the system: ZLIB, hip.");
}
