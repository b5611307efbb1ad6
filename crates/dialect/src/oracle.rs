//! Lets Starlark run on ordinary values in a build whose configuration is not known.
//!
//! Each read of configuration asks [`decide`], which takes one branch and remembers the other.
//! [`explore`] reruns the code until every branch has been taken. One such run is a *world*.

use std::cell::RefCell;

use indexmap::IndexSet;
use unbazel_ir::{Atom, Condition, FastHasher, FastMap, List};

/// The most times that one rule implementation is run.
pub const MAX_WORLDS: usize = 1024;

/// The most untried branches that one run may leave. Each nearly doubles the number of runs, so
/// beyond this the exploration is sure to exceed [`MAX_WORLDS`].
const MAX_WAITING: usize = 16;

/// The most elements of depsets that all runs of one implementation may list. One that lists a
/// whole build graph can afford few runs.
const MAX_LISTED: usize = 1 << 20;

/// Whether to give up because the runs would take long, or only because they are many.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Effort {
    Bounded,
    #[default]
    Any,
}

/// The answer to one call of [`decide`], and the condition that the earlier answers add up to.
struct Answer {
    holds: bool,
    /// Whether the other answer is still to be tried.
    is_open: bool,
    before: Condition,
}

#[derive(Default)]
struct World {
    /// The conjunction of all the answers so far.
    path: Condition,
    /// The answers, in order. A rerun replays them up to the last one, which has been flipped.
    script: Vec<Answer>,
    asked: usize,
    /// How many branches of the script are still to be tried.
    waiting: usize,
    /// Whether [`choose_each`] has found that the runs must exceed [`MAX_WORLDS`].
    has_too_many: bool,
    effort: Effort,
    /// The answers of this run by condition, so that a repeated question does not branch again.
    told: FastMap<Condition, bool>,
    /// How many elements this run has listed, and how many the earlier ones have.
    listed: usize,
    listed_before: usize,
    fixed: Option<Fixed>,
}

/// Whether an atom holds, if its setting is fixed.
type Truth = Box<dyn Fn(&Atom) -> Option<bool>>;

/// Settings that are taken to have one value, so that questions about them do not fork.
struct Fixed {
    truth: Truth,
    /// The fixed values that the answers so far depend on.
    assumed: RefCell<IndexSet<Condition, FastHasher>>,
    reduced: FastMap<Condition, Condition>,
}

impl Fixed {
    fn reduce(&mut self, condition: &Condition) -> Condition {
        let replace = |atom: &Atom| {
            let (truth, test) = ((self.truth)(atom)?, Condition::atom(atom.clone()));
            self.assumed.borrow_mut().insert(if truth { test } else { !test });
            Some(Condition::constant(truth))
        };
        let reduced = self.reduced.entry(condition.clone());
        reduced.or_insert_with(|| condition.substitute(&replace).simplified()).clone()
    }
}

thread_local! {
// Starlark passes no context to a value when it reads a field or tests its truth.
    static WORLD: RefCell<World> = RefCell::default();
}

impl World {
    /// Whether the exploration is sure to end after this run, and to drop its results.
    fn is_given_up(&self) -> bool {
        let expected = || self.listed_before + self.listed + (self.listed << self.waiting);
        self.waiting > MAX_WAITING
            || self.has_too_many
            || (self.waiting > 0 && self.effort == Effort::Bounded && expected() > MAX_LISTED)
    }

    fn answer(&mut self, condition: &Condition) -> bool {
        let reduced = self.fixed.as_mut().map(|fixed| fixed.reduce(condition));
        let condition = reduced.as_ref().unwrap_or(condition);
        if condition.is_always() || condition.is_never() {
            return condition.is_always();
        }
        let index = self.asked;
        self.asked += 1;
        let last = self.script.len().checked_sub(1);
        match self.script.get(index) {
            // The last answer of the script is the flipped one.
            Some(answer) if last == Some(index) => {
                self.path = answer.before.and(&!condition);
                false
            }
            Some(answer) => answer.holds,
            // Keeping the path short keeps the solver quick for a rule that reads thousands of flags.
            None if self.is_given_up() => !self.path.excludes(condition),
            None => {
                let holds = !self.path.excludes(condition);
                let is_open = holds && !self.path.implies(condition);
                self.script.push(Answer { holds, is_open, before: self.path.clone() });
                if is_open {
                    self.path = self.path.and(condition);
                    self.waiting += 1;
                }
                holds
            }
        }
    }
}

