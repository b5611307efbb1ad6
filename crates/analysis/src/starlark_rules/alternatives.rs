//! Joins the forms that one action takes in the runs of an implementation.
//!
//! A `select()` among a hundred arguments would otherwise repeat all of them for each branch, and
//! several would for each combination. The joined action has each word once, with its condition.

use std::hash::Hash;

use indexmap::IndexMap;
use unbazel_dialect::worlds::{Worlds, union};
use unbazel_ir::{Action, Command, FastHasher, FastSet, List};

/// Forms that repeat fewer words and inputs are easier to read one after the other.
const MIN_REPEATED: usize = 50;

/// The actions of all runs, each under the condition of the runs that have it.
pub(super) fn merged(mut runs: List<List<Action>>) -> List<Action> {
    if runs.len() > 1 {
        let joined = forms(&runs).into_iter().filter_map(|(common, forms)| {
            let places = Vec::from_iter(forms.values().map(|(place, _)| *place));
            Some((joined(common, &forms.map(|(_, action)| *action))?, places))
        });
        for (action, places) in Vec::from_iter(joined) {
            for (run, index) in places {
                let actions = &mut runs.iter_mut().into_slice()[run].value;
                actions.iter_mut().into_slice()[index].value.clone_from(&action);
            }
        }
    }
    union(&runs, Clone::clone)
}

/// The index of a run, and that of an action in it.
type Place = (usize, usize);

/// The actions that may differ in their lists alone, by what is left of them without those.
fn forms(runs: &List<List<Action>>) -> IndexMap<Action, List<(Place, &Action)>, FastHasher> {
    let mut all: IndexMap<_, List<_>, _> = IndexMap::default();
    for (number, run) in runs.iter().enumerate() {
        for (index, action) in run.value.iter().enumerate().filter(|it| it.1.when.is_always()) {
            if let Some(common) = without_lists(&action.value) {
                all.entry(common)
                    .or_default()
                    .push(run.when.clone(), ((number, index), &action.value));
            }
        }
    }
    all
}

fn without_lists(action: &Action) -> Option<Action> {
    let Action {
        outputs,
        inputs: _,
        tools: _,
        message,
        command,
        on_windows,
        environment,
        more_env,
    } = action;
    let command = match command {
        Command::Run { env, .. } => Command::Run { argv: List::new(), env: env.clone() },
        Command::Template { template, .. } => {
            Command::Template { template: template.clone(), substitutions: List::new() }
        }
        // Its inputs may still differ.
        Command::Shell { .. } => command.clone(),
        Command::Write { .. } | Command::Symlink { .. } => return None,
    };
    Some(Action {
        message: message.clone(),
        on_windows: on_windows.clone(),
        environment: *environment,
        more_env: more_env.clone(),
        ..Action::new(outputs.clone(), List::new(), command)
    })
}

/// `common` with the lists of all `forms`, unless that saves little.
fn joined(mut common: Action, forms: &List<&Action>) -> Option<Action> {
    let length = |action: &&Action| {
        action.inputs.len()
            + match &action.command {
                Command::Run { argv, .. } => argv.len(),
                Command::Template { substitutions, .. } => substitutions.len(),
                _ => 0,
            }
    };
    let distinct = FastSet::from_iter(forms.values());
    let shortest = distinct.iter().copied().map(length).min()?;
    if (distinct.len() - 1) * shortest < MIN_REPEATED {
        return None;
    }
    common.inputs = union(forms, |action| action.inputs.clone());
    common.tools = union(forms, |action| action.tools.clone());
    match &mut common.command {
        Command::Run { argv, .. } => {
            *argv = aligned(forms, |command| match command {
                Command::Run { argv, .. } => Some(argv),
                _ => None,
            });
        }
        Command::Template { substitutions, .. } => {
            *substitutions = aligned(forms, |command| match command {
                Command::Template { substitutions, .. } => Some(substitutions),
                _ => None,
            });
        }
        _ => {}
    }
    Some(common)
}

/// One list that has, under the condition of each form, that form's items in their order.
fn aligned<T: Clone + Eq + Hash>(
    forms: &List<&Action>,
    list: impl Fn(&Command) -> Option<&List<T>>,
) -> List<T> {
    let lists = Vec::from_iter(
        forms.values().map(|action| Vec::from_iter(list(&action.command).into_iter().flatten())),
    );
    let all = Worlds::of(forms).aligned(&lists);
    all.into_iter().map(|it| (it.when.and(&it.value.when), it.value.value.clone())).collect()
}
