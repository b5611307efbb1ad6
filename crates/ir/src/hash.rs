//! Hashing of the names that nearly every map is keyed by.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, Hash};

use foldhash::fast::FixedState;

pub type FastHasher = FixedState;
/// For the maps that have an entry for each target or file, where the standard hasher shows.
pub type FastMap<K, V> = HashMap<K, V, FastHasher>;
pub type FastSet<T> = HashSet<T, FastHasher>;

/// Stands for `value` in a cache. Only the same build of unbazel computes the same.
pub fn fingerprint(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}
