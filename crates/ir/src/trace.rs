//! What each piece of work has depended on, so that a later run can redo only what a change reaches.
//!
//! A piece of work is the evaluation of a BUILD or .bzl file, or the analysis of a target. It runs
//! inside [`of`], and whatever it calls can [`note`] a [`Key`]. Many of those calls come back from
//! Starlark, which cannot pass an argument along, so the notes are kept for each thread.

use std::cell::RefCell;
use std::hash::Hash;

use crate::{Label, PackageId, TargetId, fingerprint};

/// Stands for something that work depends on or does. Its two lowest bits are its [`Role`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(pub u64);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The work must be redone if this changes.
    Read,
    /// The work has asked for an analysed target, which exists for as long as anything does.
    Target,
    /// The same for a package or a .bzl file.
    Loaded,
    /// The work has changed the whole conversion, as with a warning, a download or a new option.
    Effect,
}

impl Key {
    /// The target may have read any detail of all that lies below it.
    pub const INSPECTS: Self = Self(4);
    /// The result may depend on the order in which targets were analysed.
    pub const ORDERED: Self = Self(8);
    /// The target has asked which `--define`s there are.
    pub const LISTS_DEFINES: Self = Self(12);
    /// The target has no rule of its own: an aspect or a dependent has added it.
    pub const ADDED: Self = Self(16);
    /// The target has an [`answer`](Self::answer).
    pub const ASKS_FOR_REPOS: Self = Self(20);

    fn new(role: Role, what: impl Hash) -> Self {
        Self(fingerprint(what) << 2 | role as u64)
    }

    pub fn role(self) -> Role {
        [Role::Read, Role::Target, Role::Loaded, Role::Effect][(self.0 & 3) as usize]
    }

    /// `kind` tells apart the things that have one value.
    pub fn read(kind: &str, what: impl Hash) -> Self {
        Self::new(Role::Read, (kind, what))
    }

    pub fn effect(kind: &str, what: impl Hash) -> Self {
        Self::new(Role::Effect, (kind, what))
    }

    pub fn target(id: &TargetId) -> Self {
        Self::new(Role::Target, id)
    }

    pub fn package(id: &PackageId) -> Self {
        Self::new(Role::Loaded, id)
    }

    pub fn bzl_file(file: &Label) -> Self {
        Self::new(Role::Loaded, file)
    }

    /// The attributes of a rule, and all else that its package tells it.
    pub fn rule(label: &Label) -> Self {
        Self::read("rule", label)
    }

    /// Whether a label names a rule or an output, and whose.
    pub fn name(label: &Label) -> Self {
        Self::read("name", label)
    }

    /// What a target was told when it asked whether the walk had come to a repository yet.
    pub fn answer(canonical_name: &str, is_seen: bool) -> Self {
        Self::read("seen", (canonical_name, is_seen))
    }

    /// Anything about a package, even the numbers of its lines.
    pub fn all_of(package: &PackageId) -> Self {
        Self::read("all", package)
    }
}

/// The keys of one piece of work, sorted and each once.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Trace(Box<[Key]>);

impl Trace {
    pub fn has(&self, key: Key) -> bool {
        self.0.binary_search(&key).is_ok()
    }

    pub fn keys(&self) -> impl ExactSizeIterator<Item = Key> {
        self.0.iter().copied()
    }

    pub fn with_role(&self, role: Role) -> impl Iterator<Item = Key> {
        self.keys().filter(move |key| key.role() == role)
    }

    pub fn and(&self, other: &Self) -> Self {
        self.keys().chain(other.keys()).collect()
    }
}

impl FromIterator<Key> for Trace {
    fn from_iter<I: IntoIterator<Item = Key>>(keys: I) -> Self {
        let mut keys = Vec::from_iter(keys);
        keys.sort_unstable();
        keys.dedup();
        Self(keys.into())
    }
}

struct Notes {
    /// The keys of the work that is running, after those of the work that has called it.
    keys: Vec<Key>,
    /// Where the former begin. `None` if no traced work is running.
    start: Option<usize>,
}

thread_local! {
    static NOTES: RefCell<Notes> = const { RefCell::new(Notes { keys: Vec::new(), start: None }) };
}

/// Adds a key to the work that this thread is doing. Returns false if there is none.
pub fn note(key: Key) -> bool {
    NOTES.with_borrow_mut(|Notes { keys, start }| {
        let Some(start) = *start else { return false };
        if keys[start..].last() != Some(&key) {
            keys.push(key);
        }
        true
    })
}

/// Runs a piece of work. Its keys are not those of the work that calls it.
pub fn of<T>(work: impl FnOnce() -> T) -> (T, Trace) {
    within(true, work, |keys| keys.iter().copied().collect())
}

/// Runs work that every run repeats, so that nothing has to be known about it.
pub fn unnoted<T>(work: impl FnOnce() -> T) -> T {
    within(true, work, |_| ()).0
}

/// Runs work whose result is shared, so that it is not part of the piece that happens to call it.
pub fn apart<T>(work: impl FnOnce() -> T) -> T {
    within(false, work, |_| ()).0
}

fn within<T, K>(is_traced: bool, work: impl FnOnce() -> T, keep: fn(&[Key]) -> K) -> (T, K) {
    let (outer, first) = NOTES.with_borrow_mut(|Notes { keys, start }| {
        (std::mem::replace(start, is_traced.then_some(keys.len())), keys.len())
    });
    let result = work();
    NOTES.with_borrow_mut(|Notes { keys, start }| {
        let kept = keep(&keys[first..]);
        keys.truncate(first);
        *start = outer;
        (result, kept)
    })
}
