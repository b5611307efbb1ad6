//! Contexts and runfiles that are merged from others. They refer to their parts, as Bazel's do. Copies
//! would double with each diamond in the graph that an aspect walks.

use std::borrow::Cow;
use std::sync::Arc;

use unbazel_ir::FastSet;

pub trait Mergeable: Clone + Default {
    /// What it is merged from. A value that has parts has nothing else.
    fn parts(&self) -> Option<&Arc<[Self]>>;

    /// Appends `other`, which has no parts.
    fn include(&mut self, other: &Self);

    /// The same value without parts.
    fn whole(&self) -> Cow<'_, Self> {
        if self.parts().is_none() {
            return Cow::Borrowed(self);
        }
        let (mut whole, mut seen, mut pending) = (Self::default(), FastSet::default(), vec![self]);
        while let Some(next) = pending.pop() {
            match next.parts() {
                Some(parts) if seen.insert(parts.as_ptr()) => pending.extend(parts.iter().rev()),
                Some(_) => {}
                None => whole.include(next),
            }
        }
        Cow::Owned(whole)
    }
}

/// Whether two values have the same parts. `None` if neither has parts.
pub fn same_parts<T: Mergeable>(a: &T, b: &T, is_same: fn(&T, &T) -> bool) -> Option<bool> {
    match (a.parts(), b.parts()) {
        (None, None) => None,
        (Some(a), Some(b)) if Arc::ptr_eq(a, b) => Some(true),
        (Some(a), Some(b)) => {
            Some(a.len() == b.len() && a.iter().zip(&**b).all(|(a, b)| is_same(a, b)))
        }
        _ => Some(false),
    }
}
