//! Decides a formula that only compares one setting with values, in time that is linear in its size.
//!
//! A `select()` over hundreds of boards or versions gives such formulas, and a search would be slow on them.

use crate::{Atom, Condition, ConditionName, Expr, FastSet, Test, Value};

/// The values for which a formula holds: those listed, or if `is_inverted` all others.
struct Values<'a> {
    listed: FastSet<&'a Value>,
    is_inverted: bool,
}

impl<'a> Values<'a> {
    fn inverted(self) -> Self {
        Self { is_inverted: !self.is_inverted, ..self }
    }

    fn intersect(mut self, mut other: Self) -> Self {
        match (self.is_inverted, other.is_inverted) {
            (true, true) => self.listed.extend(other.listed),
            (true, false) => {
                other.listed.retain(|it| !self.listed.contains(it));
                return other;
            }
            (false, true) => other.listed.iter().for_each(|it| _ = self.listed.remove(it)),
            (false, false) => self.listed.retain(|it| other.listed.contains(it)),
        }
        self
    }

    /// `known` becomes an atom of the formula: one with a domain, if any has one.
    fn of(formula: &'a Condition, known: &mut Option<&'a Atom>) -> Option<Self> {
        let every = Self { listed: FastSet::default(), is_inverted: true };
        match formula.expr() {
            Expr::Always => Some(every),
            Expr::Never => Some(every.inverted()),
            Expr::Atom(atom @ Atom { test: Test::Is(value), .. }) => {
                let is_same = known.is_none_or(|it| it.setting == atom.setting);
                *known = known.filter(|it| it.domain.is_some()).or(Some(atom));
                is_same.then(|| Self { listed: FastSet::from_iter([value]), is_inverted: false })
            }
            Expr::Named(ConditionName::Setting(_), inner) => Self::of(inner, known),
            Expr::Atom(_) | Expr::Named(..) => None,
            Expr::Not(inner) => Self::of(inner, known).map(Self::inverted),
            Expr::All(parts) => parts
                .iter()
                .try_fold(every, |all, part| Some(all.intersect(Self::of(part, known)?))),
            Expr::Any(parts) => parts
                .iter()
                .try_fold(every, |none, part| {
                    Some(none.intersect(Self::of(part, known)?.inverted()))
                })
                .map(Self::inverted),
        }
    }
}

/// `None` if the formula is of another kind.
pub(crate) fn is_satisfiable(formula: &Condition) -> Option<bool> {
    let mut known = None;
    let Values { listed, is_inverted } = Values::of(formula, &mut known)?;
    Some(match known.and_then(|atom| atom.domain.as_ref()).filter(|_| is_inverted) {
        Some(domain) => domain.iter().any(|value| !listed.contains(value)),
        None => is_inverted || !listed.is_empty(),
    })
}