/// Whether `condition` holds in this run.
pub fn decide(condition: &Condition) -> bool {
    if condition.is_always() || condition.is_never() {
        return condition.is_always();
    }
    WORLD.with_borrow_mut(|world| {
        world.told.get(condition).copied().unwrap_or_else(|| {
            let holds = world.answer(condition);
            world.told.insert(condition.clone(), holds);
            holds
        })
    })
}

/// Counts depset elements that this run has listed, or has given to an action, against [`MAX_LISTED`].
pub fn count_listed(elements: usize) {
    WORLD.with_borrow_mut(|world| world.listed += elements);
}

/// Whether the result of this run will be dropped, so that it may as well stop.
pub fn is_given_up() -> bool {
    WORLD.with_borrow(World::is_given_up)
}

/// The items that the list has in this run.
pub fn pick<T>(list: &List<T>) -> Vec<&T> {
    let present = list.runs().filter(|(when, _)| decide(when));
    present.flat_map(|(_, run)| run).map(|item| &item.value).collect()
}

/// The first of some alternatives that holds in this run.
pub fn choose<T>(alternatives: &List<T>) -> Option<&T> {
    alternatives.iter().find(|item| decide(&item.when)).map(|item| &item.value)
}

/// What [`choose`] gives for each of `lists`, such as the operands of `select(..) + select(..)`.
///
/// Every run makes all of these choices. So those that do not decide each other multiply the runs, and
/// the first run can tell that there would be too many.
pub fn choose_each<T>(lists: &[List<T>]) -> Vec<&T> {
    let most = MAX_WORLDS.ilog2() as usize;
    let (mut chosen, mut forks, mut others) = (Vec::new(), 0, Condition::ALWAYS);
    for list in lists {
        let waiting = || WORLD.with_borrow(|world| world.waiting);
        let before = (lists.len() > most).then(waiting);
        let Some(item) = list.iter().find(|item| decide(&item.when)) else { continue };
        chosen.push(&item.value);
        let is_free = || !others.excludes(&item.when) && !others.implies(&item.when);
        if before.is_some_and(|before| waiting() > before) && is_free() {
            (forks, others) = (forks + 1, others.and(&!&item.when));
            WORLD.with_borrow_mut(|world| world.has_too_many |= forks > most);
        }
    }
    chosen
}

/// Every result of `run` where `context` holds, with the condition that leads to it. `None` if
/// there would be more than [`MAX_WORLDS`], or if they would list too much.
pub fn explore<T>(context: &Condition, run: impl FnMut() -> T) -> Option<List<T>> {
    explore_from(context, &mut None, Effort::Bounded, run)
}

/// Like [`explore`], but the atoms that `truth` knows are fixed and do not branch. Also returns the
/// condition under which the results are valid.
pub fn explore_fixed<T>(
    context: &Condition,
    truth: impl Fn(&Atom) -> Option<bool> + 'static,
    effort: Effort,
    run: impl FnMut() -> T,
) -> Option<(List<T>, Condition)> {
    let (assumed, reduced) = Default::default();
    let mut fixed = Fixed { truth: Box::new(truth), assumed, reduced };
    let context = fixed.reduce(context);
    let mut fixed = Some(fixed);
    let results = explore_from(&context, &mut fixed, effort, run)?;
    Some((results, Condition::all(fixed?.assumed.into_inner())))
}

