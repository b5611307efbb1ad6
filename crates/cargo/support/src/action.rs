//! Commands that make files: genrules, and the actions of custom rules.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use crate::Target;
use crate::environment::{Environment, isolated};
use crate::fresh::refresh;
use crate::record::list;
use crate::system::{
    create_folder, create_parent, empty_folder, execute, files_below, make_executable, read,
    symlink, text, user_variable, write,
};

#[derive(Default)]
pub struct Action<'a> {
    pub outputs: &'a [&'a str],
    /// Outputs that are folders.
    pub directories: &'a [&'a str],
    pub inputs: &'a [&'a str],
    /// The targets whose programs it runs.
    pub tools: &'a [&'a str],
    /// Whether it goes without the variables of `--action_env`.
    pub minimal_env: bool,
    /// Whether it is told the compilers of this build, as `CC`, `CFLAGS` and their kin.
    pub toolchain_env: bool,
    /// Further variables: `NAME=VALUE`, or `NAME` for the value of whoever builds it.
    pub more_env: &'a [&'a str],
}

#[derive(Debug)]
pub enum Command<'a> {
    /// A Bash script, in pieces.
    Shell(&'a [&'a str]),
    Run {
        argv: &'a [&'a str],
        env: &'a [(&'a str, &'a str)],
    },
    Write(&'a str),
    Template {
        template: &'a str,
        substitutions: &'a [(&'a str, &'a str)],
    },
    Copy(&'a str),
}

impl Target {
    /// Runs the command in an execution root of its own, which holds only its inputs.
    pub fn action(&mut self, action: Action, command: Command) {
        let outputs = [action.outputs, action.directories].concat();
        let mut hasher = DefaultHasher::new();
        outputs.hash(&mut hasher);
        let folder = self.folder().join(format!("action-{:016x}", hasher.finish()));
        let root = folder.join("root");
        let inputs = self.inputs_of(&action, &command);
        let read: Vec<PathBuf> = inputs
            .iter()
            .flat_map(|(name, path)| files_below(name, path))
            .map(|file| file.1)
            .collect();
        // A folder is watched as a whole, so that a file which is added to it counts too.
        self.watch(read.iter().chain(inputs.iter().map(|it| &it.1).filter(|it| it.is_dir())));
        let files =
            || read.iter().cloned().chain(outputs.iter().map(|file| root.join(file))).collect();
        let mut environment = Environment::default();
        if !action.minimal_env {
            environment.apply(self.option("--action_env", &(self.project.baseline)().action_env));
        }
        environment.apply(action.more_env);
        let mut variables = environment.resolved(user_variable);
        if action.toolchain_env {
            variables.extend(crate::toolchain::variables());
        }
        refresh(&folder.join("stamp"), &format!("{command:?} {variables:?}"), files, || {
            empty_folder(&root);
            inputs.iter().for_each(|(name, path)| symlink(path, &root.join(name)));
            action.outputs.iter().for_each(|output| create_parent(&root.join(output)));
            action.directories.iter().for_each(|output| create_folder(&root.join(output)));
            self.carry_out(&command, &variables, &root, outputs[0]);
            for output in &outputs {
                let path = root.join(output);
                assert!(path.exists(), "{} did not make {output}", self.label);
                if !path.is_symlink() {
                    make_executable(&path);
                }
            }
        });
        for output in outputs {
            self.record.add(list::FILES, output, &text(&root.join(output)));
        }
    }

    /// Each input by its path in the execution root, and where it is.
    fn inputs_of(&self, action: &Action, command: &Command) -> Vec<(String, PathBuf)> {
        let mut inputs = Vec::new();
        for tool in action.tools.iter().filter_map(|label| self.tools.get(*label)) {
            for (name, program) in tool.items(list::PROGRAM) {
                inputs.push((name.to_owned(), program.into()));
                inputs.push((format!("{name}.runfiles"), format!("{program}.runfiles").into()));
            }
        }
        let operand = match command {
            Command::Template { template: file, .. } | Command::Copy(file) => Some(file),
            _ => None,
        };
        let files = action.inputs.iter().chain(operand);
        inputs.extend(files.map(|&file| (file.to_owned(), self.locate(file))));
        inputs
    }

    fn carry_out(&self, command: &Command, shared: &[(String, String)], root: &Path, output: &str) {
        let purpose = format!("making {output} for {}", self.label);
        let output = root.join(output);
        let run = |program: &Path, arguments: &[&str], variables: &[(&str, &str)]| {
            let mut process = isolated(program);
            process.args(arguments).current_dir(root).envs(shared.iter().cloned());
            execute(process.envs(variables.iter().copied()), &purpose);
        };
        match *command {
            Command::Shell(pieces) => {
                // A script can be longer than an argument may be.
                let script = root.with_file_name("script.sh");
                write(&script, pieces.concat());
                run(Path::new("bash"), &[&text(&script)], &[]);
            }
            Command::Run { argv, env } => {
                let here = root.join(argv[0]);
                run(if here.is_file() { &here } else { Path::new(argv[0]) }, &argv[1..], env);
            }
            Command::Write(content) => write(&output, content),
            Command::Template { template, substitutions } => {
                let replace = |bytes: Vec<u8>, (old, new): &(&str, &str)| replace(&bytes, old, new);
                write(&output, substitutions.iter().fold(read(&root.join(template)), replace));
            }
            Command::Copy(original) => {
                for (copy, file) in files_below(&text(&output), &root.join(original)) {
                    write(Path::new(&copy), read(&file));
                }
            }
        }
    }
}

/// A template need not be UTF-8.
fn replace(mut bytes: &[u8], old: &str, new: &str) -> Vec<u8> {
    let mut replaced = Vec::with_capacity(bytes.len());
    while let Some((first, rest)) = bytes.split_first() {
        match bytes.strip_prefix(old.as_bytes()).filter(|_| !old.is_empty()) {
            Some(after) => {
                replaced.extend(new.bytes());
                bytes = after;
            }
            None => {
                replaced.push(*first);
                bytes = rest;
            }
        }
    }
    replaced
}
