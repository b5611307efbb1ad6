//! Records what `unbazel translate` makes of each seed file, with nothing around it.
//!
//! A test and its snapshot are named `SEED_BACKEND`. Without the seeds, the tests are ignored.

mod support;

use std::fs;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};

use support::txtar::seeds;
use support::{Fixture, repository};

/// The name of each seed, its file, and the calls of its macros.
const SEEDS: [(&str, &str, &[&str]); 5] = [
    (
        "cuda_flags",
        "cuda_flags.bzl",
        &[
            r#"cuda_archs_flag(name = "archs", build_setting_default = "sm_80;sm_86")"#,
            r#"repeatable_string_flag(name = "copts", build_setting_default = "")"#,
        ],
    ),
    ("mori", "mori_application.BUILD", &[]),
    (
        "mosaic",
        "mosaic_build_defs.bzl",
        &[
            r#"mosaic_sc_test(name = "add", main = "add.py", target_kwargs = {"grm": {"shard_count": 2}})"#,
        ],
    ),
    ("profiler_client", "profiler_client.BUILD", &[]),
    ("tfr", "tfr_build_defs.bzl", &[r#"gen_op_libraries(name = "ops", src = "define_ops.py")"#]),
];

fn main() -> ExitCode {
    let mut trials = Vec::new();
    for (seed, file, calls) in SEEDS {
        for back_end in ["cmake", "cargo"] {
            let name = format!("{seed}_{back_end}");
            let trial = Trial::test(name.clone(), move || {
                record(&name, file, calls, back_end);
                Ok(())
            });
            trials.push(trial.with_ignored_flag(seeds().is_none()));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn record(name: &str, file: &str, calls: &[&str], back_end: &str) {
    let seed = fs::read_to_string(seeds().unwrap().join(file)).unwrap();
    // A translation carries comments over, and these are other people's words.
    let code = seed.lines().map(|line| line.split('#').next().unwrap_or_default());
    let fixture = Fixture::new("");
    fixture.write(file, &code.collect::<Vec<_>>().join("\n"));

    let mut arguments = vec!["translate", file, "--to", back_end];
    arguments.extend(calls.iter().flat_map(|call| ["--call", call]));
    let run = fixture.unbazel(&arguments).success();
    assert_eq!(run.stderr, "");
    assert!(
        !run.stdout.contains(" is blocked") && !run.stdout.contains(" is unsupported"),
        "{run}"
    );
    insta::with_settings!({
        snapshot_path => repository().join("tests/snapshots/seeds"),
        prepend_module_to_snapshot => false,
        omit_expression => true,
    }, {
        insta::assert_snapshot!(name, run.stdout);
    });
}
