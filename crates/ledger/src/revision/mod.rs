//! Brings the parts of the last run up to date with a change.
//!
//! The caller loads the [stale](Revision::stale_packages) packages and [replaces](Revision::replace)
//! them, which shows the rules that differ. It then analyses [round](Revision::next_round) after round
//! of targets: first those that have read something that differs, and then the dependents that can
//! tell. Wherever a method returns `None`, only a whole run is sure to be right.

mod graph;

use unbazel_ir::trace::{Key, Role, Trace};
use unbazel_ir::{Condition, FastMap, FastSet, Kind, Label, Name, PackageId, Repo};

use self::graph::Graph;
pub use self::graph::{Job, Round};
use crate::part::{Asked, Node, Part, Source};
use crate::stored::{Head, Ledger, chunk_of};
use crate::touches::Touches;

pub struct Revision {
    ledger: Ledger,
    parts: Vec<Part>,
    places: FastMap<PackageId, usize>,
    /// The keys of all that differs from the last run, other than analysed targets.
    changed: FastSet<Key>,
    /// The effects of the last run. The project's settings, repositories and warnings are taken over
    /// from it, so these must stay as they are.
    effects: FastSet<Key>,
    /// Whether some result of the last run may depend on the order of the walk.
    depends_on_order: bool,
    /// The targets and files that some work no longer asks for.
    dropped: FastSet<Key>,
    /// The rules that are gone.
    removed: FastSet<Label>,
    /// The targets that the rules which differ now name.
    named: Vec<Key>,
    graph: Option<Graph>,
    /// All that has been analysed in this run.
    fresh: FastMap<Key, Node>,
    stale_chunks: FastSet<usize>,
    touches: Touches,
    /// Whether the project that is gathered from the parts may differ in more than those.
    is_different: bool,
}

fn traces<'a>(head: &'a Head, parts: &'a [Part]) -> impl Iterator<Item = &'a Trace> {
    let of_part = |part: &'a Part| {
        let (asked, nodes) = (part.asked.iter(), part.nodes.iter());
        let source = part.source.iter().map(|it| &it.trace);
        source.chain(asked.map(|it| &it.trace)).chain(nodes.map(|it| &it.trace))
    };
    let bzl_files = head.bzl_files.iter().map(|(_, trace)| trace);
    bzl_files.chain([&head.rest]).chain(parts.iter().flat_map(of_part))
}

fn effects(head: &Head, parts: &[Part]) -> FastSet<Key> {
    traces(head, parts).flat_map(|trace| trace.with_role(Role::Effect)).collect()
}

fn ensure(holds: bool) -> Option<()> {
    holds.then_some(())
}

fn meets(trace: &Trace, keys: &FastSet<Key>) -> bool {
    trace.keys().any(|key| keys.contains(&key))
}

impl Head {
    /// Whether the result of an analysis may depend on the targets that were analysed before it.
    pub fn is_ordered(&self, trace: &Trace) -> bool {
        self.is_unrepeatable(trace) || self.answers(trace).next().is_some()
    }

    /// Whether it does in a way that a revision cannot repeat, even if the order is as it was.
    fn is_unrepeatable(&self, trace: &Trace) -> bool {
        trace.has(Key::ORDERED) || self.has_late_defines && trace.has(Key::LISTS_DEFINES)
    }

    /// The [answers](Key::answer) in a trace. One about any other repository is always no.
    fn answers(&self, trace: &Trace) -> impl Iterator<Item = (&Repo, bool)> {
        let repos = if trace.has(Key::ASKS_FOR_REPOS) { &self.analysed[..] } else { &[] };
        let all = repos.iter().flat_map(|repo| [(repo, true), (repo, false)]);
        all.filter(|(repo, is_seen)| trace.has(Key::answer(repo.canonical(), *is_seen)))
    }
}

