//! Collects the files, and adds the support files that they use.

use std::collections::BTreeSet;

use unbazel_ir::{FastSet, FileSet, OutputFile, Ownership, RelPath};

use crate::context::OWN_FOLDER;
use crate::syntax::{self, Node};

/// A support file that defines functions, and the files that those need.
struct Module {
    file: (&'static str, &'static str),
    companions: &'static [(&'static str, &'static str)],
}

macro_rules! module {
    ($name:literal $(, $companion:literal)*) => {
        Module {
            file: ($name, include_str!(concat!("../support/", $name))),
            companions: &[$(($companion, include_str!(concat!("../support/", $companion)))),*],
        }
    };
}

/// The first is always used, and comes before `unbazel_project`.
const MODULES: &[Module] = &[
    module!("project.cmake", "items.cmake"),
    module!("repositories.cmake"),
    module!("cc.cmake", "link.cmake", "empty.c", "empty.cc"),
    module!("toolchain.cmake"),
    module!("cuda.cmake"),
    module!("glob.cmake"),
    module!("status.cmake", "write_status.cmake"),
    module!("actions.cmake", "run_action.cmake"),
    module!("host.cmake", "build_host.cmake"),
    module!("runfiles.cmake", "link_runfiles.cmake"),
    module!("python.cmake", "launcher.py"),
    module!("tests.cmake", "run_test.cmake"),
    module!("install.cmake", "run_install.cmake"),
];

#[derive(Default)]
pub struct Output {
    pub files: FileSet,
    commands: FastSet<&'static str>,
    /// The files and folders of the workspace root that must appear in the execution root.
    pub linked_sources: BTreeSet<String>,
}

impl Output {
    /// Notes the support functions that `nodes` call.
    pub fn note(&mut self, nodes: &[Node]) {
        for node in nodes {
            node.each_command(&mut |command| {
                if command.name.starts_with("unbazel_") {
                    self.commands.insert(command.name);
                }
            });
        }
    }

    pub fn append(&mut self, other: Output) {
        self.files.extend(other.files);
        self.commands.extend(other.commands);
        self.linked_sources.extend(other.linked_sources);
    }

    pub fn add(&mut self, path: &str, file: OutputFile) {
        self.files.insert(RelPath::default().child(path), file);
    }

    pub fn script(&mut self, path: &str, nodes: &[Node]) {
        self.note(nodes);
        let mut text = String::new();
        syntax::print(nodes, &mut text);
        self.add(path, OutputFile::new(text, Ownership::Marked("#")));
    }

    pub fn verbatim(&mut self, path: &str, bytes: &[u8]) {
        self.add(path, OutputFile::new(bytes, Ownership::Verbatim));
    }

    /// Adds the support files for the commands noted so far, and returns those to include.
    pub fn add_support(&mut self) -> Vec<String> {
        let mut included = Vec::new();
        for module in MODULES {
            let lines = module.file.1.lines();
            let mut defined =
                lines.filter_map(|it| it.strip_prefix("function(").or(it.strip_prefix("macro(")));
            let is_called = |rest: &str| self.commands.iter().any(|name| rest.starts_with(name));
            if !included.is_empty() && !defined.any(is_called) {
                continue;
            }
            included.push(format!("{OWN_FOLDER}/support/{}", module.file.0));
            for (name, text) in [&module.file].into_iter().chain(module.companions) {
                let is_script = name.ends_with(".cmake");
                let ownership =
                    if is_script { Ownership::Marked("#") } else { Ownership::Verbatim };
                self.add(
                    &format!("{OWN_FOLDER}/support/{name}"),
                    OutputFile::new(*text, ownership),
                );
            }
        }
        included
    }
}
