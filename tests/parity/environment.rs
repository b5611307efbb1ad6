//! What a test sees of its environment under each back end's test runner and Python launcher.

use std::collections::BTreeSet;
use std::process::Command;

use crate::support::{Fixture, Run};

const WORKSPACE: &str = r#"
-- MODULE.bazel --
bazel_dep(name = "rules_rust", version = "0.56.0")
-- p/BUILD --
py_test(
    name = "probe",
    srcs = ["probe.py"],
    env = {"OWN": "own", "RUNFILES_MANIFEST_FILE": "stale"},
    env_inherit = ["ASKED_FOR"],
    imports = ["lib"],
    data = ["lib/data.txt"],
    shard_count = 2,
)
-- p/lib/data.txt --
-- p/probe.py --
import os, sys

def show(name, value):
    value = value.replace(os.environ["TEST_SRCDIR"], "TREE")
    if value.startswith("/"):
        kind = "folder" if os.path.isdir(value) else "file"
        value = f"a {kind} in a folder that exists: {os.path.isdir(os.path.dirname(value))}"
    print(f"SEEN {name}={value}")

# A shell or Python itself sets some of these. PYTHONPATH shows in sys.path, and only Cargo needs to
# keep Python from writing into the runfiles.
IGNORED = "_ SHLVL OLDPWD LC_CTYPE PYTHONPATH PYTHONDONTWRITEBYTECODE".split()
for name, value in os.environ.items():
    if name not in IGNORED:
        show(name, value)
show("sys.path", ":".join(it for it in sys.path if it.startswith(os.environ["TEST_SRCDIR"])))
show("cwd", os.getcwd())
open(os.environ["TEST_SHARD_STATUS_FILE"], "w").close()
"#;

const RUST_TEST: &str = "load('@rules_rust//rust:defs.bzl', 'rust_test')
rust_test(name = 't', srcs = ['t.rs'], tags = ['tagged'])";
const RUST_PROBE: &str = r#"
#[test]
fn probe() {
    std::env::vars().for_each(|(name, _)| println!("SEEN {name}"));
    assert_eq!(std::fs::read_dir(std::env::var("TEST_TMPDIR").unwrap()).unwrap().count(), 0);
    std::fs::write(std::env::var("TEST_WARNINGS_OUTPUT_FILE").unwrap(), "").unwrap();
}
"#;

fn seen(fixture: &Fixture, command: &mut Command) -> BTreeSet<String> {
    command.current_dir(fixture.root()).env("CARGO_TARGET_DIR", fixture.scratch().join("target"));
    let run = Run::of(command.envs([("LANG", "C"), ("LC_TIME", "C"), ("ASKED_FOR", "yes")]));
    let text = run.success().stdout;
    text.lines().filter_map(|line| Some(line.split_once("SEEN ")?.1.to_owned())).collect()
}

#[test]
fn both_back_ends_give_a_test_the_same_environment() {
    let fixture = Fixture::new(WORKSPACE);
    fixture.unbazel(&["convert", "--to", "cmake", "--strict"]).success();
    let tree = fixture.cmake(&[]);
    tree.build(&[]).success();
    let cmake = seen(&fixture, Command::new("ctest").args(["-V", "--test-dir"]).arg(&tree.folder));

    let fixture = Fixture::new(WORKSPACE);
    fixture.write("r/BUILD", RUST_TEST);
    fixture.write("r/t.rs", RUST_PROBE);
    fixture.unbazel(&["convert", "--to", "cargo", "--strict"]).success();
    let cargo = |package| {
        seen(&fixture, Command::new("cargo").args(["test", "-p", package, "--", "--show-output"]))
    };
    // Cargo adds its own folders to the path of shared libraries.
    let mut python = cargo("p-probe");
    let is_compared = |line: &String| !line.contains("LD_LIBRARY_PATH=");
    python.retain(is_compared);
    assert_eq!(python, cmake.into_iter().filter(is_compared).collect());
    for line in ["ASKED_FOR=yes", "OWN=own", "TEST_SHARD_INDEX=1", "cwd=TREE/_main"] {
        assert!(python.contains(line), "{line} is not in {python:#?}");
    }

    // Cargo starts a Rust test itself, so that is not sharded and also has Cargo's variables.
    let rust = cargo("r-t");
    let names = BTreeSet::from_iter(python.iter().filter_map(|line| line.split('=').next()));
    let is_standard = |name: &&&str| name.contains("TEST_") && !name.contains("SHARD");
    for name in names.iter().filter(is_standard).filter(|name| ***name != *"TEST_BINARY") {
        assert!(rust.contains(*name), "a Rust test lacks {name}");
    }
    for name in ["LANG", "LC_TIME"] {
        assert!(!names.contains(name) && !rust.contains(name), "a test has the caller's {name}");
    }
}
