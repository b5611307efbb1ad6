//! The compilation mode, which CMake calls the configuration.
//!
//! One build can have several configurations, and an `if()` cannot tell them apart. So an option that
//! depends on the mode becomes a generator expression. Anything else that does needs a single one.

use std::fmt::Display;

use unbazel_ir::{Atom, Condition, ConditionName, Expr, List, Setting};

use crate::names::Names;
use crate::syntax::{Arg, Command, Node, Test};

const MODES: [&str; 3] = ["dbg", "opt", "fastbuild"];
const OPTIMISED: &str = "Release,RelWithDebInfo,MinSizeRel";

/// What `condition` knows the mode by, if it depends on it: a `config_setting`, or the mode itself.
/// The named condition of a target is checked where it is defined.
pub fn reader(condition: &Condition) -> Option<String> {
    match condition.expr() {
        Expr::Atom(atom) if atom.setting == Setting::CompilationMode => {
            Some("the compilation mode".to_owned())
        }
        Expr::Named(ConditionName::Setting(label), inner) => {
            reader(inner).map(|_| label.to_string())
        }
        Expr::Named(..) => None,
        expr => expr.parts().iter().find_map(reader),
    }
}

/// Stops a build that has several configurations.
pub fn refusal(names: &Names, subject: &dyn Display, reader: &str) -> Node {
    let message = [
        format!("{subject} has a select() on {reader} that changes more than its options. "),
        "Choose one configuration, as in -DCMAKE_CONFIGURATION_TYPES=Release.".to_owned(),
    ];
    let stop = Command::new("message").arg("FATAL_ERROR").items(message);
    Node::when(
        Test::True(names.variable("has several configurations")),
        vec![stop.into()],
        Vec::new(),
    )
}

/// Who gets a list of options.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    Own,
    /// These may be in another project, whose configuration says nothing of how ours was built.
    Dependents,
}

/// `items`, with the mode moved from their conditions into generator expressions.
pub fn lift(items: List<Arg>, audience: Audience, names: &Names) -> List<Arg> {
    if items.iter().all(|item| item.when.is_always()) {
        return items;
    }
    let mut lifted = List::new();
    for (when, run) in items.runs() {
        let is_closed = |arg: &Arg| {
            arg.start().starts_with("$<$<COMPILE_LANGUAGE")
                || !arg.texts().any(|it| it.contains(['>', ';']))
        };
        if reader(when).is_none() || !run.iter().all(|item| is_closed(&item.value)) {
            lifted.extend(run.iter().cloned());
            continue;
        }
        let rests = MODES.map(|mode| {
            let is_mode = |atom: &Atom| atom.setting == Setting::CompilationMode;
            when.substitute(&|atom| {
                is_mode(atom).then(|| Condition::constant(atom.holds_for(&mode.into())))
            })
        });
        for (index, rest) in rests.iter().enumerate().filter(|(at, it)| !rests[..*at].contains(it))
        {
            let others: Vec<_> = (0..MODES.len()).filter(|other| rests[*other] != *rest).collect();
            let test = match others.as_slice() {
                [] => None,
                [other] => Some(test(MODES[*other], audience, names).inside("NOT")),
                _ => Some(test(MODES[index], audience, names)),
            };
            for item in run.iter().map(|item| item.value.clone()) {
                lifted.push(rest.clone(), test.iter().cloned().fold(item, Arg::inside));
            }
        }
    }
    lifted
}

fn test(mode: &str, audience: Audience, names: &Names) -> Arg {
    match mode {
        _ if audience == Audience::Dependents => {
            Arg::variable(names.variable(&format!("in {mode}")))
        }
        "dbg" => Arg::from("Debug").inside("CONFIG"),
        "opt" => Arg::from(OPTIMISED).inside("CONFIG"),
        _ => Arg::from("Debug,").then(OPTIMISED).inside("CONFIG").inside("NOT"),
    }
}
