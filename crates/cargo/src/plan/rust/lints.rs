//! The tables `[lints]` and `[workspace.lints]`.

use std::collections::BTreeMap;

use toml_edit::{InlineTable, Value};
use unbazel_ir::{Lint, LintLevel};

use super::crate_of;
use super::flags::Flags;
use super::layout::{Home, Script};
use crate::plan::Plan;

/// The lints of a package, each once, from the least specific to the most.
pub fn of_package(plan: &Plan, home: &Home) -> Vec<Lint> {
    // Cargo gives a build script the lints of its package, and Bazel does not. A script of ours allows
    // what would stop it, which it cannot do for a lint that is forbidden.
    let highest = match &home.script {
        Script::Own(_) => LintLevel::Warn,
        _ if home.has_script() => LintLevel::Deny,
        _ => LintLevel::Forbid,
    };
    let own = crate_of(home.owner).map(|rust| Flags::of(rust).lints).unwrap_or_default();
    // Bazel declares no names for cfg(), so it gets no warnings about them.
    let cfgs = Lint { name: "unexpected_cfgs".to_owned(), level: LintLevel::Allow };
    let mut lints: Vec<Lint> = Vec::new();
    for Lint { name, level } in
        plan.project.rust.clippy_lints.iter().cloned().chain(own).chain([cfgs])
    {
        let name = name.replace('-', "_");
        lints.retain(|lint| lint.name != name);
        lints.push(Lint { name, level: level.min(highest) });
    }
    lints
}

/// The lints that most members have, which they inherit from the workspace.
pub fn shared(plan: &Plan) -> Vec<Lint> {
    let mut counts: BTreeMap<Vec<Lint>, usize> = BTreeMap::new();
    for home in plan.crates.homes.values().filter(|home| home.is_member) {
        *counts.entry(of_package(plan, home)).or_default() += 1;
    }
    let most = counts.into_iter().max_by_key(|(lints, count)| (*count, usize::MAX - lints.len()));
    most.map(|(lints, _)| lints).unwrap_or_default()
}

/// Each lint as its tool's table, its key and its value. Priorities keep their order, where a change
/// of level makes that matter.
pub fn entries(lints: &[Lint]) -> Vec<(&str, &str, Value)> {
    let (mut entries, mut priority) = (Vec::new(), 0);
    for (index, lint) in lints.iter().enumerate().rev() {
        priority -= i64::from(lints.get(index + 1).is_some_and(|next| next.level != lint.level));
        let (tool, name) = lint.name.split_once("::").unwrap_or(("rust", &lint.name));
        let level = Value::from(lint.level.name());
        let value = match priority {
            0 => level,
            _ => InlineTable::from_iter([("level", level), ("priority", priority.into())]).into(),
        };
        entries.push((tool, name, value));
    }
    entries.reverse();
    entries
}
