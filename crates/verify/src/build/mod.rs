//! Runs a generated build in a scratch folder, with the recorder in place of its tools.

mod cargo;
mod cmake;
mod mirror;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::process::{Command, Stdio};
use std::{env, io};

use camino::{Utf8Path, Utf8PathBuf};
use tempfile::TempDir;
use unbazel_ir::{Code, Configuration, Diagnostic, FileSet, Kind, Label, Outcome, Setting, Value};

use crate::chosen::Chosen;
use crate::recorder::{Call, Plan, Recorder, Tool};

/// A variable of whoever runs the build, which no command and no test should get.
const CANARY: &str = "UNBAZEL_VERIFY_CALLER";

/// The variable that has a Cargo build start its tests under a command, as `--run_under` does.
const CARGO_WRAPPER: &str = "UNBAZEL_RUN_UNDER";

/// How many lines of a failed build's output are passed on.
const MAX_LINES: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum System {
    Cmake,
    Cargo,
}

impl System {
    pub fn title(self) -> &'static str {
        match self {
            Self::Cmake => "CMake",
            Self::Cargo => "Cargo",
        }
    }
}

/// Spells a configuration as the arguments of CMake or Cargo.
pub type Arguments<'a> = Box<dyn Fn(&Configuration) -> Result<Vec<String>, Diagnostic> + 'a>;

/// A generated build on disk.
pub struct Build<'a> {
    pub system: System,
    /// The absolute path of its folder.
    pub folder: &'a Utf8Path,
    /// What the conversion writes there, without what people have added.
    pub files: &'a FileSet,
    /// What became of each target under this back end.
    pub outcomes: BTreeMap<&'a Label, &'a Outcome>,
    pub arguments: Arguments<'a>,
}

/// What a build did.
#[derive(Default)]
pub struct Observed {
    pub calls: Vec<Call>,
    /// The end of the output of the step that failed, if configuring or building did.
    pub failure: Option<String>,
    /// The tests that CTest lists, each with its time limit in seconds.
    pub listed: Option<BTreeMap<String, Option<f64>>>,
    /// Whether each test that was started passed, by its name. `None` if none was started.
    pub results: Option<BTreeMap<String, bool>>,
    /// The end of the tests' output, if some failed.
    pub test_failure: Option<String>,
    /// Whether the recorder was there to see how tests start.
    pub sees_tests: bool,
    /// The files and folders whose change makes the build tool do something, if it says which.
    pub watched: Option<Vec<Utf8PathBuf>>,
}

/// A build's temporary folder, and the means to run programs for it.
pub struct Scratch {
    guard: TempDir,
    pub folder: Utf8PathBuf,
    recorder: Recorder,
    environment: Vec<(&'static str, OsString)>,
}

/// What CMake's and Cargo's drivers are told.
struct Job<'a> {
    /// The folder of the build's files, or a mirror of it.
    source: &'a Utf8Path,
    arguments: &'a [String],
    plan: &'a Plan,
    has_rust: bool,
    /// Whether the tests are started. The plan says which of them then really run.
    starts_tests: bool,
}

/// A program that has ended.
struct Finished {
    is_success: bool,
    stdout: String,
    stderr: String,
}

impl Finished {
    /// If it failed, its output from the first line that tells of an error.
    fn failure(&self) -> Option<String> {
        let lines: Vec<&str> = self.stdout.lines().chain(self.stderr.lines()).collect();
        let signs = ["FAILED", "error", "CMake Error", "***"];
        let first = lines.iter().position(|line| signs.iter().any(|sign| line.starts_with(sign)));
        let shown = &lines[first.unwrap_or(lines.len().saturating_sub(MAX_LINES))..];
        (!self.is_success).then(|| shown[..shown.len().min(MAX_LINES)].join("\n"))
    }
}

impl Scratch {
    pub fn new() -> Result<Self, Diagnostic> {
        let mut builder = tempfile::Builder::new();
        // The recorded calls hold the caller's variables.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let guard = builder.prefix("unbazel-build-").tempdir().map_err(io_error)?;
        let folder = guard.path().canonicalize().map_err(io_error)?;
        let folder = Utf8PathBuf::try_from(folder).map_err(|it| io_error(it.into_io_error()))?;
        let recorder = Recorder { folder: folder.join("recorder") };
        Ok(Self { guard, folder, recorder, environment: Vec::new() })
    }

    /// The folder for all that the build makes.
    pub fn products(&self) -> Utf8PathBuf {
        self.folder.join("build")
    }

