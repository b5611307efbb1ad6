//! Text that many values share, such as the names of targets and the paths of packages.

use std::borrow::Borrow;
use std::cell::Cell;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Deref;

use ustr::Ustr;

use crate::FastHasher;

/// Each text is stored once, until the program ends. So copying a name or comparing two reads no
/// memory, which is what a pass over all targets would otherwise wait for.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Name(Option<Ustr>);

impl Name {
    #[inline]
    pub fn as_str(&self) -> &str {
        self.0.as_ref().map_or("", Ustr::as_str)
    }

    /// A hash of the text, which is the same in every run.
    #[inline]
    pub(crate) fn digest(&self) -> u64 {
        self.0.as_ref().map_or(0, Ustr::precomputed_hash)
    }
}

impl From<&str> for Name {
    fn from(text: &str) -> Self {
        Self((!text.is_empty()).then(|| intern(text)))
    }
}

/// Most texts were met a moment ago. Those are found without the shared table and its locks.
fn intern(text: &str) -> Ustr {
    const SLOTS: usize = 1 << 10;
    thread_local! {
        static RECENT: [Cell<Option<Ustr>>; SLOTS] = const { [const { Cell::new(None) }; SLOTS] };
    }
    RECENT.with(|recent| {
        let slot = &recent[FastHasher::default().hash_one(text) as usize % SLOTS];
        let found = slot.get().filter(|it| it.as_str() == text).unwrap_or_else(|| text.into());
        slot.set(Some(found));
        found
    })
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

impl<T: AsRef<str> + ?Sized> PartialEq<T> for Name {
    fn eq(&self, other: &T) -> bool {
        self.as_str() == other.as_ref()
    }
}

/// As its text does, so that a map of names can be asked for a text.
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
