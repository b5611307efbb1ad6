//! The condition under which a build needs each target.
//!
//! If `//app` is needed when tests are built, and depends on `//win` under `os=windows`, then "tests
//! are built and `os=windows`" is one reason to need `//win`. A target is needed where any of its
//! reasons holds.

use indexmap::IndexSet;
use unbazel_ir::{Condition, FastHasher, FastMap};

use crate::Graph;

/// The distinct conditions under which something is needed, in the order in which they were added.
#[derive(Clone, Default)]
pub struct Reasons {
    is_always: bool,
    /// This is empty if `is_always` is set, since no other reason matters then.
    others: IndexSet<Condition, FastHasher>,
}

impl Reasons {
    pub fn add(&mut self, reason: Condition) {
        if reason.is_always() {
            *self = Self { is_always: true, ..Self::default() };
        } else if !self.is_always && !reason.is_never() {
            self.others.insert(reason);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Condition> {
        static ALWAYS: Condition = Condition::ALWAYS;
        self.others.iter().chain(self.is_always.then_some(&ALWAYS))
    }
}

/// For each target, the condition under which it is needed and can be built.
///
/// - `buildable` has the condition under which each target can be built.
/// - `is_always_needed` picks the targets that need no reason. Most are like that, and gathering
///   their reasons would take most of the time.
/// - `combine` gets the reasons from a target's dependents and returns the target's condition. It
///   adds the back end's own reasons, and may widen a formula that is too long to print.
///
/// A target on a cycle, or below one, is taken to be needed wherever it can be built, and `combine`
/// is not called for it.
pub fn where_needed(
    graph: &Graph,
    buildable: &[Condition],
    is_always_needed: impl Fn(usize) -> bool,
    mut combine: impl FnMut(usize, Reasons) -> Condition,
) -> Vec<Condition> {
    let start = |index| Reasons { is_always: is_always_needed(index), ..Reasons::default() };
    let mut reasons: Vec<Reasons> = (0..buildable.len()).map(start).collect();
    // A target that can never be built needs nothing, so it does not close a cycle either.
    let dependencies = |index: usize| {
        graph.dependencies[index].iter().filter(move |_| !buildable[index].is_never())
    };
    let mut dependents_left = vec![0_u32; buildable.len()];
    (0..buildable.len()).flat_map(dependencies).for_each(|it| dependents_left[it.value.index] += 1);

    // Most edges have the same few conditions, so each conjunction is built once.
    let mut conjunctions: FastMap<(Condition, Condition), Condition> = FastMap::default();
    let mut both = |a: &Condition, b: &Condition| match a.is_always() || b.is_always() {
        true => a.and(b),
        false => conjunctions.entry((a.clone(), b.clone())).or_insert_with(|| a.and(b)).clone(),
    };
    let mut needed = buildable.to_vec();
    for &index in graph.order.iter().rev() {
        if dependents_left[index] > 0 {
            continue;
        }
        needed[index] = combine(index, std::mem::take(&mut reasons[index]));
        for dependency in dependencies(index) {
            let other = dependency.value.index;
            dependents_left[other] -= 1;
            if !reasons[other].is_always {
                reasons[other].add(both(&needed[index], &dependency.when));
            }
        }
    }
    needed
}
