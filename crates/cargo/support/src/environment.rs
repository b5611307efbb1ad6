//! The variables of commands and tests. As under Bazel, they get the caller's only by asking, so that
//! a result does not depend on who builds it.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::ffi::OsStr;
use std::process::Command;

/// What it takes to start a program of the machine.
const KEPT: &str = "PATH LD_LIBRARY_PATH DYLD_LIBRARY_PATH TMPDIR DEVELOPER_DIR SDKROOT";
const KEPT_ON_WINDOWS: &str = "COMSPEC PATHEXT SYSTEMDRIVE SYSTEMROOT TEMP TMP WINDIR";

/// A command that has none of the caller's other variables.
pub(crate) fn isolated(program: impl AsRef<OsStr>) -> Command {
    let names = KEPT.split(' ').chain(KEPT_ON_WINDOWS.split(' ').filter(|_| cfg!(windows)));
    let mut command = Command::new(program);
    command.env_clear().envs(names.filter_map(|name| Some((name, env::var_os(name)?))));
    command
}

#[derive(Default)]
pub(crate) struct Environment {
    pub fixed: BTreeMap<String, String>,
    /// Where the caller has one of these, its value takes the place of the fixed one.
    pub inherited: BTreeSet<String>,
}

impl Environment {
    pub fn set<'a>(&mut self, variables: impl IntoIterator<Item = (&'a str, &'a str)>) {
        for (name, value) in variables {
            self.inherited.remove(name);
            self.fixed.insert(name.to_owned(), value.to_owned());
        }
    }

    /// Each entry is `NAME=VALUE`, `NAME` for the caller's value, or `=NAME` to take a variable away.
    pub fn apply(&mut self, entries: impl IntoIterator<Item = impl AsRef<str>>) {
        for entry in entries {
            match entry.as_ref().split_once('=') {
                Some(("", name)) => {
                    self.inherited.remove(name);
                    self.fixed.remove(name);
                }
                Some(variable) => self.set([variable]),
                None => _ = self.inherited.insert(entry.as_ref().to_owned()),
            }
        }
    }

    /// Every variable with its value. `callers` gives the caller's.
    pub fn resolved(mut self, callers: impl Fn(&str) -> Option<String>) -> Vec<(String, String)> {
        let inherited = self.inherited.into_iter();
        self.fixed.extend(inherited.filter_map(|name| callers(&name).map(|value| (name, value))));
        self.fixed.into_iter().collect()
    }
}
