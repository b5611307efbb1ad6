//! Hashing of the names that nearly every map is keyed by.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::fast::FixedState;

/// Gives `state` one word for all of `parts`. The standard hasher is slow on many short strings.
pub(crate) fn folded(parts: impl Hash, state: &mut impl Hasher) {
    state.write_u64(FixedState::default().hash_one(parts));
}