fn explore_from<T>(
    context: &Condition,
    fixed: &mut Option<Fixed>,
    effort: Effort,
    mut run: impl FnMut() -> T,
) -> Option<List<T>> {
    let outer = WORLD.take();
    let mut results = List::new();
    let (mut script, mut listed_before) = (Vec::<Answer>::new(), 0);
    let complete = loop {
        let (path, waiting) = (context.clone(), script.iter().filter(|it| it.is_open).count());
        let start = World { path, script, waiting, effort, listed_before, ..World::default() };
        WORLD.set(World { fixed: fixed.take(), ..start });
        let result = run();
        let world = WORLD.take();
        if world.is_given_up() || (world.waiting > 0 && results.len() + 1 >= MAX_WORLDS) {
            break false;
        }
        results.push(world.path.given(context), result);
        (script, *fixed) = (world.script, world.fixed);
        listed_before += world.listed;
        // Search depth first: flip the last open "yes" to "no", and forget the later answers.
        let Some(last) = script.iter().rposition(|answer| answer.is_open) else { break true };
        script.truncate(last + 1);
        (script[last].holds, script[last].is_open) = (false, false);
    };
    WORLD.set(outer);
    complete.then_some(results)
}

#[cfg(test)]
mod tests {
    use unbazel_ir::Setting;

    use super::*;

    fn os(name: &str) -> Condition {
        Condition::is(Setting::Os, name)
    }

    #[test]
    fn each_possible_branch_runs_once() {
        let run = || (decide(&os("linux")), decide(&os("windows")), decide(&os("linux")));
        let results = explore(&Condition::ALWAYS, run).unwrap();
        let shown = Vec::from_iter(results.iter().map(|it| format!("{}: {:?}", it.when, it.value)));
        let expected = [
            "os=linux: (true, false, true)",
            "os=windows: (false, true, false)",
            "not os=linux and not os=windows: (false, false, false)",
        ];
        assert_eq!(shown, expected);
    }

    #[test]
    fn too_many_branches_are_refused() {
        let flag = |index: usize| Condition::is(Setting::Define(index.to_string()), "1");
        let run = || (0..11).filter(|index| decide(&flag(*index))).count();
        assert!(explore(&Condition::ALWAYS, run).is_none());
    }

    /// How many worlds a sum of selects on `conditions` has, and how many runs it takes to find that.
    fn worlds_of_selects(conditions: Vec<Condition>) -> (Option<usize>, usize) {
        let select = |when: Condition| List::from_iter([(when.clone(), true), (!when, false)]);
        let (selects, mut runs) = (Vec::from_iter(conditions.into_iter().map(select)), 0);
        let worlds = explore(&Condition::ALWAYS, || (choose_each(&selects), runs += 1));
        (worlds.map(|it| it.len()), runs)
    }

    #[test]
    fn too_many_selects_are_refused_at_once_unless_they_decide_each_other() {
        let flag = |index: usize| Condition::is(Setting::Define(index.to_string()), "1");
        assert_eq!(worlds_of_selects((0..11).map(flag).collect()), (None, 1));
        let level = |index: usize| Condition::is(Setting::Cpu, index.to_string().as_str());
        let at_least = |index: usize| Condition::any((index..12).map(level));
        assert_eq!(worlds_of_selects((0..12).map(at_least).collect()), (Some(13), 13));
        let twice = (0..10).chain(0..10).map(flag).collect();
        assert_eq!(worlds_of_selects(twice), (Some(1024), 1024));
    }

    #[test]
    fn fixed_settings_do_not_fork() {
        let flag = Condition::is(Setting::Define("fast".to_owned()), "1");
        let truth = |atom: &Atom| (atom.setting != Setting::Os).then_some(false);
        let run = || decide(&flag.or(&os("linux")));
        let (results, assumed) =
            explore_fixed(&Condition::ALWAYS, truth, Effort::Bounded, run).unwrap();
        assert_eq!(results, [(os("linux"), true), (!os("linux"), false)].into_iter().collect());
        assert_eq!(assumed, !flag);
    }
}
