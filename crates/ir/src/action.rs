//! Commands that make files.

use crate::action_text::KnownPaths;
use crate::{ActionText, File, List, PathRole, TargetId};

/// A command that makes files. It runs in the execution root, with its outputs absent and their
/// folders present. A directory output is present and empty. Afterwards every output file is
/// executable, as under Bazel.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Action {
    pub outputs: Vec<File>,
    /// Every file that it reads, the programs of `tools` included.
    pub inputs: List<File>,
    /// Executable targets that it runs. Each needs its runfiles tree at `PROGRAM.runfiles`.
    pub tools: List<TargetId>,
    /// What to tell the user while it runs.
    pub message: Option<String>,
    pub command: Command,
    /// What a build on Windows runs in place of `command`.
    pub on_windows: Option<Box<WindowsScript>>,
    pub environment: Environment,
    /// Further variables, as entries like those of [`Baseline::action_env`](crate::Baseline).
    pub more_env: Vec<String>,
}

impl Action {
    /// An action that runs no tool of the build, and gets no variables but its own.
    pub fn new(outputs: Vec<File>, inputs: List<File>, command: Command) -> Self {
        Self {
            outputs,
            inputs,
            tools: List::new(),
            message: None,
            command,
            on_windows: None,
            environment: Environment::Minimal,
            more_env: Vec::new(),
        }
    }

    /// Finds the paths in the text of the command. `is_tool` says which inputs are programs.
    pub fn mark_paths(&mut self, is_tool: impl Fn(&File) -> bool) {
        let mut known = KnownPaths::default();
        self.outputs.iter().for_each(|file| known.add(PathRole::Output, &file.location));
        for file in self.inputs.values() {
            known.add(if is_tool(file) { PathRole::Tool } else { PathRole::Input }, &file.location);
        }
        let mark = |text| known.mark(text);
        let on_windows = self.on_windows.iter_mut().flat_map(|it| it.script.iter_mut());
        on_windows.for_each(|it| mark(&mut it.value));
        match &mut self.command {
            Command::Shell { script } => script.iter_mut().for_each(|it| mark(&mut it.value)),
            Command::Run { argv, env } => {
                argv.iter_mut()
                    .map(|it| &mut it.value)
                    .chain(env.iter_mut().map(|(_, value)| value))
                    .for_each(mark);
            }
            Command::Write { content } => mark(content),
            Command::Template { substitutions, .. } => {
                substitutions.iter_mut().for_each(|it| mark(&mut it.value.1));
            }
            Command::Symlink { .. } => {}
        }
    }
}

/// The `cmd_bat` or `cmd_ps` of a genrule. The shell gets each path in it with backslashes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct WindowsScript {
    pub shell: WindowsShell,
    /// The pieces whose conditions hold, joined with nothing between them.
    pub script: List<ActionText>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WindowsShell {
    Batch,
    PowerShell,
}

/// The variables that a command starts with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Environment {
    /// Only the variables needed to start a program of the machine, such as `PATH`.
    Minimal,
    /// The minimal variables and those of `--action_env`, as a genrule has them.
    DefaultShell,
    /// The variables of a genrule, and those that describe the build's own C and C++ toolchain: the
    /// programs `CC`, `CXX`, `AR`, `LD`, `NM`, `OBJCOPY`, `OBJDUMP` and `STRIP`, and the options
    /// `CFLAGS`, `CXXFLAGS` and `LDFLAGS` as a shell reads them. An empty one is unknown.
    Toolchain,
    /// All variables of the caller. This is for running another build tool, which they configure.
    Callers,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Command {
    /// A whole Bash script, with its own `set -e`, arguments and variables: the pieces whose
    /// conditions hold, joined with nothing between them.
    Shell { script: List<ActionText> },
    /// A program with its words, which no shell may see. The first word is a path in the execution
    /// root, an absolute path, or a name to find on `PATH`.
    Run { argv: List<ActionText>, env: Vec<(String, ActionText)> },
    /// Writes the only output.
    Write { content: ActionText },
    /// Copies `template` to the only output, replacing literal text, one pair after another.
    Template { template: File, substitutions: List<(String, ActionText)> },
    /// Makes the only output a link to `target`, or a copy of it.
    Symlink { target: File },
}

impl Command {
    /// Whether the command starts a process, and so needs an environment.
    pub fn runs_a_program(&self) -> bool {
        matches!(self, Self::Shell { .. } | Self::Run { .. })
    }
}
