//! Collects the files, and adds the support files that they use.

use unbazel_ir::{FastSet, FileSet, OutputFile, Ownership, RelPath};

use crate::context::OWN_FOLDER;
use crate::names::Names;
use crate::parts;
use crate::syntax::{self, Command, Node};

/// A support file that the project includes.
struct Module {
    file: (&'static str, &'static str),
    /// The files that it includes or runs.
    companions: &'static [(&'static str, &'static str)],
    /// The modules that it needs, each of which is listed before it.
    needs: &'static [&'static str],
    /// The keywords of [`ACTION`] that work only with it.
    keywords: &'static [&'static str],
}

macro_rules! module {
    ($name:literal $(with $($companion:literal)+)? $(needs $($need:literal)+)? $(for $($keyword:literal)+)?) => {
        Module {
            file: ($name, include_str!(concat!("../support/", $name))),
            companions: &[$($(($companion, include_str!(concat!("../support/", $companion)))),+)?],
            needs: &[$($($need),+)?],
            keywords: &[$($($keyword),+)?],
        }
    };
}

/// What the modules need that use the variables of `templates/folders.cmake`.
const FOLDERS: &str = "folders.cmake";
const ACTION: &str = "unbazel_action";

/// Their deferred calls run in this order. `runfiles.cmake` adds dependencies that `dependencies.cmake` and
/// `actions.cmake` read, and `linking.cmake` makes the lists that `dependencies.cmake` reads much longer.
const MODULES: &[Module] = &[
    module!("files.cmake" needs "folders.cmake"),
    module!("texts.cmake" needs "folders.cmake"),
    module!("interpreters.cmake" with "add_interpreter.cmake" needs "folders.cmake"),
    module!("scripts.cmake" needs "files.cmake" "texts.cmake"),
    module!("templates.cmake" needs "files.cmake" "texts.cmake" for "REPLACE"),
    module!("views.cmake" needs "files.cmake"),
    module!("execution_root.cmake" with "compile.sh" needs "scripts.cmake"),
    module!("response_files.cmake" needs "files.cmake"),
    module!("repositories.cmake" needs "files.cmake"),
    module!("repository_files.cmake" needs "repositories.cmake"),
    module!("downloads.cmake" needs "repository_files.cmake"),
    module!("git.cmake" needs "repository_files.cmake"),
    module!("patches.cmake" needs "repositories.cmake"),
    module!("runfiles.cmake" with "link_runfiles.cmake" "link_data.cmake" needs "files.cmake" "texts.cmake" "interpreters.cmake"),
    module!("dependencies.cmake"),
    module!("linking.cmake"),
    module!("programs.cmake" with "link_data.cmake" needs "files.cmake" "linking.cmake"),
    module!("virtual_includes.cmake" needs "files.cmake" "texts.cmake"),
    module!("words.cmake" needs "files.cmake"),
    module!("cuda.cmake" needs "texts.cmake" "words.cmake"),
    module!("glob.cmake" needs "files.cmake"),
    module!("status.cmake" with "write_status.cmake" needs "files.cmake"),
    module!("actions.cmake" with "run_action.cmake" "execute.cmake" needs "scripts.cmake" "interpreters.cmake"),
    module!("copies.cmake" needs "actions.cmake" for "COPY" "WRITE"),
    module!("windows_scripts.cmake" needs "actions.cmake" for "BATCH" "POWERSHELL"),
    module!("host.cmake" with "build_host.cmake" needs "actions.cmake" for "COMPILED_TOOLS"),
    module!("python.cmake" with "launcher.py" "link_data.cmake" needs "files.cmake"),
    module!("tests.cmake" with "run_test.cmake" "execute.cmake" needs "programs.cmake"),
    module!("versions.cmake" needs "folders.cmake"),
    module!("toolchain_variables.cmake"),
];

#[derive(Default, PartialEq)]
pub struct Output {
    pub files: FileSet,
    /// The support functions that are called, the keywords of actions, the modules that are asked for by
    /// name, and the facts that [`parts`] are named for.
    support: FastSet<&'static str>,
    /// The variables that are read.
    pub variables: FastSet<String>,
}

impl Output {
    /// Notes the support functions that `nodes` call, and the variables that they read.
    pub fn note(&mut self, nodes: &[Node]) {
        let Self { support, variables, .. } = self;
        let mut read = |name: &str| {
            if !name.starts_with(char::is_lowercase) && !variables.contains(name) {
                variables.insert(name.to_owned());
            }
        };
        let mut visit = |node: &Node| match node {
            Node::Command(command) | Node::Foreach { start: command, .. } => {
                support.extend(Some(command.name).filter(|name| name.starts_with("unbazel_")));
                let sections = command.sections.iter().filter(|_| command.name == ACTION);
                support.extend(sections.filter_map(|section| section.keyword));
                command.args().flat_map(|arg| arg.variables()).for_each(&mut read);
            }
            Node::If { branches, .. } => {
                branches.iter().for_each(|(test, _)| test.each_variable(&mut read));
            }
            _ => {}
        };
        nodes.iter().for_each(|node| node.each(&mut visit));
    }

