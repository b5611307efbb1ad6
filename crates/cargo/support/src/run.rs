//! Runs programs, and runs tests as Bazel's test encyclopedia describes.

use std::fs::File;
use std::path::Path;
use std::process::{self, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use crate::Target;
use crate::environment::{Environment, isolated};
use crate::record::{FOLDER, Record, list};
use crate::system::{OrFail, create_folder, empty_folder, read, text};

/// The variables that name a path in a test's scratch folder. A path that ends in `/` is a folder,
/// which exists when the test starts.
pub(crate) const SCRATCH_PATHS: [(&str, &str); 9] = [
    ("GTEST_TMP_DIR", "tmp/"),
    ("HOME", "tmp/"),
    ("TEST_INFRASTRUCTURE_FAILURE_FILE", "infrastructure_failure"),
    ("TEST_PREMATURE_EXIT_FILE", "running"),
    ("TEST_TMPDIR", "tmp/"),
    ("TEST_UNDECLARED_OUTPUTS_ANNOTATIONS_DIR", "outputs_manifest/"),
    ("TEST_UNDECLARED_OUTPUTS_DIR", "outputs/"),
    ("TEST_WARNINGS_OUTPUT_FILE", "warnings"),
    ("XML_OUTPUT_FILE", "test.xml"),
];

#[derive(Default)]
pub struct Test<'a> {
    pub args: &'a [&'a str],
    pub env: &'a [(&'a str, &'a str)],
    /// The variables that it gets from whoever runs it.
    pub inherited_env: &'a [&'a str],
    /// The number of shards, of which the list has one or none.
    pub shards: &'a [u32],
    /// In seconds.
    pub timeout: u32,
    pub size: &'a str,
    /// What `--test_lang_filters` calls its rule.
    pub language: &'a str,
    pub tags: &'a [&'a str],
    /// Whether it gets three attempts.
    pub flaky: bool,
}

impl Test<'_> {
    /// 0 to 3, for the timeouts `short`, `moderate`, `long` and `eternal`.
    fn class(&self) -> usize {
        [60, 300, 900].into_iter().filter(|limit| self.timeout > *limit).count()
    }
}

impl Target {
    /// Prepares the executable for [`run_test`], and sets `cfg(shard = "N")` for each shard to run.
    pub fn test(&mut self, test: Test) {
        let Some((file, program)) = self.record.items(list::PROGRAM).next() else { return };
        let (in_tree, tree) = (self.runfiles_path(file), format!("{program}.runfiles"));
        let shards = test.shards.first().map_or(1, |&count| count.max(1));
        if self.describe_test(&test, &tree) {
            (1..=shards).for_each(|shard| println!("cargo::rustc-cfg=shard=\"{shard}\""));
        }
        let binary = in_tree.strip_prefix(&format!("{}/", self.project.workspace_name));
        let binary = binary.map_or_else(|| format!("../{in_tree}"), str::to_owned);
        self.record.add(list::TEST_ENV, "TEST_BINARY", &binary);
        self.record.add(list::TEST, "program", &format!("{tree}/{in_tree}"));
        self.record.add(list::TEST, "shards", &shards.to_string());
        self.record.add(list::TEST, "timeout", &self.timeout(&test).to_string());
        self.record.add(list::TEST, "attempts", if test.flaky { "3" } else { "1" });
    }

