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
    atoms: FastMap<Atom, bool>,
    values: FastMap<Setting, Value>,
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
                self.atoms.insert(atom.clone(), true);
                if let Test::Is(value) = &atom.test {
                    self.values.insert(atom.setting.clone(), value.clone());
                }
            }
            Expr::Not(inner) => {
                if let Expr::Atom(atom) = inner.expr() {
                    self.atoms.insert(atom.clone(), false);
                }
            }
            _ => {}
        }
    }
}

/// Both sets of facts hold, so `ours` becomes the larger one.
pub(super) fn inherit(ours: &mut Option<Arc<Facts>>, theirs: &Option<Arc<Facts>>) {
    let count = |facts: &Option<Arc<Facts>>| facts.as_ref().map(|it| it.atoms.len());
    if count(theirs) > count(ours) {
        ours.clone_from(theirs);
    }
}

/// Runs `once` in every world. If there are too many, it narrows them, and the configurations that
/// are left out become a gap. There is no result and no gap if the runs turn out to be void.
pub(crate) fn explore<T>(
    cx: &mut Context,
    once: impl FnMut() -> T,
    is_void: impl Fn() -> bool,
) -> Analysis<List<T>> {
    first_that_fits(cx, &TRIES, once, is_void)
}

/// Like [`explore`], for code that is known to have too many worlds.
pub(crate) fn explore_narrowed<T>(cx: &mut Context, once: impl FnMut() -> T) -> Analysis<List<T>> {
    first_that_fits(cx, &TRIES[1..], once, || false)
}

const TRIES: [(Option<Narrowing>, Effort); 3] = [
    (None, Effort::Bounded),
    (Some(Narrowing::Flags), Effort::Bounded),
    (Some(Narrowing::FlagsAndPlatform), Effort::Any),
];

fn first_that_fits<T>(
    cx: &mut Context,
    tries: &[(Option<Narrowing>, Effort)],
    mut once: impl FnMut() -> T,
    is_void: impl Fn() -> bool,
) -> Analysis<List<T>> {
    let context = cx.possible().clone();
    for &(narrowing, effort) in tries {
        let explored = if narrowing.is_none() && cx.out.facts.is_none() {
            oracle::explore(&context, &mut once).map(|worlds| (worlds, Condition::ALWAYS))
        } else {
            let (settings, known) = (cx.analyzer.settings.clone(), cx.out.facts.clone());
            let truth = move |atom: &Atom| {
                let is_fixed = narrowing.is_some_and(|it| it.fixes(&atom.setting));
                let default = || settings.holds_by_default(&Condition::atom(atom.clone()));
                known.as_ref().and_then(|it| it.truth(atom)).or_else(|| is_fixed.then(default))
            };
            oracle::explore_fixed(&context, truth, effort, &mut once)
        };
        if is_void() {
            return Ok(List::new());
        }
        let Some((worlds, assumed)) = explored else { continue };
        if let Some(narrowing) = narrowing {
            cx.gap_when(&!&assumed, narrowing.reason())?;
            Arc::make_mut(cx.out.facts.get_or_insert_default()).learn(&assumed);
        }
        return Ok(worlds);
    }
    Err(cx.too_many_worlds())
}
