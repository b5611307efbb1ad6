//! The variables that commands and tests must have.

use std::collections::{BTreeMap, BTreeSet};

use unbazel_ir::{Command, Environment, List, TestRun};

use super::results::as_runfile;
use super::{Comparison, Pair};
use crate::actions::Action;
use crate::names::Names;
use crate::providers::Provided;
use crate::recorder::INSIDE;

/// What it takes to start a program, which is the builder's affair, and what a shell sets itself.
const STARTUP: [&str; 11] = [
    "PATH",
    "LD_LIBRARY_PATH",
    "DYLD_LIBRARY_PATH",
    "TMPDIR",
    "DEVELOPER_DIR",
    "SDKROOT",
    "PWD",
    "OLDPWD",
    "SHLVL",
    "_",
    INSIDE,
];

#[derive(Default)]
pub struct Variables {
    pub fixed: BTreeMap<String, String>,
    /// Those that may have the caller's value, or any other that Bazel's queries do not tell.
    pub inherited: BTreeSet<String>,
}

impl From<&Action> for Variables {
    fn from(action: &Action) -> Self {
        Self { fixed: action.environment.clone(), inherited: BTreeSet::new() }
    }
}

impl Variables {
    /// Each entry is `NAME=VALUE`, `NAME` for the caller's value, or `=NAME` to remove it.
    fn apply<'a>(&mut self, entries: impl IntoIterator<Item = &'a String>) {
        for entry in entries {
            match entry.split_once('=') {
                Some(("", name)) => _ = (self.fixed.remove(name), self.inherited.remove(name)),
                Some((name, value)) => self.set(name, value),
                None => _ = self.inherited.insert(entry.clone()),
            }
        }
    }

    fn set(&mut self, name: &str, value: &str) {
        self.inherited.remove(name);
        self.fixed.insert(name.to_owned(), value.to_owned());
    }

    /// These variables and the `actual` ones, as two lists to compare. A variable whose name has
    /// one of the `allowed` starts need not be expected. Any other that is not expected is shown
    /// without its value, which may be a secret of the caller's.
    pub fn against(
        &self,
        actual: &BTreeMap<String, String>,
        allowed: &[&str],
        names: &Names,
    ) -> [Vec<String>; 2] {
        let counts =
            |name: &String| !STARTUP.contains(&name.as_str()) && !self.inherited.contains(name);
        let entry = |name: &str, value: &str| names.text(&format!("{name}={value}"));
        let shown = |(name, value): (&String, &String)| match self.fixed.contains_key(name) {
            true => Some(entry(name, value)),
            false => allowed.iter().all(|start| !name.starts_with(start)).then(|| name.clone()),
        };
        let ours: Vec<String> = actual.iter().filter(|it| counts(it.0)).filter_map(shown).collect();
        let theirs = self.fixed.iter().filter(|it| counts(it.0));
        [theirs.map(|(name, value)| as_runfile(&entry(name, value), &ours)).collect(), ours]
    }
}

/// The `cmd` of a genrule, without Bazel's setup. Bazel moves a very long one into a file.
pub fn genrule_command(action: &Action) -> Option<&str> {
    let script = action.arguments.last().filter(|_| action.mnemonic == "Genrule")?;
    Some(script.split_once(".sh; ")?.1)
}

impl<'a> Comparison<'a> {
    /// The entries of `--action_env` or `--test_env`, from `.bazelrc` and then the command line.
    fn entries(&self, option: &str, baseline: &'a List<String>) -> impl Iterator<Item = &String> {
        self.chosen.items(baseline).into_iter().chain(self.chosen.added(option))
    }

    /// The variables that the analysis gives a command.
    pub(super) fn command_variables(&self, action: &unbazel_ir::Action) -> Variables {
        let mut variables = Variables::default();
        if action.environment == Environment::DefaultShell {
            variables.apply(self.entries("action_env", &self.chosen.project.baseline.action_env));
        }
        variables.apply(&action.more_env);
        if let Command::Run { env, .. } = &action.command {
            env.iter().for_each(|(name, value)| variables.set(name, &value.to_string()));
        }
        variables
    }

    /// The variables of a test's `env`, as Bazel has them.
    pub(super) fn own_variables(&self, pair: &Pair, provided: &Provided) -> Variables {
        let mut variables = Variables::default();
        match &provided.env {
            Some(env) => variables.fixed.clone_from(env),
            // Bazel 7's own `sh_test` has no provider for them, and its attribute is not expanded.
            None => {
                variables.apply(pair.rule.texts("env"));
                let unexpanded = variables.fixed.extract_if(.., |_, value| value.contains('$'));
                variables.inherited = unexpanded.map(|(name, _)| name).collect();
            }
        }
        variables
    }

    /// All variables of a test but those of the test encyclopedia. No query shows `--test_env`, or
    /// which variables are inherited, so those are as the analysis has read them.
    pub(super) fn test_variables(
        &self,
        pair: &Pair,
        test: &TestRun,
        run: &Action,
        provided: &Provided,
    ) -> Variables {
        let baseline = &self.chosen.project.baseline;
        let mut variables = Variables::from(run);
        variables
            .apply(self.entries("action_env", &baseline.action_env).filter(|it| !it.contains('=')));
        variables.apply(self.entries("test_env", &baseline.test_env));
        let own = self.own_variables(pair, provided);
        own.fixed.iter().for_each(|(name, value)| variables.set(name, value));
        variables.apply(own.inherited.iter().chain(self.chosen.items(&test.inherited_env)));
        variables
    }
}