    /// Records how a test starts. Returns whether the tag filters let it run.
    pub(crate) fn describe_test(&mut self, test: &Test, tree: &str) -> bool {
        let baseline = (self.project.baseline)();
        let workspace = self.project.workspace_name;
        let (label, timeout) = (self.label.clone(), self.timeout(test).to_string());

        let standard = [
            ("BAZEL_TEST", "1"),
            ("JAVA_RUNFILES", tree),
            ("PYTHON_RUNFILES", tree),
            ("RUNFILES_DIR", tree),
            ("TEST_SIZE", test.size),
            ("TEST_SRCDIR", tree),
            ("TEST_TARGET", &label),
            ("TEST_TIMEOUT", &timeout),
            ("TEST_WORKSPACE", workspace),
            ("TZ", "UTC"),
        ];
        let filter = self.option("--test_filter", &[]).pop().filter(|text| !text.is_empty());
        let mut environment = Environment::default();
        environment.set(standard);
        environment.apply(["LOGNAME", "USER"]);
        environment.apply(self.option("--action_env", &baseline.action_env));
        environment.apply(self.option("--test_env", &baseline.test_env));
        environment.set(filter.as_deref().map(|filter| ("TESTBRIDGE_TEST_ONLY", filter)));
        environment.set(test.env.iter().copied());
        environment.apply(test.inherited_env);
        for (name, value) in &environment.fixed {
            self.record.add(list::TEST_ENV, name, value);
        }
        self.record.add(list::TEST, "inherited", &Vec::from_iter(environment.inherited).join(" "));
        self.record.add(list::TEST, "run_under", &self.option("--run_under", &[]).join(" "));
        self.record.extend(list::TEST_ARGS, test.args);
        self.record.extend(list::TEST_ARGS, self.option("--test_arg", &baseline.test_args));
        self.record.add(list::TEST, "folder", &format!("{tree}/{workspace}"));

        self.is_to_run(test)
    }

    /// Whether the filters of tests let it run.
    pub fn is_to_run(&self, test: &Test) -> bool {
        let timeout = ["short", "moderate", "long", "eternal"][test.class()];
        self.passes(
            "--test_tag_filters",
            &[test.tags, &[test.size], crate::when(test.flaky, &["flaky"])].concat(),
        ) && self.passes("--test_size_filters", &[test.size])
            && self.passes("--test_lang_filters", &[test.language])
            && self.passes("--test_timeout_filters", &[timeout])
    }

    /// In seconds. `--test_timeout` has one number for all tests, or one for each class.
    fn timeout(&self, test: &Test) -> u32 {
        let Some(chosen) = self.option("--test_timeout", &[]).pop() else { return test.timeout };
        let numbers: Option<Vec<i64>> = chosen.split(',').map(|text| text.parse().ok()).collect();
        let seconds = match numbers.unwrap_or_default().as_slice() {
            [all] => *all,
            each @ [_, _, _, _] => each[test.class()],
            _ => panic!("the test timeout is '{chosen}', and must be one or four whole numbers"),
        };
        u32::try_from(seconds).ok().filter(|seconds| *seconds > 0).unwrap_or(test.timeout)
    }

    /// Whether a test with these words has none that the filters exclude, and one that they ask for.
    fn passes(&self, option: &str, words: &[&str]) -> bool {
        let filters = self.option(option, &[]).join(",");
        let (unwanted, wanted): (Vec<&str>, Vec<&str>) = filters
            .split(',')
            .filter(|word| !word.is_empty())
            .partition(|word| word.starts_with('-'));
        let has =
            |filter: &&str| words.contains(&filter.strip_prefix(['-', '+']).unwrap_or(filter));
        !unwanted.iter().any(has) && (wanted.is_empty() || wanted.iter().any(has))
    }
}

