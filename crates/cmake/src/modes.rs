//! The compilation mode, which CMake calls the configuration.
//!
//! One build can have several configurations, and an `if()` cannot tell them apart. So an option that
//! depends on the mode becomes a generator expression. Anything else that does needs a single one.

use std::fmt::Display;
use std::sync::Arc;

use unbazel_ir::{Atom, Condition, ConditionName, Expr, List, Setting};

use crate::names::Names;
use crate::syntax::{Arg, Command, Node, Test};

const MODES: [&str; 3] = ["dbg", "opt", "fastbuild"];
const OPTIMISED: &str = "Release,RelWithDebInfo,MinSizeRel";
/// The conditions of targets nest deeply, and it would take too long to put each mode into a larger one.
const MAX_UNFOLDED: u32 = 256;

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

/// What `condition` comes to in each of the [`MODES`].
fn in_each_mode(condition: &Condition) -> [Condition; 3] {
    let is_mode = |atom: &Atom| atom.setting == Setting::CompilationMode;
    MODES.map(|mode| {
        condition.substitute(&|atom| {
            is_mode(atom).then(|| Condition::constant(atom.holds_for(&mode.into())))
        })
    })
}

/// How an `if()` depends on the mode.
#[derive(Clone)]
pub struct Dependence {
    /// See [`reader`].
    pub reader: Arc<str>,
    /// Elsewhere, all modes give the same answer. A setting for debug builds on Windows matters only on Windows.
    pub matters: Condition,
}

impl Dependence {
    pub fn of(condition: &Condition) -> Option<Self> {
        let reader = Arc::from(reader(condition)?);
        if condition.unfolded_size() > MAX_UNFOLDED {
            return Some(Self { reader, matters: Condition::ALWAYS });
        }
        let rests = in_each_mode(condition);
        let matters = Condition::any(rests.clone()).and(&!Condition::all(rests));
        Some(Self { reader, matters })
    }

    /// Takes into account that the `if()` is reached only where `context` holds, in whichever mode.
    pub fn confine(&mut self, context: &Condition) {
        if context.unfolded_size() <= MAX_UNFOLDED {
            self.matters = self.matters.and(&Condition::any(in_each_mode(context)));
        }
    }

    /// Stops a build that has several configurations, if `also` holds. `subject` is what the `if()` is for.
    pub fn refusal(&self, names: &Names, subject: &dyn Display, also: Option<Test>) -> Node {
        let reader = &self.reader;
        let message = [
            format!("{subject} has a select() on {reader} that changes more than its options. "),
            "Choose one configuration, as in -DCMAKE_CONFIGURATION_TYPES=Release.".to_owned(),
        ];
        let stop = Command::new("message").arg("FATAL_ERROR").items(message);
        let mut tests = vec![Test::True(names.variable("has several configurations"))];
        tests.extend(also);
        Node::when(Test::all(tests), vec![stop.into()], Vec::new())
    }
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
        let rests = in_each_mode(when);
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
