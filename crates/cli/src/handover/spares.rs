//! Hands people's text the definitions that the generated build does without.

use std::collections::BTreeSet;

use unbazel_cmake::migration;
use unbazel_ir::{Code, Diagnostic, RelPath, Spare};
use unbazel_sync::{Output, OwnText, Plan};

const SUPPORT: &str = "unbazel-cmake/support/";

const TESTS: &str = "unbazel-cmake/support/tests.cmake";

/// The files that can lose what people's text relies on, each with how the lines that say so begin.
const WATCHED: [(&str, &[&str]); 3] = [
    ("unbazel-cmake/platform.cmake", &[""]),
    (TESTS, &["#"]),
    ("CMakeLists.txt", &["include(", "set("]),
];

pub struct Handed<'a> {
    output: &'a Output<'a>,
    spares: &'a [Spare],
    /// The functions that the new support files define.
    functions: BTreeSet<&'a str>,
    /// Whether the output on disk is of version 1.
    pub is_version_1: bool,
    /// Whether the new output may lack something that the last one defined.
    pub has_lost_any: bool,
}

/// What to put above a piece of people's text.
pub struct Lines {
    pub definitions: String,
    pub commands: String,
}

impl<'a> Handed<'a> {
    pub fn new(
        plan: &Plan,
        output: &'a Output<'a>,
        spares: &'a [Spare],
    ) -> Result<Self, Diagnostic> {
        let support = output.files.iter().filter(|(path, _)| path.starts_with(SUPPORT));
        let texts = support.filter_map(|(_, file)| str::from_utf8(&file.contents).ok());
        let is_version_1 = migration::is_version_1(
            &plan.last_generated(output, &format!("{SUPPORT}project.cmake"))?,
        );
        let functions = texts.flat_map(migration::commands_in).collect();
        let mut handed =
            Self { output, spares, functions, is_version_1, has_lost_any: is_version_1 };
        for (path, starts) in WATCHED {
            let (old, new) = (plan.last_generated(output, path)?, handed.generated(path));
            let is_definition = |line: &&str| starts.iter().any(|start| line.starts_with(start));
            handed.has_lost_any |=
                old.lines().filter(is_definition).any(|line| !new.contains(line));
        }
        Ok(handed)
    }

    fn generated(&self, path: &str) -> &'a str {
        let file = self.output.files.get(&RelPath::default().child(path));
        file.and_then(|file| str::from_utf8(&file.contents).ok()).unwrap_or_default()
    }

    /// Fails if `text` uses something that can be neither generated nor handed over.
    pub fn lines(
        &self,
        path: &RelPath,
        shown: &str,
        kind: OwnText,
        text: &str,
    ) -> Result<Lines, Diagnostic> {
        let refuse = |what: String| {
            let help = match kind {
                OwnText::Whole => {
                    "move that file away and take its package out of `ejected` in .unbazel/manifest.toml; then run \
                     `unbazel sync`, eject the package again, and repeat your edits"
                }
                _ => {
                    "take that out of your text, run `unbazel sync`, and write it again as the generated text now does"
                }
            };
            Err(Diagnostic::error(Code::EditedOutput, format!("your text in {shown} {what}"))
                .with_help(help.to_owned()))
        };
        let mut commands = String::new();
        if self.is_version_1 {
            if let Some(obstacle) = migration::obstacle(text) {
                return refuse(format!("has {obstacle}, as an earlier unbazel wrote it"));
            }
            if kind == OwnText::Whole {
                commands = migration::installation(self.generated(path));
            }
        }
        let is_ours = |word: &&str| word.starts_with("unbazel-cmake/") && word.ends_with(".cmake");
        let included = calls(text, "include").filter(is_ours).filter(|it| it.starts_with(SUPPORT));
        if let Some(file) = included.into_iter().find(|it| self.generated(it).is_empty()) {
            return refuse(format!("includes {file}, which is no longer generated"));
        }
        if let Some(file) =
            migration::support_of_actions(text).find(|it| self.generated(it).is_empty())
        {
            return refuse(format!(
                "has an action that needs {file}, which is no longer generated"
            ));
        }
        if let Some(word) = migration::lacking_test_argument(text, self.generated(TESTS)) {
            return refuse(format!("has a test with {word}, which no generated test needs"));
        }

        // A spare needs only earlier ones, so one pass from the end finds them all.
        let (mut used, mut handed) = (names(text), Vec::new());
        used.extend(names(&commands));
        let own: BTreeSet<_> = migration::commands_in(text).collect();
        for spare in self.spares.iter().rev() {
            let heading = format!(
                "# unbazel no longer generates {}, which the text below uses.",
                spare.name.trim_end_matches('_')
            );
            let is_there = text.contains(&heading)
                || own.contains(&*spare.name)
                || self.functions.contains(&*spare.name);
            if !is_there
                && used.iter().any(|name| spare.defines(name))
                && !handed.iter().any(|(_, it)| *it == spare.text)
            {
                used.extend(names(&spare.text));
                handed.insert(0, (heading, spare.text.as_str()));
            }
        }
        let is_defined = |name: &str| {
            own.contains(name)
                || self.functions.contains(name)
                || self.spares.iter().any(|it| it.name == name)
        };
        let is_call = |name: &str| {
            name.trim_start_matches('_').starts_with("unbazel_")
                && text.contains(&format!("{name}("))
        };
        if let Some(name) = names(text).into_iter().find(|name| is_call(name) && !is_defined(name))
        {
            return refuse(format!("calls {name}, which is no longer generated"));
        }
        let definitions =
            handed.iter().map(|(heading, text)| format!("{heading}\n{text}\n")).collect();
        commands.extend((!commands.is_empty()).then_some('\n'));
        Ok(Lines { definitions, commands })
    }
}

fn code(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim_start).filter(|line| !line.starts_with('#'))
}

/// The first argument of each call of `command`.
fn calls<'a>(text: &'a str, command: &'a str) -> impl Iterator<Item = &'a str> {
    let arguments =
        code(text).filter_map(move |line| line.strip_prefix(command)?.strip_prefix('('));
    arguments.filter_map(|rest| rest.split([' ', ')']).next())
}

/// The names of the variables, functions and targets in `text`.
fn names(text: &str) -> BTreeSet<&str> {
    let is_in_target = |c: char| super::is_in_name(c) || "+-.:".contains(c);
    let targets = code(text).flat_map(|line| line.split(|c| !is_in_target(c)));
    targets.map(|name| name.trim_start_matches("LINK_ONLY:")).chain(super::words(text)).collect()
}