/// Runs one shard, counted from 1, of the test that was built in `out_dir`.
pub fn run_test(out_dir: &str, shard: u32) {
    let record = Record::load(&Path::new(out_dir).join(FOLDER));
    let label: String = record.values(list::LABEL).collect();
    let property = |name| match record.get(list::TEST, name) {
        Some(value) => value,
        None => panic!("{label} is manual, or cannot be built in this configuration"),
    };
    let number = |name| property(name).parse::<u32>().expect("a whole number");
    let shards = number("shards");
    let name = if shards > 1 { format!("{label} shard {shard}") } else { label.clone() };
    let scratch = record.folder.join(format!("shard-{shard}"));
    // The variable takes the place of `--run_under` for one run, without building anything again.
    let wrapper = env::var("UNBAZEL_RUN_UNDER").ok().filter(|command| !command.is_empty());
    let mut command = match wrapper.as_deref().unwrap_or(property("run_under")) {
        "" => isolated(property("program")),
        wrapper => wrapped(wrapper, property("program")),
    };
    command.args(record.values(list::TEST_ARGS)).current_dir(property("folder"));
    command
        .envs(SCRATCH_PATHS.map(|(name, path)| (name, scratch.join(path.trim_end_matches('/')))));
    if let Some(path) = env::var("PATH").ok().filter(|_| cfg!(unix)) {
        // Bazel lets a test run the programs of its own folder by name.
        command.env("PATH", format!(".:{path}"));
    }
    for prefix in ["TEST", "GTEST"].into_iter().filter(|_| shards > 1) {
        command.env(format!("{prefix}_TOTAL_SHARDS"), shards.to_string());
        command.env(format!("{prefix}_SHARD_INDEX"), (shard - 1).to_string());
        command.env(format!("{prefix}_SHARD_STATUS_FILE"), scratch.join("sharded"));
    }
    command.envs(record.items(list::TEST_ENV)).env("PWD", property("folder"));
    let inherited = property("inherited").split_whitespace();
    command.envs(inherited.filter_map(|name| Some((name, env::var_os(name)?))));

    let mut failure = String::new();
    for _ in 0..number("attempts") {
        empty_folder(&scratch);
        let folders = SCRATCH_PATHS.iter().filter_map(|(_, path)| path.strip_suffix('/'));
        folders.for_each(|folder| create_folder(&scratch.join(folder)));
        match attempt(&mut command, &scratch, number("timeout")) {
            Ok(()) => return println!("PASSED {name}"),
            Err(reason) => failure = reason,
        }
    }
    panic!("FAILED {name}: {failure}\nIts log is {}", text(&scratch.join("test.log")));
}

/// The command that runs `program` under the shell command of `--run_under`.
fn wrapped(wrapper: &str, program: &str) -> Command {
    // A label stands for its program, which is among the runfiles.
    let wrapper = match wrapper.strip_prefix("//") {
        Some(rest) => format!("./{}", rest.replacen(':', "/", 1)),
        None => wrapper.to_owned(),
    };
    let mut command = isolated("bash");
    command.args(["-c", &format!("{wrapper} \"$@\""), "bash", program]);
    command
}

fn attempt(command: &mut Command, scratch: &Path, timeout: u32) -> Result<(), String> {
    let path = scratch.join("test.log");
    let log = File::create(&path).or_fail("create", &path);
    command.stdin(Stdio::null()).stdout(log.try_clone().or_fail("share", &path)).stderr(log);
    let mut child = command.spawn().map_err(|error| format!("cannot start it: {error}"))?;
    let deadline = Instant::now() + Duration::from_secs(timeout.into());
    let outcome = loop {
        match child.try_wait() {
            Ok(Some(status)) if !status.success() => break Err(status.to_string()),
            Ok(Some(_)) if scratch.join("running").exists() => break Err("it exited early".into()),
            Ok(Some(_)) => break Ok(()),
            Ok(None) if Instant::now() < deadline => thread::sleep(Duration::from_millis(5)),
            _ => {
                let _ = child.kill().and_then(|()| child.wait());
                break Err(format!("it did not end within {timeout} seconds"));
            }
        }
    };
    println!("{}", String::from_utf8_lossy(&read(&path)));
    outcome
}

/// Becomes the program that was built in `out_dir`.
pub fn run_program(out_dir: &str) -> ! {
    let record = Record::load(&Path::new(out_dir).join(FOLDER));
    let label: String = record.values(list::LABEL).collect();
    let Some(program) = record.values(list::PROGRAM).next() else {
        eprintln!("{label} is manual, or cannot be built in this configuration");
        process::exit(1);
    };
    let mut command = Command::new(program);
    command.args(env::args_os().skip(1));
    #[cfg(unix)]
    let error = std::os::unix::process::CommandExt::exec(&mut command);
    #[cfg(not(unix))]
    let error = match command.status() {
        Ok(status) => process::exit(status.code().unwrap_or(1)),
        Err(error) => error,
    };
    eprintln!("cannot run {program}: {error}");
    process::exit(1);
}
