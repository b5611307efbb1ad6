//! Computes the condition under which a target can be built: the conjunction of its requirements.
//!
//! A target inherits the requirements of its dependencies, and those mostly overlap. A naive
//! conjunction would repeat each clause once for every path through the graph that leads to it.

use unbazel_config::{Settings, is_large};
use unbazel_ir::{Condition, Expr, FastSet};

/// A dependency in a `select()` that brings more new clauses than this is referred to by its name.
const MAX_CONDITIONAL_CLAUSES: usize = 2;

/// A larger condition is not searched for a contradiction. If it has one, it is still never met.
const MAX_SEARCHED_SIZE: u32 = 2_000;

/// The conjunction of `needs`.
pub(crate) fn all(needs: impl IntoIterator<Item = Condition>, settings: &Settings) -> Condition {
    let when = Condition::all(needs);
    if when.length() <= 1 {
        return when;
    }
    let when = if is_large(&when) { without_repeats(&when) } else { when.simplified() };
    let is_in_doubt = when.length() > 1
        && when.unfolded_size() <= MAX_SEARCHED_SIZE
        && !settings.holds_by_default(&when);
    if is_in_doubt && !when.is_satisfiable_unfolded() { Condition::never() } else { when }
}

/// Rewrites a conjunction as its largest named condition, plus the clauses that this one lacks.
fn without_repeats(when: &Condition) -> Condition {
    let parts = conjuncts(when).unwrap_or(std::slice::from_ref(when));
    let named = parts.iter().filter(|part| is_buildable(part));
    let base = named.max_by_key(|part| part.unfolded_size()).cloned().unwrap_or_default();
    let mut held = FastSet::default();
    new_clauses(&base, &mut held);
    let (conditional, plain): (Vec<_>, Vec<_>) =
        parts.iter().partition(|part| alternative(part).is_some());
    let mut clauses: Vec<_> = plain.iter().flat_map(|part| new_clauses(part, &mut held)).collect();
    for part in conditional {
        let Some((unless, needed)) = alternative(part).filter(|_| held.insert(part.clone())) else {
            continue;
        };
        match few_lacking(needed, &held) {
            Some(lacking) => {
                let guarded = lacking.into_iter().map(|clause| unless.or(clause).simplified());
                clauses.extend(guarded.filter(|clause| held.insert(clause.clone())));
            }
            None => clauses.push(part.clone()),
        }
    }
    Condition::all([base].into_iter().chain(clauses))
}

fn is_buildable(condition: &Condition) -> bool {
    matches!(condition.expr(), Expr::Named(name, _) if name.is_of_target())
}

fn conjuncts(condition: &Condition) -> Option<&[Condition]> {
    let expr = condition.expr();
    (is_buildable(condition) || matches!(expr, Expr::All(_))).then(|| expr.parts())
}

/// Splits the clause `!taken || buildable`, which a dependency in a `select()` adds, into its
/// sides.
fn alternative(clause: &Condition) -> Option<(Condition, &Condition)> {
    let Expr::Any(parts) = clause.expr() else { return None };
    let needed = parts.iter().find(|part| is_buildable(part))?;
    Some((Condition::any(parts.iter().filter(|part| *part != needed).cloned()), needed))
}

/// Adds the clauses of `condition` to `held`, and returns those that were new.
fn new_clauses(condition: &Condition, held: &mut FastSet<Condition>) -> Vec<Condition> {
    let (mut clauses, mut pending) = (Vec::new(), vec![condition]);
    while let Some(part) = pending.pop() {
        if !part.is_always() && held.insert(part.clone()) {
            match conjuncts(part) {
                Some(parts) => pending.extend(parts.iter().rev()),
                None => clauses.push(part.clone()),
            }
        }
    }
    clauses
}

/// The clauses of `condition` that are not `held`, unless there are more than a few.
fn few_lacking<'a>(
    condition: &'a Condition,
    held: &FastSet<Condition>,
) -> Option<Vec<&'a Condition>> {
    let (mut clauses, mut seen, mut pending) = (Vec::new(), FastSet::default(), vec![condition]);
    while let Some(part) = pending.pop() {
        if !held.contains(part) && seen.insert(part) {
            match conjuncts(part) {
                Some(parts) => pending.extend(parts.iter().rev()),
                None if clauses.len() == MAX_CONDITIONAL_CLAUSES => return None,
                None => clauses.push(part),
            }
        }
    }
    Some(clauses)
}
