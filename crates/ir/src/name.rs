//! Text that many values share, such as the names of targets and the paths of packages.

use std::borrow::Borrow;
use std::cell::Cell;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::{Mutex, PoisonError};

use hashbrown::HashTable;

use crate::fingerprint;

/// An interned string: each text is stored once, until the program ends. So copying a name or
/// comparing two reads no memory, which a pass over all targets would otherwise wait for.
#[derive(Clone)]
pub struct Name(&'static Stored);

struct Stored {
    text: &'static str,
    digest: u64,
}

static EMPTY: Stored = Stored { text: "", digest: 0 };

impl Name {
    #[inline]
    pub fn as_str(&self) -> &str {
        self.0.text
    }

    /// A hash of the text. Unlike its address, it is the same in every run.
    #[inline]
    pub(crate) fn digest(&self) -> u64 {
        self.0.digest
    }
}

impl Default for Name {
    fn default() -> Self {
        Self(&EMPTY)
    }
}

impl From<&str> for Name {
    fn from(text: &str) -> Self {
        const SLOTS: usize = 1 << 10;
        thread_local! {
            /// Most texts were met a moment ago, and are found here without a lock.
            static RECENT: [Cell<&'static Stored>; SLOTS] = const { [const { Cell::new(&EMPTY) }; SLOTS] };
        }
        if text.is_empty() {
            return Self::default();
        }
        let digest = fingerprint(text);
        RECENT.with(|recent| {
            let slot = &recent[digest as usize % SLOTS];
            if slot.get().digest != digest || slot.get().text != text {
                slot.set(store(text, digest));
            }
            Self(slot.get())
        })
    }
}

/// The `ustr` crate does this too, but sets aside 12 MiB first, which a short run notices.
fn store(text: &str, digest: u64) -> &'static Stored {
    const SHARDS: usize = 64;
    static ALL: [Mutex<HashTable<&'static Stored>>; SHARDS] =
        [const { Mutex::new(HashTable::new()) }; SHARDS];
    // A hash table uses the lowest and the highest bits, so the middle ones choose the shard.
    let shard = &ALL[(digest >> 32) as usize % SHARDS];
    let mut table = shard.lock().unwrap_or_else(PoisonError::into_inner);
    let entry = table.entry(digest, |it| it.text == text, |it| it.digest);
    entry
        .or_insert_with(|| Box::leak(Box::new(Stored { text: text.to_owned().leak(), digest })))
        .get()
}

impl From<String> for Name {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl Deref for Name {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl Borrow<str> for Name {
    #[inline]
    fn borrow(&self) -> &str {
        self
    }
}

impl PartialEq for Name {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Name {}

impl<T: AsRef<str> + ?Sized> PartialEq<T> for Name {
    fn eq(&self, other: &T) -> bool {
        self.as_str() == other.as_ref()
    }
}

/// A name hashes like its text, so that a map of names can be searched with a `&str`.
impl Hash for Name {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_str().hash(state);
    }
}

impl Ord for Name {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        if self == other { Ordering::Equal } else { self.as_str().cmp(other) }
    }
}

impl PartialOrd for Name {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::FastSet;

    #[test]
    fn a_name_behaves_as_its_text() {
        let texts = ["", "a", "a/b", "b", "é"];
        let names = texts.map(Name::from);
        assert!(names.is_sorted());
        assert_eq!(names, texts.map(|text| Name::from(text.to_owned())));
        assert_eq!(names[0], Name::default());
        let set = FastSet::from_iter(names);
        assert!(texts.iter().all(|text| set.contains(*text)));
    }

    #[test]
    fn threads_agree_on_more_names_than_each_remembers() {
        let names = || Vec::from_iter((0..5_000).map(|number| Name::from(number.to_string())));
        let (ours, theirs) = (names(), std::thread::spawn(names).join().unwrap());
        assert_eq!(ours, theirs);
        assert!(ours.iter().enumerate().all(|(number, name)| *name == number.to_string()));
    }
}
