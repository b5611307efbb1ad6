//! Kills, full disks and runs at the same time, with real processes.

use std::collections::BTreeMap;
use std::process::{Command, Stdio};

use super::clone_of;
use crate::support::Fixture;

const PACKAGES: usize = 40;
const UNBAZEL: &str = env!("CARGO_BIN_EXE_unbazel");

type Tree = BTreeMap<String, String>;

/// A workspace in which `sync` has files to update, create and delete, and what it must end as.
fn pending() -> (Fixture, Tree) {
    let fixture =
        Fixture::new("-- MODULE.bazel --\n-- BUILD --\n-- defs.bzl --\nDEFINES = ['OLD']\n");
    let add = |index: usize| {
        let build = "load('//:defs.bzl', 'DEFINES')\ncc_library(name = 'lib', defines = DEFINES)\n";
        fixture.write(&format!("p{index:02}/BUILD"), build);
    };
    (0..PACKAGES).for_each(add);
    fixture.unbazel(&["convert", "--to", "cmake"]).success();
    fixture.append("p01/CMakeLists.txt", &"# People's text.\n".repeat(4000));
    fixture.edit("defs.bzl", "OLD", "NEW");
    fixture.write("p07/BUILD", "");
    add(PACKAGES);
    let done = clone_of(&fixture, str::to_owned);
    done.unbazel(&["sync"]).success();
    (fixture, done.tree())
}

#[track_caller]
fn assert_recovers(fixture: &Fixture, old: &Tree, new: &Tree) {
    let now = fixture.tree();
    for path in old.keys().chain(new.keys()) {
        let found = now.get(path);
        assert!(found == old.get(path) || found == new.get(path), "{path} is neither old nor new");
    }
    fixture.unbazel(&["sync"]).success();
    assert!(fixture.tree() == *new, "the rerun left {:?}", fixture.tree().keys());
}

#[test]
fn a_killed_run_is_finished_by_the_next() {
    let (start, new) = pending();
    let old = start.tree();
    // The kill follows as soon as this file appears or changes. Whenever it lands, all must hold.
    for trigger in [
        ".unbazel/journal.toml",
        "p20/.CMakeLists.txt.unbazel-new",
        "CMakeLists.txt",
        "p20/CMakeLists.txt",
        ".unbazel/manifest.toml",
    ] {
        let fixture = clone_of(&start, str::to_owned);
        let look = || std::fs::read(fixture.path(trigger)).ok();
        let before = look();
        let mut child = fixture.command().arg("sync").stdout(Stdio::null()).spawn().unwrap();
        while look() == before && child.try_wait().unwrap().is_none() {}
        child.kill().unwrap();
        child.wait().unwrap();
        assert_recovers(&fixture, &old, &new);
    }
}

#[test]
fn a_run_that_dies_in_the_middle_of_a_write_is_finished_by_the_next() {
    let (fixture, new) = pending();
    let old = fixture.tree();
    // The system kills a process that passes this limit, as the file with the long tail does.
    let mut shell = Command::new("sh");
    shell.current_dir(fixture.root()).args([
        "-c",
        "ulimit -c 0; ulimit -f 60; exec \"$0\" sync",
        UNBAZEL,
    ]);
    assert_eq!(fixture.run(&mut shell).code, None);
    assert!(fixture.path("p01/.CMakeLists.txt.unbazel-new").exists());
    assert_recovers(&fixture, &old, &new);
}

#[test]
#[ignore = "needs the right to mount in a user namespace"]
fn a_full_disk_changes_nothing() {
    // On a small file system of its own, the disk gets a little emptier before each try.
    const SCRIPT: &str = r#"
        mount -t tmpfs -o size=2m none disk || exit 1
        cp -r ws disk/ws
        cat /dev/zero > disk/filler 2>/dev/null
        tries=0
        until "$0" -C disk/ws sync >/dev/null 2>error; do
            grep -q 'No space left' error && diff -r ws disk/ws || exit 1
            truncate -s -32K disk/filler
            tries=$((tries + 1))
        done
        rm -r ws && cp -r disk/ws ws && echo "$tries"
    "#;
    let (fixture, new) = pending();
    std::fs::create_dir(fixture.scratch().join("disk")).unwrap();
    let unshare = |script: &str| {
        let mut command = Command::new("unshare");
        command.current_dir(fixture.scratch()).args(["-rm", "sh", "-c", script, UNBAZEL]);
        command
    };
    let tries: usize = fixture.run(&mut unshare(SCRIPT)).success().stdout.trim().parse().unwrap();
    assert!(tries > 3, "the disk was full only {tries} times");
    assert!(fixture.tree() == new);
}

#[test]
fn runs_at_the_same_time_take_turns() {
    let (fixture, new) = pending();
    let spawn = |_| {
        fixture.command().arg("sync").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap()
    };
    let children: Vec<_> = (0..4).map(spawn).collect();
    let outputs: Vec<_> =
        children.into_iter().map(|child| child.wait_with_output().unwrap()).collect();
    assert!(outputs.iter().all(|output| output.status.success()));
    let idle = outputs.iter().filter(|output| output.stdout == b"The output is up to date.\n");
    assert_eq!(idle.count(), 3);
    assert!(fixture.tree() == new);
}