impl Revision {
    /// `changed` has the keys of the files and folders that differ, and `files` those of the files.
    pub fn new(ledger: Ledger, mut changed: FastSet<Key>, files: &[Key]) -> Option<Self> {
        let head = &ledger.head;
        loop {
            let is_new =
                |(key, trace): &&(Key, Trace)| !changed.contains(key) && meets(trace, &changed);
            let stale = Vec::from_iter(head.bzl_files.iter().filter(is_new).map(|(key, _)| *key));
            if stale.is_empty() {
                break;
            }
            changed.extend(stale);
        }
        ensure(!meets(&head.rest, &changed))?;
        let parts = ledger.parts()?;
        // If no trace has a file that was read, there is no telling what it affects.
        let mut unread = FastSet::from_iter(files.iter().copied());
        let is_read = |trace: &Trace| {
            trace.with_role(Role::Read).for_each(|key| _ = unread.remove(&key));
            unread.is_empty()
        };
        ensure(traces(head, &parts).any(is_read))?;
        Some(Self {
            places: parts.iter().map(|part| part.id.clone()).zip(0..).collect(),
            effects: effects(head, &parts),
            depends_on_order: parts
                .iter()
                .flat_map(|it| &it.nodes)
                .any(|it| head.is_ordered(&it.trace)),
            ledger,
            parts,
            changed,
            dropped: FastSet::default(),
            removed: FastSet::default(),
            named: Vec::new(),
            graph: None,
            fresh: FastMap::default(),
            stale_chunks: FastSet::default(),
            touches: Touches::default(),
            is_different: false,
        })
    }

    pub fn head(&self) -> &Head {
        &self.ledger.head
    }

    pub fn depends_on_order(&self) -> bool {
        self.depends_on_order
    }

    pub fn source(&self, id: &PackageId) -> Option<&Source> {
        self.parts[*self.places.get(id)?].source.as_ref()
    }

    pub fn sources(&self) -> impl Iterator<Item = (&PackageId, &Source)> {
        self.parts.iter().filter_map(|part| Some((&part.id, part.source.as_ref()?)))
    }

    /// The packages that must be loaded again.
    pub fn stale_packages(&mut self) -> Vec<PackageId> {
        let mut stale = Vec::new();
        // A package's suites read the packages of their tests, so the second pass finds more.
        for _ in 0..2 {
            let sources = self.sources().filter(|(_, source)| meets(&source.trace, &self.changed));
            stale = sources.map(|(id, _)| id.clone()).collect();
            self.changed.extend(stale.iter().map(Key::all_of));
        }
        stale
    }

    /// Whether a package loads a .bzl file that has changed, however indirectly.
    pub fn loads_changed_file(&self, id: &PackageId) -> bool {
        let mut loaded =
            self.source(id).into_iter().flat_map(|it| it.trace.with_role(Role::Loaded));
        loaded.any(|key| self.changed.contains(&key))
    }

    fn part(&mut self, id: &PackageId) -> usize {
        self.stale_chunks.insert(chunk_of(id));
        *self.places.entry(id.clone()).or_insert_with(|| {
            self.parts.push(Part { id: id.clone(), ..Part::default() });
            self.parts.len() - 1
        })
    }

    fn note_dropped(dropped: &mut FastSet<Key>, old: &Trace, new: &Trace) {
        let is_use = |key: &Key| matches!(key.role(), Role::Target | Role::Loaded);
        dropped.extend(old.keys().filter(|key| is_use(key) && !new.has(*key)));
    }

