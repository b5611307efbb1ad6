//! Follows a change from the targets that have read it to the dependents that can tell.

use std::sync::Arc;

use rayon::prelude::*;
use unbazel_ir::trace::{Key, Role, Trace};
use unbazel_ir::{FastMap, FastSet, Gap, Label, PackageId, Repo, Status, TargetId};

use super::{Revision, ensure, meets};
use crate::part::{Asked, Node, Part, SeenBy};
use crate::stored::Head;

/// The index of a part, and of a node or a label in that.
type Place = (usize, usize);

/// Something that asks for targets.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum User {
    Node(u32, u32),
    Asked(u32, u32),
    /// All that is not redone by itself, such as the search for toolchains.
    Rest,
}

pub enum Job {
    Analyze(TargetId),
    /// The label is asked for by a pattern, and this is what came of that the last time.
    Ask(Label, Asked),
}

#[derive(Default)]
pub struct Round {
    pub jobs: Vec<Job>,
    /// The packages that the jobs will probably load.
    pub packages: Vec<PackageId>,
    /// The dependencies that the change does not reach, and that these gaps block. A dependent sees
    /// nothing else of such a target, so what lies below it need not be analysed.
    pub blocked: Vec<(TargetId, Vec<Arc<Gap>>)>,
    /// The targets that have asked for repositories before the walk came to them, each with those.
    pub unseen: Vec<(TargetId, Vec<Repo>)>,
}

#[derive(Default)]
pub(super) struct Graph {
    places: FastMap<Key, Place>,
    /// Each target with each of its users, sorted.
    users: Vec<(Key, User)>,
    /// The nodes that have read something that differs, and all that depend on those.
    reached: FastSet<Key>,
    /// The users that have been found stale, and those of them that no round has had yet.
    stale: FastSet<User>,
    pending: Vec<User>,
    /// The nodes of the last round.
    running: Vec<Key>,
    /// The nodes whose inspecting dependents have been found stale.
    inspected: FastSet<Key>,
    /// The nodes whose dependencies some round has prepared.
    prepared: FastSet<Key>,
}

fn node(parts: &[Part], user: User) -> Option<&Node> {
    let User::Node(part, at) = user else { return None };
    Some(&parts[part as usize].nodes[at as usize])
}

fn users_in(parts: &[Part]) -> impl ParallelIterator<Item = (User, &Trace)> {
    parts.par_iter().enumerate().flat_map_iter(|(index, part)| {
        let nodes = (0..).map(move |at| User::Node(index as u32, at));
        let asked = (0..).map(move |at| User::Asked(index as u32, at));
        let nodes = nodes.zip(part.nodes.iter().map(|it| &it.trace));
        nodes.chain(asked.zip(part.asked.iter().map(|it| &it.trace)))
    })
}

impl Graph {
    fn new(parts: &[Part], rest: &Trace, stale: Vec<User>) -> Self {
        let edges = users_in(parts).chain([(User::Rest, rest)]);
        let edges =
            edges.flat_map_iter(|(user, it)| it.with_role(Role::Target).map(move |to| (to, user)));
        let mut graph = Self { users: edges.collect(), ..Self::default() };
        let Self { places, users, .. } = &mut graph;
        let locate = || {
            places.reserve(parts.iter().map(|part| part.nodes.len()).sum());
            for (index, part) in parts.iter().enumerate() {
                let keys = part.nodes.iter().map(|node| Key::target(&node.id));
                places.extend(keys.zip((0..).map(|at| (index, at))));
            }
        };
        rayon::join(locate, || users.par_sort_unstable_by_key(|(key, _)| *key));
        let mut pending = stale.clone();
        while let Some(user) = pending.pop() {
            if let Some(key) = node(parts, user).map(|node| Key::target(&node.id))
                && graph.reached.insert(key)
            {
                pending.extend(graph.users_of(key));
            }
        }
        graph.mark(stale);
        graph
    }

    fn users_of(&self, key: Key) -> impl Iterator<Item = User> {
        let from = &self.users[self.users.partition_point(|(other, _)| *other < key)..];
        from.iter().take_while(move |(other, _)| *other == key).map(|(_, user)| *user)
    }

    fn mark(&mut self, users: Vec<User>) {
        self.pending.extend(users.into_iter().filter(|user| self.stale.insert(*user)));
    }

