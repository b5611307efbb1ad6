//! Branches that each change Bazel files and sync, merged and rebased by real git.

use std::collections::BTreeMap;
use std::fs;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::fresh_conversion;
use crate::support::Fixture;

const CONVERT: &[&str] = &["convert", "--to", "cmake", "--to", "cargo", "--offline"];
const MANIFEST: &str = ".unbazel/manifest.toml";

/// Each branch has lines of its own to add to, so the Bazel files never conflict.
const WORKSPACE: &str = r#"
-- MODULE.bazel --
module(name = "demo")
bazel_dep(name = "rules_rust", version = "0.73.0")
-- BUILD --
-- macros.bzl --
FLAGS = [
    # flag 0
    "-Wall",
    # flag 1
]

def library(name, **kwargs):
    native.cc_library(name = name, copts = FLAGS, visibility = ["//visibility:public"], **kwargs)
-- base/BUILD --
load("//:macros.bzl", "library")

# target 0
library(
    name = "base",
    srcs = glob(["*.cc"]),
    defines = [
        # define 0
        "BASE",
        # define 1
    ],
)
# target 1
-- base/base.cc --
-- leaf0/BUILD --
load("//:macros.bzl", "library")
library(name = "leaf", srcs = ["leaf.cc"], deps = ["//base"])
-- leaf0/leaf.cc --
-- leaf1/BUILD --
load("//:macros.bzl", "library")
library(name = "leaf", srcs = ["leaf.cc"], deps = ["//base"])
-- leaf1/leaf.cc --
-- rust/BUILD --
load("@rules_rust//rust:defs.bzl", "rust_library")

rust_library(
    name = "rust",
    srcs = ["lib.rs"],
    deps = [
        # dependency 0

        # dependency 1
    ],
)
-- rust/lib.rs --
"#;

#[derive(Clone, Copy, Debug)]
enum Edit {
    Source,
    Define,
    Flag,
    Target,
    Package,
    Crate,
    MoveLeaf,
    RemoveLeaf,
    OwnLine,
    OwnKey,
}

const EDITS: &[Edit] = {
    use Edit::*;
    &[Source, Define, Flag, Target, Package, Crate, MoveLeaf, RemoveLeaf, OwnLine, OwnKey]
};

impl Edit {
    /// Makes the edit on a branch. `name` is used by no other edit.
    fn make(self, fixture: &Fixture, branch: usize, name: &str) {
        let add = |path: &str, slot: &str, line: String| {
            let slot = format!("# {slot} {branch}");
            let text = if branch == 0 { [line, slot.clone()] } else { [slot.clone(), line] };
            fixture.edit(path, &slot, &text.join("\n"));
        };
        let leaf = format!("leaf{branch}");
        match self {
            Self::Source => fixture.write(&format!("base/{name}.cc"), name),
            Self::Define => add("base/BUILD", "define", format!("'{name}',")),
            Self::Flag => add("macros.bzl", "flag", format!("'-W{name}',")),
            Self::Target => add("base/BUILD", "target", format!("library(name = '{name}')")),
            Self::Package => {
                fixture.write(&format!("{name}/BUILD"), &format!("cc_library(name = '{name}')\n"));
            }
            Self::Crate => {
                let build = format!(
                    "load('@rules_rust//rust:defs.bzl', 'rust_library')\n\
                     rust_library(name = '{name}', srcs = ['lib.rs'])\n"
                );
                fixture.write(&format!("{name}/BUILD"), &build);
                fixture.write(&format!("{name}/lib.rs"), "");
                add("rust/BUILD", "dependency", format!("'//{name}',"));
            }
            Self::MoveLeaf | Self::RemoveLeaf if !fixture.path(&leaf).exists() => {}
            Self::MoveLeaf => fs::rename(fixture.path(&leaf), fixture.path(name)).unwrap(),
            Self::RemoveLeaf => fs::remove_dir_all(fixture.path(&leaf)).unwrap(),
            Self::OwnLine => fixture.append("base/CMakeLists.txt", &format!("# own_{name}\n")),
            Self::OwnKey => {
                fixture.edit("rust/Cargo.toml", "edition =", &format!("own_{name} = 1\nedition ="));
            }
        }
    }
}

fn repository() -> Fixture {
    let fixture = Fixture::new(WORKSPACE);
    fixture.unbazel(CONVERT).success();
    fixture.git(&["init", "--initial-branch=main"]).success();
    fixture.commit();
    fixture
}

/// Makes a branch from `main`, with a commit for each list of edits.
fn branch(fixture: &Fixture, branch: usize, commits: &[&[Edit]]) {
    fixture.git(&["checkout", "-b", &format!("b{branch}"), "main"]).success();
    for (commit, edits) in commits.iter().enumerate() {
        for (index, edit) in edits.iter().enumerate() {
            edit.make(fixture, branch, &format!("n{commit}{index}{branch}"));
        }
        fixture.unbazel(&["sync"]).success();
        fixture.commit();
    }
}

fn own_lines(tree: &BTreeMap<String, String>) -> Vec<String> {
    let lines = tree.values().flat_map(|text| text.lines());
    let mut own: Vec<_> = lines.filter(|it| it.contains("own_n")).map(String::from).collect();
    own.sort();
    own
}

