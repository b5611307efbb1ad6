//! Minimal version selection: of the versions that any module asks for, the highest of each
//! compatibility level counts.

use std::collections::BTreeMap;
use std::fmt;

use indexmap::IndexMap;

use crate::version::Version;

/// The root and the modules that are overridden by a folder or a rule have the empty version.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Key {
    pub name: String,
    pub version: Version,
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.name.as_str(), self.version.is_empty()) {
            ("", _) => f.write_str("the root module"),
            (name, true) => f.write_str(name),
            (name, false) => write!(f, "{name}@{}", self.version),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Node {
    /// The compatibility level. `None` if the MODULE.bazel could not be read.
    pub level: Option<i32>,
    /// Each dependency, with its `max_compatibility_level`.
    pub dependencies: Vec<(Key, Option<i32>)>,
}

/// Every version that something asks for. The root is first.
pub(crate) type Graph = IndexMap<Key, Node>;

/// The versions that `multiple_version_override` allows, by module.
pub(crate) type Allowed = BTreeMap<String, Vec<Version>>;

#[derive(Default)]
pub(crate) struct Selection {
    /// The selected versions, each with the versions that its dependencies resolve to.
    pub modules: IndexMap<Key, Vec<Key>>,
    /// By module, why Bazel would refuse it.
    pub conflicts: BTreeMap<String, String>,
}

/// Versions that can replace each other share a name, a level and the next allowed version.
type Group<'a> = (&'a str, i32, Option<&'a Version>);

struct Selector<'a> {
    graph: &'a Graph,
    allowed: &'a Allowed,
    highest: BTreeMap<Group<'a>, &'a Key>,
    /// By module, the level that `max_compatibility_level` should be used to reach.
    floors: BTreeMap<&'a str, i32>,
}

pub(crate) fn select(graph: &Graph, allowed: &Allowed) -> Selection {
    let mut selector =
        Selector { graph, allowed, highest: BTreeMap::new(), floors: BTreeMap::new() };
    for key in graph.keys() {
        let highest = selector.highest.entry(selector.group(key)).or_insert(key);
        *highest = key.max(highest);
    }
    // The loop ends, because floors only rise.
    loop {
        let floors = selector.floors.clone();
        let selection = selector.walk();
        if selector.floors == floors {
            return selection;
        }
    }
}

impl<'a> Selector<'a> {
    /// A version that could not be read is taken to have the level of the next one below it.
    fn level(&self, name: &str, version: &Version) -> i32 {
        let key = Key { name: name.to_owned(), version: version.clone() };
        self.graph.get(&key).and_then(|node| node.level).unwrap_or_else(|| {
            let below = self.graph.iter().filter(|(other, _)| other.name == name && **other < key);
            below.filter_map(|(other, node)| Some((other, node.level?))).max().map_or(0, |it| it.1)
        })
    }

