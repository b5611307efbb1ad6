//! The program that stands in for the compiler, the archiver, Bash, rustc and the start of a test.
//!
//! It writes down each call, so that the comparison sees what a build really runs and needs no
//! knowledge of how the build is written. It then runs the real program, unless nothing needs the
//! result: such an object or program is only a *dummy*, which makes the whole build fast.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::{Command, ExitCode};
use std::{env, fs, io};

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

/// The first argument that makes `unbazel` the recorder.
const FLAG: &str = "--record-for-verify";

/// Set below a recorded command. What that command runs is its own affair.
pub const INSIDE: &str = "UNBAZEL_VERIFY_INSIDE";

/// The contents of a dummy. As a program, it does nothing.
const DUMMY: &str = "#!/bin/sh\n# unbazel verify has only pretended to build this file.\n";

/// The files of the recorder's folder. Each list has one item a line. Nothing is recorded until
/// there is a folder for the calls, so that CMake can first try the compiler.
const CALLS: &str = "calls";
const DUMMY_SOURCES: &str = "dummy-sources";
const REAL_SOURCES: &str = "real-sources";
const REAL_TESTS: &str = "real-tests";

/// A listing stops at this many files.
const MAX_FILES: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tool {
    Compiler,
    Archiver,
    Bash,
    Rustc,
    Test,
}

#[derive(Serialize, Deserialize)]
pub struct Call {
    pub tool: Tool,
    folder: String,
    /// The arguments, with each response file replaced by its words.
    pub arguments: Vec<String>,
    pub environment: BTreeMap<String, String>,
    /// The script that Bash is given.
    pub script: String,
    /// The files in the folder of a command, or in the runfiles tree of a test.
    pub files: Vec<String>,
}

impl Call {
    pub fn folder(&self) -> &Utf8Path {
        Utf8Path::new(&self.folder)
    }

    fn value_of(&self, option: &str) -> Option<&str> {
        let at = self.arguments.iter().position(|word| word == option)?;
        self.arguments.get(at + 1).map(String::as_str)
    }

    /// The file that a compiler or an archiver makes, as its arguments spell it.
    pub fn output(&self) -> Option<&str> {
        match self.tool {
            Tool::Archiver => self.arguments.get(1).map(String::as_str),
            _ => self.value_of("-o"),
        }
    }

    /// The file that a compiler compiles. It is `None` for a link.
    pub fn source(&self) -> Option<&str> {
        let is_source = |word: &&str| {
            let extension = Utf8Path::new(word).extension().unwrap_or_default();
            !word.starts_with('-') && unbazel_ir::Language::of(extension).is_some()
        };
        let last = || self.arguments.iter().map(String::as_str).rfind(is_source);
        let is_compilation = self.arguments.iter().any(|word| word == "-c");
        self.value_of("-c").filter(is_source).or_else(last).filter(|_| is_compilation)
    }
}

/// What the recorder does for real.
#[derive(Default)]
pub struct Plan {
    /// The ends of the paths of the sources whose objects may be dummies.
    pub dummy_sources: Vec<String>,
    /// The same for the sources that must be compiled, such as those of tools. These win.
    pub real_sources: Vec<String>,
    /// The labels of the tests to run.
    pub real_tests: Vec<String>,
}

/// The folder of a recorder, as `verify` sets it up and reads it.
pub struct Recorder {
    pub folder: Utf8PathBuf,
}

impl Recorder {
    /// Writes a program at `path` that records its calls and passes them on to `real`.
    pub fn stand_in(&self, path: &str, tool: Tool, real: &[String]) -> io::Result<Utf8PathBuf> {
        let this = env::current_exe()?.to_string_lossy().into_owned();
        let (tool, count) = (serde_json::to_string(&tool)?, real.len().to_string());
        let words = [&this, FLAG, self.folder.as_str(), &tool, &count];
        let words = words.into_iter().chain(real.iter().map(String::as_str));
        let command = shlex::try_join(words).map_err(io::Error::other)?;
        let path = self.folder.join(path);
        fs::create_dir_all(path.parent().unwrap_or(&self.folder))?;
        write_program(&path, &format!("#!/bin/sh\nexec {command} \"$@\"\n"))?;
        Ok(path)
    }

    pub fn start(&self, plan: &Plan) -> io::Result<()> {
        for (name, items) in [
            (DUMMY_SOURCES, &plan.dummy_sources),
            (REAL_SOURCES, &plan.real_sources),
            (REAL_TESTS, &plan.real_tests),
        ] {
            fs::write(self.folder.join(name), format!("\n{}\n", items.join("\n")))?;
        }
        fs::create_dir_all(self.folder.join(CALLS))
    }

    /// The calls so far, in an order that does not depend on the build's scheduling.
    pub fn calls(&self) -> io::Result<Vec<Call>> {
        let mut calls: Vec<Call> = Vec::new();
        for entry in fs::read_dir(self.folder.join(CALLS)).into_iter().flatten() {
            calls.push(serde_json::from_slice(&fs::read(entry?.path())?)?);
        }
        calls.sort_by(|a, b| (&a.folder, &a.arguments).cmp(&(&b.folder, &b.arguments)));
        Ok(calls)
    }

