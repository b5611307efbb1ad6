//! A Starlark implementation runs once for each "world": each combination of the setting values
//! that it reads. If there are too many worlds, narrowing fixes some settings at their defaults.

use std::sync::Arc;

use unbazel_dialect::{Effort, oracle};
use unbazel_ir::{Atom, Condition, Expr, FastMap, List, Setting, Test, Value};

use super::context::Context;
use super::node::Analysis;

/// Which settings are fixed at their default values.
#[derive(Clone, Copy)]
enum Narrowing {
    Flags,
    FlagsAndPlatform,
}

impl Narrowing {
    fn fixes(self, setting: &Setting) -> bool {
        match setting {
            Setting::Compiler | Setting::CompilationMode => false,
            Setting::Os | Setting::Cpu => matches!(self, Self::FlagsAndPlatform),
            _ => true,
        }
    }

    fn reason(self) -> &'static str {
        match self {
            Self::Flags => {
                "it reads so many flags that it is converted only for their default values"
            }
            Self::FlagsAndPlatform => {
                "it reads so many settings that it is converted only for Linux on x86-64, \
                 with the default values of its flags"
            }
        }
    }
}

/// The assumptions that narrowing has made. A dependent of a narrowed target is built only when
/// they hold, so it need not branch on the same settings again.
#[derive(Clone, Default)]
pub(crate) struct Facts {
    atoms: Arc<FastMap<Atom, bool>>,
    values: Arc<FastMap<Setting, Value>>,
}

impl Facts {
    fn truth(&self, atom: &Atom) -> Option<bool> {
        let by_value = || self.values.get(&atom.setting).map(|value| atom.holds_for(value));
        self.atoms.get(atom).copied().or_else(by_value)
    }

    /// Adds the atoms and negated atoms of a conjunction.
    fn learn(&mut self, assumed: &Condition) {
        match assumed.expr() {
            Expr::All(parts) => parts.iter().for_each(|part| self.learn(part)),
            Expr::Atom(atom) => {
                Arc::make_mut(&mut self.atoms).insert(atom.clone(), true);
                if let Test::Is(value) = &atom.test {
                    Arc::make_mut(&mut self.values).insert(atom.setting.clone(), value.clone());
                }
            }
            Expr::Not(inner) => {
                if let Expr::Atom(atom) = inner.expr() {
                    Arc::make_mut(&mut self.atoms).insert(atom.clone(), false);
                }
            }
            _ => {}
        }
    }

    /// Both sets of facts hold, so keep the larger one.
    pub fn or(self, other: &Self) -> Self {
        if other.atoms.len() > self.atoms.len() { other.clone() } else { self }
    }
}

/// Runs `once` in every world. If there are too many, it narrows them, and the configurations that
/// are left out become a gap. There is no result and no gap if the runs turn out to be void.
pub(crate) fn explore<T>(
    cx: &mut Context,
    facts: Facts,
    once: impl FnMut() -> T,
    is_void: impl Fn() -> bool,
) -> Analysis<List<T>> {
    first_that_fits(cx, &TRIES, facts, once, is_void)
}

/// Like [`explore`], for code that is known to have too many worlds.
pub(crate) fn explore_narrowed<T>(cx: &mut Context, once: impl FnMut() -> T) -> Analysis<List<T>> {
    first_that_fits(cx, &TRIES[1..], Facts::default(), once, || false)
}

const TRIES: [(Option<Narrowing>, Effort); 3] = [
    (None, Effort::Bounded),
    (Some(Narrowing::Flags), Effort::Bounded),
    (Some(Narrowing::FlagsAndPlatform), Effort::Any),
];

fn first_that_fits<T>(
    cx: &mut Context,
    tries: &[(Option<Narrowing>, Effort)],
    mut facts: Facts,
    mut once: impl FnMut() -> T,
    is_void: impl Fn() -> bool,
) -> Analysis<List<T>> {
    let context = cx.possible().clone();
    for &(narrowing, effort) in tries {
        let explored = if narrowing.is_none() && facts.atoms.is_empty() {
            oracle::explore(&context, &mut once).map(|worlds| (worlds, Condition::ALWAYS))
        } else {
            let (settings, known) = (cx.analyzer.settings.clone(), facts.clone());
            let truth = move |atom: &Atom| {
                let is_fixed = narrowing.is_some_and(|it| it.fixes(&atom.setting));
                let default = || settings.holds_by_default(&Condition::atom(atom.clone()));
                known.truth(atom).or_else(|| is_fixed.then(default))
            };
            oracle::explore_fixed(&context, truth, effort, &mut once)
        };
        if is_void() {
            return Ok(List::new());
        }
        let Some((worlds, assumed)) = explored else { continue };
        if let Some(narrowing) = narrowing {
            cx.gap_when(&!&assumed, narrowing.reason())?;
            facts.learn(&assumed);
        }
        if !facts.atoms.is_empty() {
            let id = cx.id().clone();
            cx.analyzer.starlark.facts.insert(id, facts);
        }
        return Ok(worlds);
    }
    Err(cx.too_many_worlds())
}