    /// Marks the users that can tell that a node has changed.
    fn spread(&mut self, parts: &[Part], key: Key, seen_by: SeenBy) {
        let can_tell =
            |user: &User| seen_by == SeenBy::Dependents || matches!(user, User::Asked(..));
        let mut stale = Vec::from_iter(self.users_of(key).filter(can_tell));
        let mut pending = Vec::from_iter((seen_by >= SeenBy::Inspectors).then_some(key));
        while let Some(key) = pending.pop() {
            if !self.inspected.insert(key) {
                continue;
            }
            for user in self.users_of(key).filter(|user| !matches!(user, User::Asked(..))) {
                let node = node(parts, user);
                stale.extend(node.is_none_or(|it| it.trace.has(Key::INSPECTS)).then_some(user));
                pending.extend(node.filter(|it| !it.has_failed()).map(|it| Key::target(&it.id)));
            }
        }
        self.mark(stale);
    }

    /// Adds what lies below some targets to a round.
    fn prepare(&mut self, head: &Head, parts: &[Part], mut pending: Vec<Key>, round: &mut Round) {
        let mut packages = FastSet::default();
        while let Some(key) = pending.pop() {
            let Some((part, at)) = self.place(key).filter(|_| self.prepared.insert(key)) else {
                continue;
            };
            let node = &parts[part].nodes[at];
            match &node.status {
                Status::Blocked(gaps) if node.has_failed() && !self.may_differ(key) => {
                    round.blocked.push((node.id.clone(), gaps.to_vec()));
                }
                _ => {
                    packages.insert(part);
                    let unseen = head.answers(&node.trace).filter(|(_, is_seen)| !is_seen);
                    let unseen = Vec::from_iter(unseen.map(|(repo, _)| repo.clone()));
                    round.unseen.extend((!unseen.is_empty()).then(|| (node.id.clone(), unseen)));
                    pending.extend(node.trace.with_role(Role::Target));
                }
            }
        }
        let loaded = packages.into_iter().map(|index| &parts[index]);
        let loaded = loaded.filter(|part| part.source.as_ref().is_some_and(|it| !it.has_failed));
        round.packages = loaded.map(|part| part.id.clone()).collect();
    }

    pub fn place(&self, key: Key) -> Option<Place> {
        self.places.get(&key).copied()
    }

    pub fn may_differ(&self, key: Key) -> bool {
        self.reached.contains(&key)
    }

    /// Notes that a node has been replaced. Returns false if it was not stale.
    pub fn settle(&mut self, key: Key) -> bool {
        let place = self.place(key);
        place.is_some_and(|(part, at)| self.stale.remove(&User::Node(part as u32, at as u32)))
    }

    /// The stale nodes that have not been replaced, sorted.
    pub fn unsettled(&self) -> Vec<Place> {
        let place = |user: &User| match *user {
            User::Node(part, at) => Some((part as usize, at as usize)),
            User::Asked(..) | User::Rest => None,
        };
        let mut places = Vec::from_iter(self.stale.iter().filter_map(place));
        places.sort_unstable();
        places
    }
}

impl Revision {
    /// The next targets to analyse. It has no jobs once the change has reached all that it can.
    pub fn next_round(&mut self) -> Option<Round> {
        let (parts, rest, mut round) = (&self.parts, &self.ledger.head.rest, Round::default());
        if self.graph.is_none() {
            ensure(!meets(rest, &self.changed))?;
            let stale = users_in(parts).filter(|(_, trace)| meets(trace, &self.changed));
            let stale: Vec<User> = stale.map(|(user, _)| user).collect();
            self.graph = (!stale.is_empty()).then(|| Graph::new(parts, rest, stale));
        }
        let Some(graph) = &mut self.graph else { return Some(round) };
        for key in std::mem::take(&mut graph.running) {
            let (part, at) = graph.place(key)?;
            graph.spread(parts, key, self.fresh.get(&key)?.change_from(&parts[part].nodes[at]));
        }
        let mut roots = std::mem::take(&mut self.named);
        while let Some(user) = graph.pending.pop() {
            if let User::Asked(part, at) = user {
                let Part { id, asked, .. } = &parts[part as usize];
                let asked = &asked[at as usize];
                let label = Label { package: id.clone(), name: asked.name.clone() };
                roots.extend(asked.trace.with_role(Role::Target));
                round.jobs.push(Job::Ask(label, asked.clone()));
                continue;
            }
            let node = node(parts, user)?;
            let key = Key::target(&node.id);
            // Only its dependents can analyse a target that has no rule of its own.
            if node.is_added() || self.removed.contains(&node.id.label) {
                graph.spread(parts, key, SeenBy::Dependents);
            } else {
                graph.running.push(key);
                roots.push(key);
                round.jobs.push(Job::Analyze(node.id.clone()));
            }
        }
        graph.prepare(&self.ledger.head, parts, roots, &mut round);
        Some(round)
    }
}
