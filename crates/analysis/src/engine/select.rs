//! Lowers `select()` to a condition for each of its values.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use unbazel_config::Matcher;
use unbazel_ir::{Condition, FastMap, Label, List, Setting};
use unbazel_loading::{Data, Rule};

use super::analyzer::Edge;
use super::context::Context;
use super::node::{Analysis, Analyzed, Failure};

/// A `select()` without its values: each branch's key, and the first branch with an equal value.
type SelectShape = Vec<(Option<Matcher>, usize)>;

/// A cache of lowered selects. It is keyed by the targets that the conditions name, which are
/// quicker to compare than their matchers.
pub(crate) type Selects = FastMap<Vec<(Option<Key>, usize)>, Arc<Branches>>;

pub(crate) enum Key {
    Target(Arc<Analyzed>),
    Other(Matcher),
}

impl Key {
    fn matcher(&self) -> Matcher {
        match self {
            Self::Target(node) => node.matcher.clone().unwrap_or_else(Matcher::never),
            Self::Other(matcher) => matcher.clone(),
        }
    }

    fn identity(&self) -> Result<*const Analyzed, &Matcher> {
        match self {
            Self::Target(node) => Ok(Arc::as_ptr(node)),
            Self::Other(matcher) => Err(matcher),
        }
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Key {}

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

pub(crate) struct Branches {
    /// The first branch of each value, with where that value is taken. No two hold together.
    taken: List<usize>,
    /// False where nothing matches, or where Bazel cannot choose.
    decided: Condition,
}

fn lower(shape: &SelectShape) -> Branches {
    let keys = || shape.iter().filter_map(|(key, value)| Some((key.as_ref()?, *value)));
    // Comparing each pair of keys is needless if they differ in the value of one setting.
    let are_alternatives = Condition::are_alternatives(keys().map(|(key, _)| &key.when));
    // A key loses to any other matching key that specialises it.
    let wins = |key: &Matcher| {
        let pairs = key.entries.iter().filter(|_| !are_alternatives).flat_map(|own| {
            keys().flat_map(|(other, _)| &other.entries).map(move |other| (own, other))
        });
        let beaten = pairs.filter(|(own, other)| {
            other.value.len() > own.value.len() && other.value.is_superset(&own.value)
        });
        key.when.and(&!Condition::any(beaten.map(|(own, other)| own.when.and(&other.when))))
    };
    let mut taken: List<usize> =
        keys().map(|(key, value)| (wins(key).simplified(), value)).collect();
    let none = Condition::all(keys().map(|(key, _)| !&key.when));
    let mut requirements = Vec::new();
    match shape.iter().find(|(key, _)| key.is_none()) {
        Some((_, value)) => taken.push(none.simplified(), *value),
        None => requirements.push(!none),
    }
    let taken = taken.merged();
    for (index, first) in taken.iter().enumerate().filter(|_| !are_alternatives) {
        let rivals =
            taken.iter().skip(index + 1).filter(|second| !first.when.excludes(&second.when));
        requirements.extend(rivals.map(|second| !first.when.and(&second.when)));
    }
    Branches { taken, decided: Condition::all(requirements).simplified() }
}

impl Context<'_, '_> {
    /// What a key of `select()` tests. A key that we cannot evaluate blocks the whole target.
    pub fn matcher(&mut self, key: &Label) -> Analysis<Matcher> {
        Ok(self.key(key)?.matcher())
    }

    fn key(&mut self, key: &Label) -> Analysis<Key> {
        if self.analyzer.must_assume(key) {
            return self.analyzer.assume_condition(key).map(Key::Other);
        }
        let edge = Edge { takes_files: false, is_conditional: false };
        let dep = match self.analyzer.dep(key, &self.variant(), edge) {
            Ok(Some(dep)) => dep,
            Ok(None) => return Ok(Key::Other(Matcher::never())),
            Err(failure) => {
                self.fail(&Condition::ALWAYS, failure)?;
                return Err(Failure::Blocked(self.out.gaps.values().cloned().collect()));
            }
        };
        let node = dep.rule().filter(|node| node.matcher.is_some());
        let problem = "is used as a condition, but is not a config_setting or a constraint_value";
        let node = node.ok_or_else(|| self.error(format!("{key} {problem}")))?;
        self.need(&Condition::ALWAYS, node);
        Ok(Key::Target(node.clone()))
    }

    /// The values of a select. The target cannot be built where Bazel would not find one.
    pub fn select<'d>(
        &mut self,
        branches: &'d [(Option<Label>, Data)],
    ) -> Analysis<List<&'d Data>> {
        let mut keys = Vec::with_capacity(branches.len());
        for (index, (key, value)) in branches.iter().enumerate() {
            let first = branches.iter().position(|(_, other)| other == value).unwrap_or(index);
            keys.push((key.as_ref().map(|key| self.key(key)).transpose()?, first));
        }
        let inherited = self.analyzer.fork.and_then(|fork| fork.selects.get(&keys));
        let lowered = match inherited {
            Some(known) => known,
            None => self.analyzer.selects.entry(keys).or_insert_with_key(|keys| {
                let shape =
                    keys.iter().map(|(key, first)| (key.as_ref().map(Key::matcher), *first));
                Arc::new(lower(&shape.collect()))
            }),
        }
        .clone();
        self.require(&lowered.decided);
        Ok(lowered.taken.map(|index| &branches[*index].1))
    }
}

