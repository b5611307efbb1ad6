//! The warm cache changes nothing but the time.

use std::fs;

use proptest::prelude::*;

use super::{BOTH, WORKSPACE, clone_of, converted, fresh_conversion};
use crate::support::Fixture;

const CACHE: &str = ".unbazel/cache/last-run.json";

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

/// Leaves a cache that lets the next run skip its work. A run that adds files changes the folders
/// that it listed, so it takes a second.
fn warm(fixture: &Fixture) {
    for _ in 0..2 {
        fixture.unbazel(&["sync"]).success();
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
        warm(&fixture);
        for choice in choices {
            edit(&fixture, choice);
            let cold = clone_of(&fixture, str::to_owned);
            let [warm_check, cold_check] = [&fixture, &cold].map(|it| it.unbazel(&["sync", "--check"]).code);
            prop_assert_eq!(warm_check, cold_check);
            warm(&fixture);
            cold.unbazel(&["sync"]).success();
            prop_assert_eq!(fixture.tree(), cold.tree());
        }
        prop_assert_eq!(fixture.tree(), fresh_conversion(&fixture, BOTH));
    }
}

#[test]
fn a_warm_run_does_no_work_and_repeats_its_warnings() {
    let fixture = converted();
    fixture.edit("unbazel.toml", "\n[map]\n", "\n[map]\n\"//no:such\" = \"drop\"\n");
    warm(&fixture);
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
    warm(&fixture);
    let good = fixture.read(CACHE);
    let later = good.split_once('\n').unwrap().1.replace("\"version\":1", "\"version\":99");
    let later = format!("{}\n{later}", unbazel_sync::digest(later.as_bytes()));
    // It would claim that nothing has changed, if it were believed.
    let old = unbazel_sync::digest(fixture.read("flags.bzl").as_bytes());
    fixture.edit("flags.bzl", "-Wall", "-Wextra");
    let new = unbazel_sync::digest(fixture.read("flags.bzl").as_bytes());
    assert!(good.contains(&old));
    for text in ["", "\0\0\n{", &good[..good.len() / 2], &good.replace(&old, &new), &later] {
        fixture.write(CACHE, text);
        fixture.unbazel(&["sync", "--check"]).exits(1);
    }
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
        fixture.unbazel(&["convert", "--to", "cmake"]).success();
        warm(&fixture);
        fixture.write(&format!("../{path}"), "NEW");
        fixture.unbazel(&["sync", "--check"]).exits(1).says("NEW");
    }
}
