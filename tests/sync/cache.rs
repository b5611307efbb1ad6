//! The warm cache changes nothing but the time.

use std::fs;

use proptest::prelude::*;

use super::{BOTH, WORKSPACE, clone_of, converted, fresh_conversion};
use crate::registry::server::Registry;
use crate::support::Fixture;

const CACHE: &str = ".unbazel/cache/last-run";

/// Each undoes itself when it is made again.
const TOGGLED_FILES: &[(&str, &str)] = &[
    ("base/extra.cc", ""),
    ("base/notes.md", ""),
    ("base/BUILD.bazel", "cc_library(name = 'base', visibility = ['//visibility:public'])\n"),
    (
        "deep/er/BUILD",
        "filegroup(name = 'all', srcs = glob(['**']))\ncc_library(name = 'c', data = [':all'])\n",
    ),
    ("deep/er/sub/BUILD", "java_library(name = 'j')\n"),
    ("deep/er/sub/data.txt", ""),
    (".bazelignore", "deep\n"),
    (".bazelrc", "build --copt=-DRC\n"),
];
/// Of equal length, so that not even the size gives the edit away.
const TOGGLED_WORDS: &[(&str, &str, &str)] = &[
    ("flags.bzl", "-Wall", "-pipe"),
    ("macros.bzl", "LEVEL=1", "LEVEL=2"),
    ("MODULE.bazel", "demo", "omed"),
];