/// Syncs, and then does what is left to a person: keeping both sides of a conflict in their own text.
fn mend(fixture: &Fixture) {
    let run = fixture.unbazel(&["sync"]).success();
    let text = fixture.read("base/CMakeLists.txt");
    let (generated, own) = text.split_once("# End of").unwrap();
    if own.contains("<<<<<<<") && !run.stderr.contains("still has a git conflict") {
        assert!(!run.stdout.contains("base/CMakeLists.txt"), "{run}");
    }
    let own: String =
        own.split_inclusive('\n').filter(|it| !it.starts_with(['<', '=', '>'])).collect();
    fixture.write("base/CMakeLists.txt", &format!("{generated}# End of{own}"));
}

#[track_caller]
fn assert_like_fresh(fixture: &Fixture) {
    let (mut tree, fresh) = (fixture.tree(), fresh_conversion(fixture, CONVERT));
    for (path, text) in &mut tree {
        *text = text.split_inclusive('\n').filter(|line| !line.contains("own_n")).collect();
        assert_eq!(Some(&*text), fresh.get(path), "{path}");
    }
    assert_eq!(Vec::from_iter(tree.keys()), Vec::from_iter(fresh.keys()));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: std::env::var("UNBAZEL_FUZZ").map_or(12, |it| it.parse().unwrap()),
        rng_seed: if std::env::var_os("UNBAZEL_FUZZ").is_some() { RngSeed::Random } else { RngSeed::Fixed(1) },
        max_shrink_iters: 12,
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_two_branches_end_like_a_fresh_conversion(
        branches in vec(vec(vec(prop::sample::select(EDITS), 1..4), 1..3), 2),
        is_rebase: bool,
        has_later_edit: bool,
    ) {
        let fixture = repository();
        let mut additions = Vec::new();
        for (index, commits) in branches.iter().enumerate() {
            branch(&fixture, index, &Vec::from_iter(commits.iter().map(Vec::as_slice)));
            additions.extend(own_lines(&fixture.tree()));
        }
        // Git would take a new package for part of a folder that was moved, if they were alike.
        let git = |words: &[&str]| fixture.git(&[&["-c", "merge.directoryRenames=false"], words].concat());
        let mut run = git(&[if is_rebase { "rebase" } else { "merge" }, "b0"]);
        while is_rebase && run.code != Some(0) {
            assert!(run.stdout.contains("CONFLICT"), "{run}");
            mend(&fixture);
            git(&["add", "--all"]).success();
            run = git(&["rebase", "--continue"]);
        }
        assert!(!fixture.read(MANIFEST).contains("<<<<<<<"));
        if has_later_edit {
            fixture.edit("macros.bzl", "-Wall", "-Wextra");
            fixture.edit("rust/BUILD", "name =", "edition = '2018',\n    name =");
        }
        mend(&fixture);
        additions.sort();
        assert_eq!(own_lines(&fixture.tree()), additions);
        assert_like_fresh(&fixture);
    }
}

#[test]
fn changes_to_one_package_merge_as_cleanly_as_its_build_file() {
    let fixture = repository();
    branch(&fixture, 0, &[&[Edit::Target]]);
    branch(&fixture, 1, &[&[Edit::Source]]);
    fixture.git(&["merge", "b0"]).success();
    fixture.unbazel(&["sync", "--check"]).success();

    // The merged file is one that no run wrote, and an edit to it is still noticed.
    let merged = fixture.read("base/CMakeLists.txt");
    fixture.edit("base/CMakeLists.txt", "base.cc", "mine.cc");
    fixture.unbazel(&["sync"]).exits(2).says("its generated text was edited");
    fixture.write("base/CMakeLists.txt", &merged);
    fs::remove_file(fixture.path("base/n001.cc")).unwrap();
    fixture.unbazel(&["sync"]).success();
    assert_like_fresh(&fixture);
}

#[test]
fn branches_that_need_other_parts_of_one_support_file_merge() {
    let fixture = repository();
    fixture.append("base/BUILD", "cc_test(name = 'plain', srcs = ['base.cc'])\n");
    fixture.unbazel(&["sync"]).success();
    fixture.commit();
    let tests = [
        "cc_test(name = 't', srcs = ['leaf.cc'], flaky = True)\n",
        "py_test(name = 't', srcs = ['t.py'])\n",
    ];
    for (index, test) in tests.into_iter().enumerate() {
        branch(&fixture, index, &[]);
        fixture.append(&format!("leaf{index}/BUILD"), test);
        fixture.write(&format!("leaf{index}/t.py"), "");
        fixture.unbazel(&["sync"]).success();
        fixture.commit();
    }
    fixture.git(&["merge", "b0"]);
    fixture.edit("leaf0/BUILD", "flaky = True", "");
    fixture.unbazel(&["sync"]).success();
    assert_like_fresh(&fixture);
}

