//! Hashing of the names that nearly every map is keyed by.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, Hash};

use foldhash::fast::FixedState;

pub type FastHasher = FixedState;
/// For maps with an entry for each target or file, where the standard hasher is measurably slow.
pub type FastMap<K, V> = HashMap<K, V, FastHasher>;
pub type FastSet<T> = HashSet<T, FastHasher>;

/// Six hexadecimal digits that tell generated names apart. Every release computes the same
/// (FNV-1a).
pub fn digest(text: &str) -> String {
    let step = |hash: u32, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    format!("{:06x}", text.bytes().fold(0x811c_9dc5, step) & 0xff_ffff)
}

/// Like [`digest`], but long enough to stand for the text.
pub fn long_digest(text: &str) -> String {
    let step = |hash: u128, byte| (hash ^ u128::from(byte)).wrapping_mul((1 << 88) + 0x13b);
    format!("{:032x}", text.bytes().fold(0x6c62_272e_07bb_0142_62b8_2175_6295_c58d, step))
}

/// A hash that identifies `value` in a cache. It is stable only within one build of unbazel.
pub fn fingerprint(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}