fn edit(fixture: &Fixture, choice: usize) {
    match (TOGGLED_FILES.get(choice), TOGGLED_WORDS.get(choice.wrapping_sub(TOGGLED_FILES.len()))) {
        (Some((path, _)), _) if fixture.path(path).exists() => {
            fs::remove_file(fixture.path(path)).unwrap()
        }
        (Some((path, text)), _) => fixture.write(path, text),
        (_, Some((path, a, b))) if fixture.read(path).contains(a) => fixture.edit(path, a, b),
        (_, Some((path, a, b))) => fixture.edit(path, b, a),
        (None, None) => fs::remove_file(fixture.path("app/CMakeLists.txt")).unwrap(),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 8, max_shrink_iters: 30, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn warm_equals_cold(
        choices in proptest::collection::vec(0..=TOGGLED_FILES.len() + TOGGLED_WORDS.len(), 4..9),
    ) {
        let fixture = Fixture::new(WORKSPACE);
        fixture.unbazel(BOTH).success();
        for choice in choices {
            edit(&fixture, choice);
            let cold = clone_of(&fixture, str::to_owned);
            let [warm_check, cold_check] = [&fixture, &cold].map(|it| it.unbazel(&["sync", "--check"]).code);
            prop_assert_eq!(warm_check, cold_check);
            fixture.unbazel(&["sync"]).success();
            cold.unbazel(&["sync"]).success();
            prop_assert_eq!(fixture.tree(), cold.tree());
        }
        prop_assert_eq!(fixture.tree(), fresh_conversion(&fixture, BOTH));
    }
}

/// Whether `sync --check` finds no drift without loading anything.
fn skips_its_work(fixture: &Fixture) -> bool {
    let run = fixture.unbazel(&["sync", "--check", "--timings"]).success().says("total");
    !run.stderr.contains("loading")
}

#[test]
fn the_first_check_after_a_conversion_is_warm() {
    let fixture = converted();
    assert!(skips_its_work(&fixture));
    // A file that is saved again is read again, and no more.
    fixture.write("flags.bzl", &fixture.read("flags.bzl"));
    assert!(skips_its_work(&fixture));
    fixture.write("unbazel-cmake/BUILD", "cc_library(name = 'new')\n");
    fixture.unbazel(&["sync", "--check"]).exits(1);
}

#[test]
fn a_warning_that_only_mentions_the_configuration_leaves_the_first_check_warm() {
    let fixture = Fixture::new(
        "-- WORKSPACE --\nload(':probe.bzl', 'configure')\nconfigure(name = 'llvm-project')\n\
         -- probe.bzl --\nconfigure = repository_rule(lambda ctx: ctx.which('compiler'))\n\
         -- BUILD --\nload('@llvm-project//mlir:tblgen.bzl', 'td_library')\ntd_library(name = 'ops')\n",
    );
    fixture
        .unbazel(&["convert", "--to", "cmake", "--offline"])
        .success()
        .says("until unbazel.toml");
    assert!(skips_its_work(&fixture));
}

/// Those keep the stamps from when they were read, and are not looked at again after the writing.
#[test]
fn a_change_among_inputs_older_than_the_run_is_noticed() {
    let fixture = Fixture::new(
        "-- MODULE.bazel --\n-- a/BUILD --\ncc_library(name = 'a', srcs = glob(['**/*.c']))\n\
         -- a/deep/a.c --\n-- bare/notes.md --\n",
    );
    let changes: [(&str, &dyn Fn()); 4] = [
        ("b.c", &|| fixture.write("a/deep/b.c", "")),
        ("beside.c", &|| fixture.write("a/beside.c", "")),
        ("a.z", &|| fixture.edit("a/BUILD", "'a'", "'z'")),
        ("bare.new", &|| fixture.write("bare/BUILD", "cc_library(name = 'new')\n")),
    ];
    for (shown, change) in changes {
        std::thread::sleep(std::time::Duration::from_millis(100));
        fixture.unbazel(&["convert", "--to", "cmake"]).success();
        assert!(skips_its_work(&fixture));
        change();
        fixture.unbazel(&["sync", "--check"]).exits(1).says(shown);
    }
}

#[test]
fn a_check_is_warm_in_a_folder_below_the_root() {
    let fixture = converted();
    let check = || {
        let (mut command, below) = (fixture.command(), fixture.path("unbazel-cmake"));
        fixture.run(command.current_dir(below).args(["sync", "--check", "--timings"]))
    };
    assert!(!check().success().says("total").stderr.contains("loading"));
    fixture.edit("flags.bzl", "-Wall", "-pipe");
    check().exits(1).says("-pipe");
}

#[test]
fn an_edit_that_keeps_the_size_and_the_time_is_noticed() {
    let fixture = converted();
    let modified = fixture.path("flags.bzl").metadata().unwrap().modified().unwrap();
    fixture.edit("flags.bzl", "-Wall", "-pipe");
    fs::File::open(fixture.path("flags.bzl")).unwrap().set_modified(modified).unwrap();
    fixture.unbazel(&["sync", "--check"]).exits(1).says("-pipe");
}

#[test]
fn a_link_that_comes_to_lead_somewhere_is_noticed() {
    let fixture = Fixture::new(
        "-- MODULE.bazel --\n-- a/BUILD --\ncc_library(name = 'a', srcs = glob(['*.c']))\n-- a/a.c --\n",
    );
    std::os::unix::fs::symlink("../../outside.c", fixture.path("a/linked.c")).unwrap();
    fixture.unbazel(&["convert", "--to", "cmake"]).success();
    assert!(skips_its_work(&fixture));
    fixture.write("../outside.c", "");
    fixture.unbazel(&["sync", "--check"]).exits(1).says("linked.c");
}

#[test]
fn the_number_of_threads_changes_no_byte() {
    let trees = ["1", "7"].map(|threads| {
        let fixture = Fixture::new(WORKSPACE);
        let mut command = fixture.command();
        command.args(BOTH).env("RAYON_NUM_THREADS", threads);
        assert!(command.output().unwrap().status.success());
        fixture.tree()
    });
    assert_eq!(trees[0], trees[1]);
}

#[test]
fn a_warm_run_does_no_work_and_repeats_its_warnings() {
    let fixture = converted();
    fixture.edit("unbazel.toml", "\n[map]\n", "\n[map]\n\"//no:such\" = \"drop\"\n");
    fixture.unbazel(&["sync"]).success();
    let written = || fixture.path(CACHE).metadata().unwrap().modified().unwrap();
    let before = written();
    fixture.unbazel(&["sync"]).success().says("//no:such");
    assert_eq!(written(), before);

    fixture.edit("unbazel.toml", "\"//no:such\" = \"drop\"", "\"//app:app_test\" = \"exclude\"");
    fixture.unbazel(&["sync", "--check"]).exits(1).says("unbazel.toml changed");
}

#[test]
fn a_damaged_or_outdated_cache_is_discarded() {
    let fixture = converted();
    let good = fs::read(fixture.path(CACHE)).unwrap();
    assert!(skips_its_work(&fixture));
    let mut flipped = good.clone();
    flipped[good.len() / 2] ^= 1;
    // What follows the name of the build that wrote it, under a checksum that is right.
    let mut foreign = [b"\x05other", &good[1 + usize::from(good[0])..good.len() - 32]].concat();
    foreign.extend(blake3::hash(&foreign).as_bytes());
    for bytes in [&b""[..], b"\0\0\n{", &good[..good.len() / 2], &flipped, &foreign] {
        fs::write(fixture.path(CACHE), bytes).unwrap();
        assert!(!skips_its_work(&fixture));
    }
    fixture.edit("flags.bzl", "-Wall", "-Wextra");
    fs::remove_dir_all(fixture.path(".unbazel/cache")).unwrap();
    fixture.write(".unbazel/cache", "not even a folder");
    fixture.unbazel(&["sync"]).success().says("Updated app/CMakeLists.txt");
}

#[test]
fn what_repository_rules_read_is_not_missed() {
    for (path, mapping) in [("ws/word", ""), ("word", "\"@dep\" = \"probe\"\n")] {
        let fixture = Fixture::new(
            "-- WORKSPACE --\nload('//:dep.bzl', 'dep')\ndep(name = 'dep')\n\
             -- BUILD --\nload('@dep//:word.bzl', 'WORD')\ncc_library(name = 'a', defines = [WORD])\n",
        );
        let rule = format!(
            "def _impl(ctx):\n    ctx.file('BUILD')\n    \
             ctx.file('word.bzl', 'WORD = %r' % ctx.read('{}/{path}'))\n\ndep = repository_rule(_impl)\n",
            fixture.scratch(),
        );
        fixture.write("dep.bzl", &rule);
        fixture.write("unbazel.toml", &format!("version = 1\n[map]\n{mapping}"));
        fixture.write(&format!("../{path}"), "OLD");
        fixture.unbazel(&["convert", "--to", "cmake", "--allow=probe"]).success();
        fixture.write(&format!("../{path}"), "NEW");
        fixture.unbazel(&["sync", "--check", "--allow=probe"]).exits(1).says("NEW");
    }
}

/// Converts a workspace that needs `@dep`, and asserts that `change` is drift with and without a cache.
#[track_caller]
fn assert_drifts(module: &str, fixture: Fixture, change: impl FnOnce(&Fixture)) {
    fixture.write("MODULE.bazel", &module.replace("SCRATCH", fixture.scratch().as_str()));
    fixture.write("BUILD", "cc_library(name = 'a', deps = ['@dep'])\n");
    fixture.unbazel(&["convert", "--to", "cmake"]).success();
    fixture.unbazel(&["sync", "--check"]).success();
    change(&fixture);
    fixture.unbazel(&["sync", "--check"]).exits(1).says("V=2");
    fs::remove_dir_all(fixture.path(".unbazel/cache")).unwrap();
    fixture.unbazel(&["sync", "--check"]).exits(1).says("V=2");
}

/// Two versions of `@dep`, as folders and as archives.
fn versions() -> Fixture {
    let version = |place: &str, number: u8| {
        format!(
            "-- {place}{number}/BUILD --\ncc_library(name = 'dep', defines = ['V={number}'])\n\
             -- {place}{number}/MODULE.bazel --\n"
        )
    };
    Fixture::new(
        &[version("../v", 1), version("../v", 2), version("@v", 1), version("@v", 2)].concat(),
    )
}

fn declared(file: &str, rule: &str, attributes: &str) -> String {
    let rule = format!("use_repo_rule('@bazel_tools//tools/build_defs/repo:{file}.bzl', '{rule}')");
    format!("{rule}(name = 'dep', {attributes})\n")
}

#[test]
fn an_archive_without_a_checksum_is_looked_at_again() {
    let replace = |fixture: &Fixture| {
        let archives = fixture.scratch().join("archives");
        fs::rename(archives.join("v2.tar.gz"), archives.join("v1.tar.gz")).unwrap();
    };
    let archive = |url: &str| declared("http", "http_archive", &format!("url = '{url}/v1.tar.gz'"));
    assert_drifts(&archive("file://SCRATCH/archives"), versions(), replace);

    let fixture = versions();
    let server = Registry::new(&fixture, "server");
    std::os::unix::fs::symlink("../archives", server.folder.join("archives")).unwrap();
    assert_drifts(&archive(&format!("{}/archives", server.url)), fixture, replace);
}

#[test]
fn a_branch_or_a_tag_that_has_moved_is_noticed() {
    for revision in ["branch = 'main'", "tag = 'latest'"] {
        let commit = |fixture: &Fixture| {
            for arguments in ["init -b main", "add .", "commit -m next", "tag -f latest"] {
                super::git(
                    fixture,
                    &Vec::from_iter("-C ../v1".split(' ').chain(arguments.split(' '))),
                );
            }
        };
        let fixture = versions();
        commit(&fixture);
        let module =
            declared("git", "git_repository", &format!("remote = 'SCRATCH/v1', {revision}"));
        assert_drifts(&module, fixture, |fixture| {
            fixture.edit("../v1/BUILD", "V=1", "V=2");
            commit(fixture);
        });
    }
}

#[test]
fn an_override_whose_link_leads_elsewhere_is_noticed() {
    let link = |fixture: &Fixture, target: &str| {
        let _ = fs::remove_file(fixture.path("../current"));
        std::os::unix::fs::symlink(target, fixture.path("../current")).unwrap();
    };
    let fixture = versions();
    link(&fixture, "v1");
    fixture.write("unbazel.toml", "[override_module]\ndep = '../current'\n");
    assert_drifts("bazel_dep(name = 'dep')\n", fixture, |fixture| link(fixture, "v2"));
}

#[test]
fn a_local_repository_that_appears_is_noticed() {
    let module = declared("local", "local_repository", "path = 'SCRATCH/later'");
    assert_drifts(&module, versions(), |fixture| {
        fs::rename(fixture.path("../v2"), fixture.path("../later")).unwrap();
    });
}

#[test]
fn a_link_that_a_rule_resolves_is_looked_at_again() {
    let fixture = Fixture::new(
        "-- z/1 --\n-- z/2 --\n-- z/link -> 1 --\n-- r.bzl --\ndef _impl(ctx):\n    \
         version = ctx.workspace_root.get_child('z/link').realpath.basename\n    \
         ctx.file('BUILD', 'cc_library(name = \"dep\", defines = [\"V=%s\"])' % version)\n\
         r = repository_rule(_impl)\n",
    );
    assert_drifts("use_repo_rule('//:r.bzl', 'r')(name = 'dep')\n", fixture, |fixture| {
        fs::remove_file(fixture.path("z/link")).unwrap();
        std::os::unix::fs::symlink("2", fixture.path("z/link")).unwrap();
    });
}