    pub fn need(&mut self, module: &'static str) {
        self.support.insert(module);
    }

    /// Whether the project has the support file or the fact that a [part](parts) is named for.
    pub fn has_part(&self, name: &str) -> bool {
        self.support.contains(name)
    }

    /// `text` with only the parts that the project needs.
    pub fn used_parts(&self, text: &str) -> String {
        parts::keep(text, |name| self.has_part(name))
    }

    /// The same for a template, with the project's names filled in.
    pub fn template(&self, names: &Names, text: &str) -> Node {
        Node::Text(names.fill(&self.used_parts(text)))
    }

    pub fn append(&mut self, other: Output) {
        self.files.extend(other.files);
        self.support.extend(other.support);
        self.variables.extend(other.variables);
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

    /// Whether anything uses the variables of `templates/folders.cmake`. The support must be added first.
    pub fn uses_folders(&self) -> bool {
        let folders = ["UNBAZEL_BIN", "UNBAZEL_EXECROOT", "UNBAZEL_OUT"];
        self.support.contains(FOLDERS) || folders.iter().any(|name| self.variables.contains(*name))
    }

    /// Adds the support files for all that has been noted, and returns the names of the modules.
    pub fn add_support(&mut self) -> Vec<&'static str> {
        let mut included = Vec::new();
        for module @ Module { file: (name, text), needs, keywords, .. } in MODULES.iter().rev() {
            let mut uses = commands_in(text).chain(keywords.iter().copied()).chain([*name]);
            if uses.any(|it| self.support.contains(it)) {
                self.support.extend(needs.iter().chain([name]));
                included.insert(0, module);
            }
        }
        for (name, text) in
            included.iter().flat_map(|it| [&it.file].into_iter().chain(it.companions))
        {
            let file = match name.ends_with(".cmake") {
                true => OutputFile::new(self.used_parts(text), Ownership::Marked("#")),
                false => OutputFile::new(*text, Ownership::Verbatim),
            };
            self.add(&support_path(name), file);
        }
        included.iter().map(|module| module.file.0).collect()
    }
}

pub fn support_path(name: &str) -> String {
    format!("{OWN_FOLDER}/support/{name}")
}

/// The support files that the keywords of the actions in people's `text` need.
pub fn support_of_actions(text: &str) -> impl Iterator<Item = String> {
    // A script may have any word, and comes last.
    let calls = text.split(ACTION).skip(1).filter_map(|rest| rest.split([')', '[']).next());
    let words = FastSet::from_iter(calls.flat_map(str::split_whitespace));
    let is_used = move |module: &&Module| module.keywords.iter().any(|it| words.contains(it));
    MODULES.iter().filter(is_used).map(|module| support_path(module.file.0))
}

pub fn include(path: String) -> Node {
    Command::new("include").arg(path).into()
}

/// Includes a file once all packages have defined their targets.
pub fn include_last(path: &str) -> Node {
    Command::new("cmake_language").args_from(["DEFER", "CALL", "include", path]).into()
}

/// The functions and macros that a script defines.
pub fn commands_in(text: &str) -> impl Iterator<Item = &str> {
    let starts = text
        .lines()
        .map(str::trim_start)
        .filter_map(|it| it.strip_prefix("function(").or(it.strip_prefix("macro(")));
    starts.filter_map(|rest| rest.split([' ', ')']).next())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// CMake keeps a function that is defined again under its name with `_` in front, and a second project defines all again.
    #[test]
    fn no_function_has_the_name_of_another_with_an_underscore_in_front() {
        let texts = MODULES.iter().map(|it| it.file.1);
        let texts = texts.chain([include_str!("../templates/version_1.cmake")]);
        let names = FastSet::from_iter(texts.flat_map(commands_in));
        assert!(names.contains("unbazel_write"));
        for name in &names {
            assert!(!names.contains(&*format!("_{name}")), "{name}");
        }
    }

    /// `templates/folders.cmake` restores those two files for an enclosing project.
    #[test]
    fn only_the_functions_of_programs_and_tests_differ_between_projects() {
        let restored = ["programs.cmake", "tests.cmake"];
        for (name, text) in MODULES.iter().map(|it| it.file).filter(|it| !restored.contains(&it.0))
        {
            let shared = text.split("\nfunction(").skip(1).filter(|it| !it.starts_with("${"));
            for function in shared.filter_map(|it| it.split("\nendfunction()").next()) {
                assert_eq!(parts::names(function).next(), None, "{name}");
            }
        }
    }

    #[test]
    fn programs_and_tests_with_every_part_have_at_most_300_lines_of_support() {
        let mut output = Output::default();
        output.need("tests.cmake");
        // That fact is about installed packages.
        parts::all_facts().filter(|it| *it != "direct_users").for_each(|fact| output.need(fact));
        output.add_support();
        let texts = output.files.values().map(|it| str::from_utf8(&it.contents).unwrap());
        let lines = texts.flat_map(str::lines).map(str::trim);
        let count = lines.filter(|line| !line.is_empty() && !line.starts_with('#')).count();
        assert!((200..=300).contains(&count), "{count}");
    }
}