/// The condition under which the constraints and settings of a `toolchain` rule hold.
pub(crate) fn suitability(cx: &mut Context, rule: &Rule) -> Analysis<Condition> {
    let mut suits = Condition::ALWAYS;
    for attr in ["target_compatible_with", "target_settings", "exec_compatible_with"] {
        for label in rule.plain(attr).labels() {
            let matcher = cx.matcher(label)?;
            // The host has none of the constraints that only a target platform can be given.
            let mut entries = matcher.entries.values().flatten();
            let is_custom = entries.any(|(setting, _)| matches!(setting, Setting::Constraint(_)));
            let is_unmet = attr == "exec_compatible_with" && is_custom;
            suits = suits.and(&if is_unmet { Condition::never() } else { matcher.when });
        }
    }
    Ok(suits)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use unbazel_ir::{Setting, Value};

    use super::*;
    use unbazel_config::Entries;

    /// Three defines, each unset or one of two values.
    type World = [Option<u8>; 3];

    fn entries(world: &World) -> Entries {
        let set = world.iter().enumerate().filter_map(|(name, value)| Some((name, (*value)?)));
        set.map(|(name, value)| (Setting::Define(name.to_string()), value.to_string())).collect()
    }

    fn matcher(wanted: &World) -> Matcher {
        let when = Condition::all(
            entries(wanted)
                .into_iter()
                .map(|(setting, value)| Condition::is(setting, Value::One(value))),
        );
        Matcher { entries: [(when.clone(), entries(wanted))].into_iter().collect(), when }
    }

    /// Bazel's own procedure, for one configuration.
    fn resolve(keys: &[(World, usize)], default: Option<usize>, world: &World) -> Option<usize> {
        let matching: Vec<(Entries, usize)> = keys
            .iter()
            .map(|(key, value)| (entries(key), *value))
            .filter(|(key, _)| key.is_subset(&entries(world)))
            .collect();
        let is_beaten = |key: &Entries| {
            matching.iter().any(|(other, _)| other != key && other.is_superset(key))
        };
        let mut values =
            matching.iter().filter(|(key, _)| !is_beaten(key)).map(|(_, value)| *value);
        match values.next() {
            None => default,
            Some(first) => values.all(|value| value == first).then_some(first),
        }
    }

    fn worlds() -> impl Strategy<Value = World> {
        prop::array::uniform3(prop::option::of(0..2u8))
    }

    proptest! {
        #[test]
        fn lowering_agrees_with_a_naive_resolver(
            keys in prop::collection::vec((worlds(), 0..3usize), 1..5),
            default in prop::option::of(0..3usize),
            world in worlds(),
        ) {
            let shape = keys.iter().map(|(key, value)| (Some(matcher(key)), *value)).chain(default.map(|value| (None, value)));
            let lowered = lower(&shape.collect());
            let set = entries(&world);
            let holds = |condition: &Condition| {
                condition.holds(&|atom| set.iter().any(|(setting, value)| atom.setting == *setting && atom.holds_for(&value.as_str().into())))
            };
            let taken: Vec<usize> = lowered.taken.iter().filter(|branch| holds(&branch.when)).map(|branch| branch.value).collect();
            let expected = resolve(&keys, default, &world);
            prop_assert_eq!(holds(&lowered.decided), expected.is_some());
            if let Some(value) = expected {
                prop_assert_eq!(taken, vec![value]);
            }
        }
    }
}