    pub fn keep(&mut self) {
        self.guard.disable_cleanup(true);
    }

    /// Builds, and starts the tests. `is_real` says that the plan has them run.
    pub fn observe(
        &mut self,
        build: &Build,
        root: &Utf8Path,
        chosen: &Chosen,
        plan: &Plan,
        is_real: bool,
    ) -> Result<Observed, Diagnostic> {
        self.place_stand_ins(chosen).map_err(io_error)?;
        let has_rust = chosen.project.targets().any(|it| matches!(it.kind, Kind::Rust(_)));
        // Cargo starts a Rust test itself, so it would really run.
        let sees_tests = chosen.option("run_under").is_none()
            && (is_real || !has_rust || build.system == System::Cmake);
        let mut configuration = chosen.given.clone();
        if sees_tests {
            let program = self.recorder.stand_in("test", Tool::Test, &[]).map_err(io_error)?;
            let word = shlex::try_quote(program.as_str()).unwrap_or_default();
            match build.system {
                System::Cmake => {
                    _ = configuration.insert(Setting::option("run_under"), Value::from(&*word))
                }
                System::Cargo => self.environment.push((CARGO_WRAPPER, (*word).into())),
            }
        }
        // Cargo writes a lock file beside its manifest, so it gets a mirror of the workspace.
        let source = match build.system == System::Cargo || has_rust {
            true => mirror::make(root, build, &self.folder.join("mirror")).map_err(io_error)?,
            false => build.folder.to_owned(),
        };
        let arguments = &(build.arguments)(&configuration)?;
        let starts_tests = sees_tests || is_real;
        let job = Job { source: &source, arguments, plan, has_rust, starts_tests };
        let observed = match build.system {
            System::Cmake => cmake::run(self, &job)?,
            System::Cargo => cargo::run(self, &job)?,
        };
        Ok(Observed { calls: self.recorder.calls().map_err(io_error)?, sees_tests, ..observed })
    }

    fn place_stand_ins(&mut self, chosen: &Chosen) -> io::Result<()> {
        let named = chosen.items(&chosen.project.baseline.compilers);
        for (variable, usual, tool) in [
            ("CC", "cc", Tool::Compiler),
            ("CXX", "c++", Tool::Compiler),
            ("AR", "ar", Tool::Archiver),
        ] {
            let own = named.iter().rfind(|(name, _)| name == variable).map(|it| vec![it.1.clone()]);
            let given = env::var(variable).ok().and_then(|text| shlex::split(&text));
            let real = given.filter(|words| !words.is_empty()).or(own);
            let real = real.unwrap_or_else(|| vec![usual.to_owned()]);
            self.environment.push((variable, self.recorder.stand_in(usual, tool, &real)?.into()));
        }
        let wrapper = Vec::from_iter(env::var("RUSTC_WRAPPER").ok().filter(|it| !it.is_empty()));
        let rustc = self.recorder.stand_in("rustc-wrapper", Tool::Rustc, &wrapper)?;
        self.environment.extend([("RUSTC_WRAPPER", rustc.into()), (CANARY, "1".into())]);
        if let Some(bash) = on_path("bash") {
            self.recorder.stand_in("path/bash", Tool::Bash, &[bash])?;
            let usual = env::var_os("PATH").unwrap_or_default();
            let first = self.recorder.folder.join("path").into_std_path_buf();
            let path = env::join_paths([first].into_iter().chain(env::split_paths(&usual)));
            self.environment.push(("PATH", path.map_err(io::Error::other)?));
        }
        Ok(())
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).envs(self.environment.clone()).stdin(Stdio::null());
        command
    }
}

fn finish(command: &mut Command) -> Result<Finished, Diagnostic> {
    let output = command.output().map_err(|error| {
        let message = format!("cannot run {}: {error}", command.get_program().display());
        let help = "install it, or leave the generated build out with --analysis-only";
        Diagnostic::error(Code::Io, message).with_help(help.to_owned())
    })?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let is_success = output.status.success();
    Ok(Finished { is_success, stdout: text(&output.stdout), stderr: text(&output.stderr) })
}

fn on_path(name: &str) -> Option<String> {
    let folders = env::var_os("PATH")?;
    let found = env::split_paths(&folders).map(|it| it.join(name)).find(|path| path.is_file());
    Some(found?.to_str()?.to_owned())
}

fn io_error(error: io::Error) -> Diagnostic {
    Diagnostic::error(Code::Io, format!("cannot use a temporary folder for the build: {error}"))
}