    /// Whether a list has any of these items.
    fn lists<'a>(&self, name: &str, mut items: impl Iterator<Item = &'a str>) -> io::Result<bool> {
        let text = fs::read_to_string(self.folder.join(name))?;
        Ok(items.any(|item| text.contains(&format!("\n{item}\n"))))
    }

    /// Records a call. Returns whether the real program has to run.
    fn record(&self, tool: Tool, arguments: &[String]) -> io::Result<bool> {
        let call = observe(tool, arguments)?;
        let (mut file, _) = tempfile::NamedTempFile::new_in(self.folder.join(CALLS))?.keep()?;
        file.write_all(&serde_json::to_vec(&call)?)?;
        match (tool, call.output()) {
            (Tool::Test, _) => {
                let label = call.environment.get("TEST_TARGET").map(String::as_str);
                self.lists(REAL_TESTS, label.into_iter())
            }
            (Tool::Compiler, Some(output)) if self.may_pretend(&call)? => {
                write_program(output.as_ref(), DUMMY)?;
                let linkers =
                    call.arguments.iter().find_map(|it| it.split_once("-dependency-file="));
                if let Some(depfile) = call.value_of("-MF").or(linkers.map(|(_, file)| file)) {
                    fs::write(depfile, format!("{}:\n", output.replace(' ', "\\ ")))?;
                }
                Ok(false)
            }
            _ => Ok(true),
        }
    }

    fn may_pretend(&self, call: &Call) -> io::Result<bool> {
        let Some(source) = call.source() else {
            // A link that reads a dummy, perhaps inside an archive, can only make another.
            let is_dummy = |word: &String| {
                let bytes = fs::read(word).unwrap_or_default();
                Some(word.as_str()) != call.output()
                    && memchr::memmem::find(&bytes, DUMMY.as_bytes()).is_some()
            };
            return Ok(call.arguments.iter().any(is_dummy));
        };
        let path = call.folder().join(source);
        let ends = || path.as_str().match_indices('/').map(|(at, _)| &path.as_str()[at + 1..]);
        Ok(self.lists(DUMMY_SOURCES, ends())? && !self.lists(REAL_SOURCES, ends())?)
    }
}

/// Acts as the recorder if a stand-in has started this process, and otherwise returns `None`.
pub fn act() -> Option<ExitCode> {
    if env::args_os().nth(1)? != FLAG {
        return None;
    }
    Some(record_and_run().unwrap_or_else(|error| {
        eprintln!("unbazel verify cannot record a command: {error}");
        ExitCode::FAILURE
    }))
}

fn record_and_run() -> io::Result<ExitCode> {
    let words: Vec<String> = env::args_os().map(|it| it.to_string_lossy().into_owned()).collect();
    let [_, _, folder, tool, count, rest @ ..] = words.as_slice() else {
        return Err(io::Error::other("it lacks arguments"));
    };
    let (recorder, tool) = (Recorder { folder: folder.into() }, serde_json::from_str(tool)?);
    let arguments = rest.get(count.parse().map_err(io::Error::other)?..).unwrap_or_default();
    let is_inside = env::var_os(INSIDE).is_some() && !matches!(tool, Tool::Test | Tool::Rustc);
    let is_recording = recorder.folder.join(CALLS).is_dir() && !is_inside;
    if is_recording && !recorder.record(tool, arguments)? {
        return Ok(ExitCode::SUCCESS);
    }
    let mut real = env::args_os().skip(words.len() - rest.len());
    let mut command = Command::new(real.next().unwrap_or_default());
    command.args(real).envs(matches!(tool, Tool::Bash | Tool::Test).then_some((INSIDE, "1")));
    #[cfg(unix)]
    return Err(std::os::unix::process::CommandExt::exec(&mut command));
    #[cfg(not(unix))]
    Ok(if command.status()?.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn observe(tool: Tool, arguments: &[String]) -> io::Result<Call> {
    let text = |text: &std::ffi::OsStr| text.to_string_lossy().into_owned();
    let mut call = Call {
        tool,
        folder: text(env::current_dir()?.as_os_str()),
        arguments: arguments.to_vec(),
        environment: BTreeMap::new(),
        script: String::new(),
        files: Vec::new(),
    };
    if matches!(tool, Tool::Compiler | Tool::Archiver) {
        call.arguments = with_response_files(arguments, &|path| fs::read_to_string(path).ok());
        return Ok(call);
    }
    call.environment = env::vars_os().map(|(name, value)| (text(&name), text(&value))).collect();
    if tool == Tool::Bash {
        let file = || fs::read_to_string(arguments.iter().find(|it| !it.starts_with('-'))?).ok();
        call.script = call.value_of("-c").map(str::to_owned).or_else(file).unwrap_or_default();
        call.files = files_below(call.folder());
    } else if let Some(tree) = call.environment.get("TEST_SRCDIR").filter(|_| tool == Tool::Test) {
        call.files = files_below(tree.as_ref());
    }
    Ok(call)
}

/// Replaces each `@FILE` that `read` can read by the words in it, as GCC does.
pub fn with_response_files(words: &[String], read: &dyn Fn(&str) -> Option<String>) -> Vec<String> {
    let expand = |word: &String| {
        let path = word.strip_prefix('@')?;
        // A file that names itself is left as it is.
        let others = |other: &str| (other != path).then(|| read(other)).flatten();
        Some(with_response_files(&shlex::split(&read(path)?)?, &others))
    };
    words.iter().flat_map(|word| expand(word).unwrap_or_else(|| vec![word.clone()])).collect()
}

/// The files and links below a folder, by their paths from it. Links are not followed.
pub fn files_below(folder: &Utf8Path) -> Vec<String> {
    let entries = walkdir::WalkDir::new(folder).min_depth(1).into_iter().flatten();
    let files = entries.filter(|entry| !entry.file_type().is_dir()).take(MAX_FILES);
    files.filter_map(|it| Some(it.path().strip_prefix(folder).ok()?.to_str()?.to_owned())).collect()
}

fn write_program(path: &Utf8Path, text: &str) -> io::Result<()> {
    fs::write(path, text)?;
    #[cfg(unix)]
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    Ok(())
}
