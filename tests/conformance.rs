//! Runs each case of `fixtures/conformance` through each back end.
//!
//! A test is named `BACK_END/FAMILY/CASE`. `fixtures/conformance/README.md` says what it checks. A case in
//! plain C is also linked for other platforms, in a test named `PLATFORM/FAMILY/CASE`.

mod support;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use serde::Deserialize;

use support::txtar::{Txtar, seeds};
use support::{Fixture, Platform, files_below, repository};

/// The header of a case.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    about: String,
    modes: Option<Vec<String>>,
    not_cargo: Option<String>,
    #[serde(default, rename = "run")]
    runs: Vec<Configuration>,
    #[serde(default)]
    shards: BTreeMap<String, u32>,
    #[serde(default)]
    declared: bool,
    error: Option<Vec<String>>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Configuration {
    #[serde(default)]
    flags: Vec<String>,
    tests: Vec<String>,
    cargo_tests: Option<Vec<String>>,
}

/// Checks one configuration of a converted workspace, given the back end's arguments for it.
type Check = fn(&Fixture, &Case, &Configuration, &[&str]);

const BACK_ENDS: [(&str, Check); 2] = [("cmake", under_cmake), ("cargo", under_cargo)];

fn main() -> ExitCode {
    let folder = repository().join("fixtures/conformance");
    let mut trials = Vec::new();
    let skipped = fs::read_to_string(repository().join("fixtures/platforms/skipped.toml")).unwrap();
    let mut skipped: BTreeMap<String, String> = toml_edit::de::from_str(&skipped).unwrap();
    for path in files_below(&folder).iter().filter(|path| path.extension() == Some("txtar")) {
        let text = fs::read_to_string(folder.join(path)).unwrap();
        let txtar = Txtar::parse(&text);
        let case: Case = toml_edit::de::from_str(&txtar.header)
            .unwrap_or_else(|error| panic!("{path}: {error}"));
        assert!(case.error.is_some() == case.runs.is_empty(), "{path}: give `run` or `error`");
        let has_cargo =
            case.modes.as_ref().is_none_or(|modes| modes.iter().any(|it| it == "cargo"));
        assert!(
            has_cargo == case.not_cargo.as_ref().is_none_or(String::is_empty),
            "{path}: either have the mode `cargo`, or say in `not_cargo` why the case cannot"
        );
        for (back_end, check) in BACK_ENDS {
            if case.modes.as_ref().is_some_and(|modes| !modes.iter().any(|mode| mode == back_end)) {
                continue;
            }
            let (case, text) = (case.clone(), text.clone());
            let trial = Trial::test(format!("{back_end}/{}", path.with_extension("")), move || {
                let fixture = Fixture::new(&text);
                match &case.error {
                    Some(words) => refuses(&fixture, back_end, words),
                    None => conforms(fixture, &case, back_end, check),
                }
                Ok(())
            });
            trials.push(trial.with_ignored_flag(txtar.needs_seeds() && seeds().is_none()));
        }
        for platform in
            [Platform::Msvc, Platform::Macos].into_iter().filter(|_| is_plain_c(&case, &text))
        {
            let (name, text) =
                (format!("{}/{}", platform.name(), path.with_extension("")), text.clone());
            if skipped.remove(&name).is_none() {
                let case = case.clone();
                let link = move || {
                    links(&Fixture::new(&text), &case, platform);
                    Ok(())
                };
                // These need LLVM.
                trials.push(Trial::test(name, link).with_ignored_flag(true));
            }
        }
    }
    assert!(skipped.is_empty(), "skipped.toml names no such tests: {skipped:?}");
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// Whether a case builds under CMake, and compiles C and no other language.
fn is_plain_c(case: &Case, text: &str) -> bool {
    let has = |ending: &str| {
        [" --", "\""].iter().any(|after| text.contains(&format!(".{ending}{after}")))
    };
    case.error.is_none()
        && case.modes.as_ref().is_none_or(|modes| modes.iter().any(|mode| mode == "cmake"))
        && has("c")
        && !["cc", "cpp", "cxx", "cu", "rs"].into_iter().any(has)
}

/// Builds the case's first configuration.
fn links(fixture: &Fixture, case: &Case, platform: Platform) {
    if case.declared {
        declare_flags(fixture, case);
    }
    fixture.unbazel(&["convert", "--to", "cmake"]).success();
    let mut arguments = fixture.flags("cmake", &case.runs[0].flags);
    arguments.push(platform.argument());
    fixture.cmake(&Vec::from_iter(arguments.iter().map(String::as_str))).build(&[]).success();
}

fn refuses(fixture: &Fixture, back_end: &str, words: &[String]) {
    let before = fixture.tree();
    let run = fixture.unbazel(&["convert", "--to", back_end]).exits(2);
    assert!(!run.stderr.contains("panicked"), "{run}");
    for words in words {
        assert!(run.stderr.contains(words), "the diagnostic should name {words:?}\n{run}");
    }
    assert_eq!(fixture.tree(), before, "a failed conversion changed the workspace");
}

fn conforms(mut fixture: Fixture, case: &Case, back_end: &str, check: Check) {
    if case.declared {
        declare_flags(&fixture, case);
    }
    fixture.unbazel(&["convert", "--to", back_end]).success();
    let translate = |run: &Configuration| match run.flags.as_slice() {
        [] => Vec::new(),
        flags => fixture.flags(back_end, flags),
    };
    let arguments: Vec<Vec<String>> = case.runs.iter().map(translate).collect();
    fixture.leave_bazel();
    for (run, arguments) in case.runs.iter().zip(&arguments) {
        check(&fixture, case, run, &arguments.iter().map(String::as_str).collect::<Vec<_>>());
    }
}

/// Names each run's flags in `.bazelrc`, so that the converted build can take their values.
fn declare_flags(fixture: &Fixture, case: &Case) {
    let mut bazelrc = fs::read_to_string(fixture.path(".bazelrc")).unwrap_or_default();
    for (index, run) in case.runs.iter().enumerate().filter(|(_, run)| !run.flags.is_empty()) {
        let flags = shlex::try_join(run.flags.iter().map(String::as_str)).unwrap();
        bazelrc += &format!("build:run{index} {flags}\n");
    }
    fixture.write(".bazelrc", &bazelrc);
}

/// Asserts that exactly the run's tests passed: one name a label, or one a shard.
#[track_caller]
fn assert_passed(case: &Case, run: &Configuration, passed: impl Iterator<Item = String>) {
    let names = run.tests.iter().flat_map(|label| match case.shards.get(label) {
        Some(&count) => (1..=count).map(|shard| format!("{label} shard {shard}")).collect(),
        None => vec![label.clone()],
    });
    let passed: BTreeSet<String> = passed.filter(|name| name.starts_with("//")).collect();
    assert_eq!(passed, names.collect(), "passing tests with {:?}. {}", run.flags, case.about);
}

fn under_cmake(fixture: &Fixture, case: &Case, run: &Configuration, arguments: &[&str]) {
    let tree = fixture.cmake(arguments);
    assert_passed(case, run, tree.passing_tests().into_iter());
    tree.build(&[]).success().says("no work to do");
}

fn under_cargo(fixture: &Fixture, case: &Case, run: &Configuration, arguments: &[&str]) {
    let command = [&["test", "--workspace"], arguments, &["--", "--show-output"]].concat();
    let cargo = fixture.cargo_with_head_start(&command).success();
    let Some(functions) = &run.cargo_tests else {
        let passed = cargo.stdout.lines().filter_map(|line| line.strip_prefix("PASSED "));
        return assert_passed(case, run, passed.map(String::from));
    };
    let passed: Vec<String> = (cargo.stdout.lines())
        .filter_map(|line| line.strip_prefix("test ")?.strip_suffix(" ... ok"))
        .map(|name| name.replace(|c: char| !c.is_alphanumeric(), "_"))
        .collect();
    for function in functions {
        let found = passed.iter().any(|name| name.contains(function));
        assert!(found, "no passing test is named {function}; these passed: {passed:?}");
    }
}