    /// Takes a package as it is now, and returns the names of its rules that differ.
    /// `asked` has the sorted names that the patterns ask for, each with `by_default` and `skipped`.
    pub fn replace<'a>(
        &mut self,
        id: &PackageId,
        source: Source,
        asked: Vec<(Name, bool, Condition)>,
        comment_of: impl Fn(&Name) -> Option<&'a Vec<String>>,
    ) -> Option<Vec<Name>> {
        let (has_new_macros, index) = (self.loads_changed_file(id), self.part(id));
        let part = &mut self.parts[index];
        let old = part.source.take().unwrap_or_default();
        ensure(!old.has_failed && (old.searched, old.shape) == (source.searched, source.shape))?;
        ensure(old.promoted == source.promoted)?;
        let label = |name: &Name| Label { package: id.clone(), name: name.clone() };

        let [then, now] = [&old, &source].map(|it| FastMap::from_iter(it.rules.iter().cloned()));
        let [made, makes] = [&old, &source].map(|it| FastSet::from_iter(&it.outputs));
        let names = then.keys().chain(now.keys());
        let come_or_gone = names.filter(|it| then.contains_key(*it) != now.contains_key(*it));
        let outputs = made.symmetric_difference(&makes).map(|(output, _)| output);
        let renamed = Vec::from_iter(come_or_gone.chain(outputs));
        // Preludes look into the packages of other repositories for the names that they have.
        ensure(id.repo.is_main() || renamed.is_empty())?;
        self.changed.extend(renamed.iter().map(|name| Key::name(&label(name))));
        let gone = Vec::from_iter(then.keys().filter(|it| !now.contains_key(*it)).map(label));
        let differs =
            |(name, digest): &&(Name, u64)| has_new_macros || then.get(name) != Some(digest);
        let differing = Vec::from_iter(source.rules.iter().filter(differs).map(|it| it.0.clone()));
        self.changed.extend(differing.iter().map(|name| Key::rule(&label(name))));
        self.changed.extend(gone.iter().map(Key::rule));
        self.removed.extend(gone);

        // Analysis only copies the comment of a rule, so a new one needs none.
        for node in part.nodes.iter_mut().filter(|node| !node.is_added()) {
            if let Some((target, comment)) =
                node.target.as_mut().zip(comment_of(&node.id.label.name))
                && node.trace.has(Key::rule(&node.id.label))
                && target.comment != *comment
            {
                self.touches.note_comment(
                    &node.id,
                    std::mem::replace(&mut target.comment, comment.clone()),
                );
                self.is_different |= matches!(target.kind, Kind::Rust(_));
            }
        }

        let mut earlier = FastMap::from_iter(part.asked.drain(..).map(|it| (it.name.clone(), it)));
        for (name, by_default, skipped) in asked {
            let is_same = |it: &Asked| (it.by_default, &it.skipped) == (by_default, &skipped);
            let kept = earlier.remove(&name).filter(is_same);
            self.is_different |= kept.is_none();
            // A label that is new, or is asked for in another way, is asked for again.
            let key = Key::read("asked", label(&name));
            self.changed.extend(kept.is_none().then_some(key));
            let (trace, root, outcome) = (Trace::from_iter([key]), None, None);
            part.asked.push(kept.unwrap_or(Asked {
                name,
                trace,
                by_default,
                skipped,
                root,
                outcome,
            }));
        }
        for gone in earlier.values() {
            Self::note_dropped(&mut self.dropped, &gone.trace, &Trace::default());
        }
        let order = |it: &Source| Vec::from_iter(it.rules.iter().map(|rule| rule.0.clone()));
        self.is_different |= !earlier.is_empty()
            || old.build_file != source.build_file
            || order(&old) != order(&source);
        Self::note_dropped(&mut self.dropped, &old.trace, &source.trace);
        if old.comment != source.comment {
            self.touches.note_package_comment(id, old.comment);
        }
        part.source = Some(source);
        Some(differing)
    }

    /// Notes that a rule which differs depends on `label`, so that a round can prepare for that.
    pub fn expect(&mut self, label: &Label) {
        self.named.push(Key::target(&label.clone().into()));
    }

    /// Takes the results of a round, and all else that was analysed for them.
    pub fn take(&mut self, nodes: Vec<Node>) -> Option<()> {
        let mut earlier = nodes.into_iter().map(|it| self.fresh.insert(Key::target(&it.id), it));
        ensure(earlier.all(|it| it.is_none()))
    }

    /// Takes the result of a [`Job::Ask`].
    pub fn answer(&mut self, package: &PackageId, answer: Asked) -> Option<()> {
        let (index, asked) = (*self.places.get(package)?, |it: &Asked| it.name.cmp(&answer.name));
        let at = self.parts[index].asked.binary_search_by(asked).ok()?;
        if self.parts[index].asked[at] != answer {
            self.part(package);
            let old = &mut self.parts[index].asked[at];
            self.is_different |= (&old.root, &old.outcome) != (&answer.root, &answer.outcome);
            Self::note_dropped(&mut self.dropped, &old.trace, &answer.trace);
            *old = answer;
        }
        Some(())
    }

    /// Takes a package that no earlier run has loaded.
    pub fn add(&mut self, id: &PackageId, source: Source) {
        let index = self.part(id);
        self.parts[index].source = Some(source);
    }

    /// Puts the fresh results in place of the stale ones.
    fn merge(&mut self) -> Option<()> {
        let Some(mut graph) = self.graph.take() else { return ensure(self.fresh.is_empty()) };
        for (key, node) in std::mem::take(&mut self.fresh) {
            let head = &self.ledger.head;
            let Some((part, at)) = graph.place(key) else {
                ensure(!self.depends_on_order && !head.is_ordered(&node.trace))?;
                let index = self.part(&node.id.label.package);
                self.parts[index].nodes.push(node);
                self.is_different = true;
                continue;
            };
            let old = &mut self.parts[part].nodes[at];
            let is_unrepeatable = [&old.trace, &node.trace].map(|it| head.is_unrepeatable(it));
            ensure(is_unrepeatable == [false; 2] || !graph.may_differ(key))?;
            if !graph.settle(key) {
                // It was analysed only for a dependent. If it differs, the traces have missed something.
                ensure(node.has_same_result(old))?;
                continue;
            }
            ensure(!self.depends_on_order || node.has_same_edges(old))?;
            // In the same order, a whole run would give it the answers that it got before.
            let earlier = Vec::from_iter(head.answers(&old.trace));
            ensure(head.answers(&node.trace).all(|it| earlier.contains(&it)))?;
            if !node.has_same_result(old) {
                let is_alike =
                    node.all_but_target() == old.all_but_target() && node.unkept == old.unkept;
                let targets = old.target.take().zip(node.target.as_ref()).filter(|_| is_alike);
                self.is_different |=
                    !targets.is_some_and(|(old, new)| self.touches.note_sources(old, new));
            }
            Self::note_dropped(&mut self.dropped, &old.trace, &node.trace);
            self.stale_chunks.insert(chunk_of(&node.id.label.package));
            *old = node;
        }
        // What was stale and has not been analysed again must be a rule that is gone.
        for (part, at) in graph.unsettled().into_iter().rev() {
            let node = self.parts[part].nodes.swap_remove(at);
            ensure(self.removed.contains(&node.id.label) && !self.depends_on_order)?;
            Self::note_dropped(&mut self.dropped, &node.trace, &Trace::default());
            self.is_different = true;
        }
        Some(())
    }

    /// Returns the new ledger, its sorted parts, and how their project differs from the last if that is only by touches.
    /// `bzl_files` and `rest` are the traces that this run has made.
    pub fn finish(
        mut self,
        bzl_files: Vec<(Key, Trace)>,
        rest: &Trace,
    ) -> Option<(Ledger, Vec<Part>, Option<Touches>)> {
        self.merge()?;
        let Self { mut ledger, mut parts, mut dropped, .. } = self;
        let head = &mut ledger.head;
        let mut all = FastMap::from_iter(head.bzl_files.drain(..));
        let mut stale =
            FastSet::from_iter(all.keys().copied().filter(|it| self.changed.contains(it)));
        for (key, trace) in bzl_files {
            all.get(&key).inspect(|old| Self::note_dropped(&mut dropped, old, &trace));
            all.insert(key, trace);
            stale.remove(&key);
        }
        head.bzl_files = all.into_iter().collect();
        head.rest = head.rest.and(rest);
        ensure(stale.is_empty() && effects(head, &parts) == self.effects)?;

        // A whole run would not have a target or a file that nothing asks for any more.
        if !dropped.is_empty() {
            traces(head, &parts).flat_map(Trace::keys).for_each(|key| _ = dropped.remove(&key));
            let is_requested =
                |part: &&Part| part.source.as_ref().is_some_and(|it| it.is_requested);
            parts
                .iter()
                .filter(is_requested)
                .for_each(|it| _ = dropped.remove(&Key::package(&it.id)));
            let mut nodes = parts.iter().flat_map(|part| &part.nodes);
            ensure(dropped.iter().all(|key| key.role() == Role::Target))?;
            ensure(dropped.is_empty() || !nodes.any(|it| dropped.contains(&Key::target(&it.id))))?;
        }
        parts.sort_unstable_by(|a, b| a.id.cmp(&b.id));
        ledger.store(&parts, |chunk| self.stale_chunks.contains(&chunk));
        Some((ledger, parts, (!self.is_different).then_some(self.touches)))
    }
}