/// Some hosts of repositories pass over `.gitattributes` when they merge.
#[test]
fn a_merge_without_the_attributes_is_clean_for_neighbours_and_mended_otherwise() {
    let fixture = repository();
    fixture.write(".git/info/attributes", "manifest.toml merge=text\n");
    for (index, leaf) in ["leaf0/BUILD", "leaf1/BUILD"].into_iter().enumerate() {
        branch(&fixture, index, &[]);
        fixture.edit(leaf, "deps", "local_defines = ['LEAF'], deps");
        fixture.unbazel(&["sync"]).success();
        fixture.commit();
    }
    fixture.git(&["merge", "b0"]).success();
    fixture.git(&["checkout", "main"]).success();
    fixture.git(&["branch", "-D", "b0", "b1"]).success();

    branch(&fixture, 0, &[&[Edit::Crate, Edit::Source]]);
    branch(&fixture, 1, &[&[Edit::Crate, Edit::Source]]);
    fixture.git(&["merge", "b0"]).exits(1).says(&format!("Merge conflict in {MANIFEST}"));
    fixture.unbazel(&["sync", "--check"]).exits(1);
    fixture.unbazel(&["sync"]).success();
    assert_like_fresh(&fixture);
}

#[test]
fn an_edit_to_generated_text_is_not_lost_in_a_conflict() {
    let fixture = repository();
    branch(&fixture, 0, &[&[Edit::Source]]);
    fixture.edit("base/CMakeLists.txt", "n000.cc", "n000.cc mine.cc");
    fixture.commit();
    branch(&fixture, 1, &[&[Edit::Source]]);
    fixture.git(&["merge", "b0"]).exits(1);
    fixture.unbazel(&["sync"]).exits(2).says("text that unbazel did not write").says("mine.cc");
}

#[test]
fn a_conflict_in_peoples_text_is_left_to_them() {
    let fixture = repository();
    branch(&fixture, 0, &[&[Edit::Source, Edit::Target, Edit::OwnLine]]);
    branch(&fixture, 1, &[&[Edit::Source, Edit::Target, Edit::OwnLine]]);
    fixture.git(&["merge", "b0"]).exits(1);
    fixture.unbazel(&["sync"]).success().says("base/CMakeLists.txt still has a git conflict");
    let text = fixture.read("base/CMakeLists.txt");
    let (generated, own) = text.split_once("# End of").unwrap();
    assert!(!generated.contains("<<<<<<<"), "{text}");
    assert!(own.contains("# own_n021\n=======\n# own_n020\n>>>>>>>"), "{text}");
}

#[test]
fn a_conflict_among_the_recorded_downloads_is_mended() {
    let fixture = repository();
    let archive = "use_repo_rule('@bazel_tools//tools/build_defs/repo:http.bzl', 'http_archive')";
    fixture.append("MODULE.bazel", &format!("archive = {archive}\n"));
    for name in ["r0", "r1"] {
        let call = format!("archive(name = '{name}', url = 'http://127.0.0.1/{name}.zip')\n");
        fixture.append("MODULE.bazel", &call);
    }
    fixture.unbazel(&["sync"]).success();
    fixture.commit();
    for index in 0..2 {
        branch(&fixture, index, &[]);
        fixture.edit(&format!("leaf{index}/BUILD"), "//base", &format!("@r{index}//:r"));
        fixture.unbazel(&["sync"]).success();
        fixture.commit();
    }
    fixture.git(&["merge", "b0"]).exits(1).says("Merge conflict in unbazel.toml");
    fixture.unbazel(&["sync"]).success();
    let both = "true\n\n[repositories]\nr0 = \"unreachable\"\nr1 = \"unreachable\"\n\n[output]";
    assert!(fixture.read("unbazel.toml").contains(both), "{}", fixture.read("unbazel.toml"));
    fixture.unbazel(&["sync", "--check"]).success();
}

#[test]
fn a_package_that_moves_with_its_output_is_no_edit() {
    for package in ["rust", "leaf0"] {
        let fixture = repository();
        fs::rename(fixture.path(package), fixture.path("moved")).unwrap();
        fixture.unbazel(&["sync"]).success();
        assert_like_fresh(&fixture);
    }
}

#[test]
fn a_back_end_that_is_removed_takes_its_unedited_files() {
    let fixture = repository();
    fixture.append("base/CMakeLists.txt", "# Mine.\n");
    fixture.edit("unbazel.toml", "cmake = \".\"\n", "");
    fixture.unbazel(&["sync", "--check"]).exits(1).says("leaf0/CMakeLists.txt is no longer");
    fixture
        .unbazel(&["sync"])
        .success()
        .says("base/CMakeLists.txt is no longer generated, but stays");
    fs::remove_file(fixture.path("base/CMakeLists.txt")).unwrap();
    fixture.unbazel(&["sync"]).success();
    assert_eq!(fixture.tree(), fresh_conversion(&fixture, &["convert", "--to=cargo", "--offline"]));

    fixture.edit("unbazel.toml", "cargo = \".\"\n", "");
    fixture.unbazel(&["sync"]).success();
    let mut left = fixture.tree();
    left.retain(|path, _| !path.starts_with(".unbazel/") && path != "unbazel.toml");
    assert_eq!(left, Fixture::new(WORKSPACE).tree());
}
