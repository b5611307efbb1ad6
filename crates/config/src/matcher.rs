//! What a key of `select()` tests.

use std::collections::BTreeSet;

use unbazel_ir::{Condition, List, Setting};

/// What a `config_setting` asks for, as written. One specialises another if it has all the other's
/// entries and more.
pub type Entries = BTreeSet<(Setting, String)>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Matcher {
    pub when: Condition,
    /// The entries that it matches with, by condition. A group uses those of one of its members.
    pub entries: List<Entries>,
}

impl Matcher {
    pub fn never() -> Self {
        Self { when: Condition::never(), entries: List::new() }
    }
}
