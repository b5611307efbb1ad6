//! The conditions under which other targets need something, and one short condition for them all.

use indexmap::IndexSet;
use unbazel_ir::{Condition, FastHasher, FastMap};

use crate::settings::{host_build, testing};

/// A longer condition for needing something gives way to a weaker one.
const MAX_LENGTH: usize = 8;

#[derive(Clone, Default)]
pub struct Needs {
    is_always: bool,
    /// Empty once it is needed always.
    others: IndexSet<Condition, FastHasher>,
}

impl Needs {
    pub fn add(&mut self, need: Condition) {
        if need.is_always() {
            *self = Self { is_always: true, ..Self::default() };
        } else if !self.is_always {
            self.others.insert(need);
        }
    }

    pub fn is_always(&self) -> bool {
        self.is_always
    }

    pub fn iter(&self) -> impl Iterator<Item = &Condition> {
        static ALWAYS: Condition = Condition::ALWAYS;
        self.others.iter().chain(self.is_always.then_some(&ALWAYS))
    }

    /// Those that matter, in an order that does not depend on who has which. So a new need that
    /// leaves these alone in a slice of the project does so in the whole.
    pub fn essence(&self, for_tests: &Condition) -> Vec<Condition> {
        let mut needs: Vec<Condition> = self.iter().cloned().collect();
        if needs.len() > 1 {
            if self.others.contains(for_tests) {
                needs.retain(|need| need == for_tests || !need.implies(for_tests));
            }
            needs.sort_by_cached_key(ToString::to_string);
        }
        needs
    }
}

impl FromIterator<Condition> for Needs {
    fn from_iter<I: IntoIterator<Item = Condition>>(all: I) -> Self {
        let mut needs = Self::default();
        all.into_iter().for_each(|need| needs.add(need));
        needs
    }
}

/// Answers that most targets of a project share.
#[derive(Default)]
pub struct Memo {
    both: FastMap<(Condition, Condition), Condition>,
    needed: FastMap<(Vec<Condition>, Condition), Condition>,
}

impl Memo {
    pub fn and(&mut self, a: &Condition, b: &Condition) -> Condition {
        if a.is_always() || b.is_always() {
            return a.and(b);
        }
        self.both.entry((a.clone(), b.clone())).or_insert_with(|| a.and(b)).clone()
    }

    /// Where a target that exists under `when` meets one of the [`essence`](Needs::essence).
    pub fn where_needed(&mut self, essence: Vec<Condition>, when: &Condition) -> Condition {
        if essence == [Condition::ALWAYS] {
            return when.clone();
        }
        let entry = self.needed.entry((essence, when.clone()));
        entry.or_insert_with_key(|(essence, _)| weakest(essence, when).and(when)).clone()
    }
}

/// A short condition that holds wherever one of the [`essence`](Needs::essence) does, given `context`.
pub fn weakest(essence: &[Condition], context: &Condition) -> Condition {
    let for_tests = testing();
    if matches!(essence, [only] if *only == for_tests) {
        return for_tests;
    }
    let exact = Condition::any(essence.iter().cloned()).given(context);
    if exact.length() <= MAX_LENGTH {
        return exact;
    }
    let is_common = |part: &Condition| essence.iter().all(|need| need.implies(part));
    Condition::all([for_tests.clone(), !host_build()].into_iter().filter(is_common))
}
