//! Lets Starlark run on ordinary values in a build whose configuration is not known.
//!
//! Each read of configuration asks [`decide`], which takes one branch and remembers the other.
//! [`explore`] reruns the code until every branch has been taken. The state belongs to the thread,
//! because Starlark gives a value no context when it reads a field or tests its truth.

use std::cell::RefCell;

use unbazel_ir::{Condition, List};

/// The most runs of one implementation.
pub(crate) const MAX_WORLDS: usize = 1024;

#[derive(Default)]
struct World {
    /// All that has been decided so far.
    path: Condition,
    /// The answers to the questions that `path` left open, in order.
    script: Vec<bool>,
    asked: usize,
}

thread_local! {
    static WORLD: RefCell<World> = RefCell::default();
}

/// Whether `condition` holds in this run.
pub(crate) fn decide(condition: &Condition) -> bool {
    if condition.is_always() || condition.is_never() {
        return condition.is_always();
    }
    WORLD.with_borrow_mut(|world| {
        if world.path.excludes(condition) {
            return false;
        }
        if world.path.implies(condition) {
            return true;
        }
        if world.asked == world.script.len() {
            world.script.push(true);
        }
        let answer = world.script[world.asked];
        world.asked += 1;
        world.path = world.path.and(&if answer { condition.clone() } else { !condition });
        answer
    })
}

/// The items that the list has in this run.
pub(crate) fn pick<T>(list: &List<T>) -> Vec<&T> {
    list.runs()
        .filter(|(when, _)| decide(when))
        .flat_map(|(_, run)| run)
        .map(|item| &item.value)
        .collect()
}

/// The first of some alternatives that holds in this run.
pub(crate) fn choose<T>(alternatives: &List<T>) -> Option<&T> {
    alternatives.iter().find(|item| decide(&item.when)).map(|item| &item.value)
}

/// Every result of `run` where `context` holds, with the condition that leads to it. `None` if
/// there would be more than [`MAX_WORLDS`].
pub(crate) fn explore<T>(context: &Condition, mut run: impl FnMut() -> T) -> Option<List<T>> {
    let outer = WORLD.take();
    let mut results = List::new();
    let mut script = Vec::new();
    let complete = loop {
        WORLD.set(World { path: context.clone(), script, asked: 0 });
        let result = run();
        let world = WORLD.take();
        results.push(world.path.given(context), result);
        script = world.script;
        // Depth first: turn the last "yes" into "no", and ask what follows it anew.
        match script.iter().rposition(|answer| *answer) {
            None => break true,
            Some(_) if results.len() >= MAX_WORLDS => break false,
            Some(last) => {
                script.truncate(last);
                script.push(false);
            }
        }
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
        let results = explore(&Condition::ALWAYS, || {
            (decide(&os("linux")), decide(&os("windows")), decide(&os("linux")))
        })
        .unwrap();
        let shown: Vec<String> =
            results.iter().map(|world| format!("{}: {:?}", world.when, world.value)).collect();
        assert_eq!(
            shown,
            [
                "os=linux: (true, false, true)",
                "os=windows: (false, true, false)",
                "not os=linux and not os=windows: (false, false, false)"
            ]
        );
    }

    #[test]
    fn too_many_branches_are_refused() {
        let flag = |index: usize| Condition::is(Setting::Define(index.to_string()), "1");
        assert!(
            explore(&Condition::ALWAYS, || (0..11).filter(|index| decide(&flag(*index))).count())
                .is_none()
        );
    }
}
