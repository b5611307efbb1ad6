//! `--run_under` for Rust tests, which Cargo starts itself.

use unbazel_ir::{Atom, Code, Condition, Configuration, Diagnostic, Setting, Test};

use super::crate_of;
use crate::plan::Plan;

fn is_label(command: &str) -> bool {
    command.trim_start().starts_with("//") || command.trim_start().starts_with('@')
}

/// A condition of a Rust test, given that `--run_under` names no target. [`argument`] refuses one that
/// does, so the test needs no build script to provide that target or to report its gaps.
pub fn without_wrapper(when: &Condition) -> Condition {
    when.substitute(&|atom: &Atom| {
        let names_target = matches!(&atom.test, Test::Is(value) if is_label(&value.to_string()));
        (names_target && atom.setting == Setting::option("run_under")).then(Condition::never)
    })
}

/// The argument that has Cargo start the Rust tests under the configuration's command, if it has one.
pub fn argument(plan: &Plan, configuration: &Configuration) -> Result<Option<String>, Diagnostic> {
    let command = configuration.get(&Setting::option("run_under")).map(ToString::to_string);
    let mut tests = plan.project.targets().filter(|it| it.test.is_some() && crate_of(it).is_some());
    // A test with a gap of its own, as under a command that `.bazelrc` always gives, says so itself.
    let has_test = tests.any(|test| !plan.reach.gaps.has_any(test));
    let Some(command) = command.filter(|command| has_test && !command.trim().is_empty()) else {
        return Ok(None);
    };
    if is_label(&command) {
        let message = format!("Cargo cannot start a Rust test under the target {command}");
        let help = "give --run_under the program's absolute path".to_owned();
        return Err(Diagnostic::error(Code::FlagValue, message).with_help(help));
    }
    let runner = toml_edit::Array::from_iter(["bash", "-c", &format!("{command} \"$@\""), "bash"]);
    Ok(Some(format!("--config=target.'cfg(all())'.runner={runner}")))
}