    fn group(&self, Key { name, version }: &'a Key) -> Group<'a> {
        let level = self.level(name, version);
        let allowed = self.allowed.get(name).into_iter().flatten();
        let above = allowed.filter(|other| *other >= version && self.level(name, other) == level);
        (name, level, above.min())
    }

    fn resolve(&self, key: &'a Key, max_level: Option<i32>) -> &'a Key {
        let group @ (name, level, _) = self.group(key);
        let floor = self.floors.get(name).map_or(level, |floor| level.max(*floor));
        let reachable = floor..=max_level.unwrap_or(level);
        let is_reachable =
            |other: &Group| floor > level && other.0 == name && reachable.contains(&other.1);
        let raised = self.highest.range((name, floor, None)..).next();
        let raised = raised.filter(|(other, _)| is_reachable(other)).map(|(_, key)| key);
        raised.or(self.highest.get(&group)).copied().unwrap_or(key)
    }

    fn walk(&mut self) -> Selection {
        let graph = self.graph;
        let mut selection = Selection::default();
        let Some((root, _)) = graph.first() else { return selection };
        // Each version that is reached maps to the first module that needs it.
        let mut reached = IndexMap::from([(root, root)]);
        let mut by_name: BTreeMap<&str, (&Key, &Key)> = BTreeMap::new();
        while let Some((&key, &user)) = reached.get_index(selection.modules.len()) {
            let (name, level, ceiling) = self.group(key);
            let (rival, rivals_user) = *by_name.entry(name).or_insert((key, user));
            let conflict = match self.allowed.get(name) {
                Some(_) if ceiling.is_none() => Some(format!(
                    "{user} depends on {key}, and the multiple_version_override of '{name}' has \
                     no version at or above that with its compatibility level"
                )),
                None if rival != key => {
                    let other = self.group(rival).1;
                    let floor = self.floors.entry(name).or_default();
                    *floor = level.max(other).max(*floor);
                    Some(format!(
                        "{user} depends on {key} with compatibility level {level}, but \
                         {rivals_user} depends on {rival} with compatibility level {other}"
                    ))
                }
                _ => None,
            };
            if let Some(conflict) = conflict {
                selection.conflicts.entry(name.to_owned()).or_insert(conflict);
            }
            let asked = graph.get(key).into_iter().flat_map(|node| &node.dependencies);
            let resolved: Vec<_> = asked.map(|(key, max)| self.resolve(key, *max)).collect();
            for dependency in &resolved {
                reached.entry(dependency).or_insert(key);
            }
            selection.modules.insert(key.clone(), resolved.into_iter().cloned().collect());
        }
        selection
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each line is `name@version level dependency...`; `a@1<2` allows levels up to 2.
    fn selected(lines: &[&str], allowed: &[&str]) -> String {
        let key = |text: &str| {
            let (name, version) = text.split_once('@').unwrap();
            Key { name: name.to_owned(), version: Version::parse(version).unwrap() }
        };
        let dependency = |text: &str| match text.split_once('<') {
            Some((text, max)) => (key(text), max.parse().ok()),
            None => (key(text), None),
        };
        let node = |line: &&str| {
            let mut words = line.split(' ');
            let (own, level) = (key(words.next().unwrap()), words.next().unwrap().parse().ok());
            (own, Node { level, dependencies: words.map(dependency).collect() })
        };
        let mut versions = Allowed::new();
        for Key { name, version } in allowed.iter().map(|text| key(text)) {
            versions.entry(name).or_default().push(version);
        }
        let Selection { modules, conflicts } = select(&lines.iter().map(node).collect(), &versions);
        let names = || Vec::from_iter(modules.keys().skip(1).map(Key::to_string)).join(" ");
        conflicts.into_values().next().unwrap_or_else(names)
    }

    #[test]
    fn a_version_that_loses_still_raises_others_but_brings_no_modules() {
        let graph =
            ["@ 0 a@1 b@1 c@1", "a@1 0 c@2 d@1", "b@1 0 a@2", "a@2 0", "c@1 0", "c@2 0", "d@1 0"];
        assert_eq!(selected(&graph, &[]), "a@2 b@1 c@2");
    }

    #[test]
    fn levels_conflict_only_among_what_remains() {
        let graph = ["@ 0 a@1 c@1", "a@1 0 c@2", "c@1 1", "c@2 2"];
        assert_eq!(
            selected(&graph, &[]),
            "a@1 depends on c@2 with compatibility level 2, but the root module depends on c@1 \
             with compatibility level 1"
        );
        let graph = ["@ 0 a@1 c@1", "a@1 0 c@2", "c@1 1 a@2", "a@2 0", "c@2 2"];
        assert_eq!(selected(&graph, &[]), "a@2 c@1");
    }

    #[test]
    fn a_higher_level_is_taken_only_where_it_is_needed() {
        let graph = ["@ 0 a@1 c@1<3", "a@1 0 c@2", "c@1 1", "c@2 2", "c@3 3"];
        assert_eq!(selected(&graph, &[]), "a@1 c@2");
        assert_eq!(selected(&["@ 0 c@1<2", "c@1 1", "c@2 2"], &[]), "c@1");
    }

    #[test]
    fn each_version_rises_to_the_next_allowed_one() {
        let graph = ["@ 0 c@1 a@1", "a@1 0 c@3", "c@1 0", "c@2 0", "c@3 0", "c@4 0"];
        assert_eq!(selected(&graph, &["c@2", "c@4"]), "c@2 a@1 c@4");
        assert!(selected(&graph, &["c@1", "c@2"]).starts_with("a@1 depends on c@4, and the"));
    }

    #[test]
    fn a_version_that_was_not_read_joins_the_level_below() {
        assert_eq!(selected(&["@ 0 a@1 c@1", "a@1 0 c@2", "c@1 5", "c@2 ?"], &[]), "a@1 c@2");
    }
}
