//! Slash-separated relative paths, the same on every machine.

use std::cell::RefCell;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;

use crate::Name;

/// A normalised path below some root: no `.`, no `..`, no empty segment. The root itself is `""`.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct RelPath(Name);

impl RelPath {
    /// Normalises `text`. `None` if it is absolute or climbs above the root.
    pub fn new(text: &str) -> Option<Self> {
        Self::default().join(text)
    }

    /// Resolves `text` against this folder. `None` if it is absolute or climbs above the root.
    pub fn join(&self, text: &str) -> Option<Self> {
        if text.starts_with('/') {
            return None;
        }
        let mut path = self.0.to_string();
        for segment in text.split('/') {
            match segment {
                "" | "." => {}
                ".." if path.is_empty() => return None,
                ".." => path.truncate(path.rfind('/').unwrap_or(0)),
                _ => {
                    if !path.is_empty() {
                        path.push('/');
                    }
                    path.push_str(segment);
                }
            }
        }
        Some(Self(path.into()))
    }

    /// Appends the segments of `text` that lead downwards. For text that is known to be a plain
    /// relative path, such as a literal or another `RelPath`.
    pub fn child(&self, text: &str) -> Self {
        let leads_down = |segment: &[u8]| !matches!(segment, b"" | b"." | b"..");
        if !text.as_bytes().split(|byte| *byte == b'/').all(leads_down) {
            let below = text.split('/').filter(|segment| leads_down(segment.as_bytes()));
            return Self(self.segments().chain(below).collect::<Vec<_>>().join("/").into());
        }
        if self.is_empty() {
            return Self(text.into());
        }
        thread_local!(static JOINED: RefCell<String> = const { RefCell::new(String::new()) });
        JOINED.with_borrow_mut(|joined| {
            joined.clear();
            joined.extend([self, "/", text]);
            Self(joined.as_str().into())
        })
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn digest(&self) -> u64 {
        self.0.digest()
    }

    pub fn segments(&self) -> impl Iterator<Item = &str> {
        self.0.split('/').filter(|segment| !segment.is_empty())
    }

    /// `None` for the root.
    pub fn parent(&self) -> Option<Self> {
        (!self.is_empty()).then(|| Self(self.0[..self.0.rfind('/').unwrap_or(0)].into()))
    }

    pub fn file_name(&self) -> &str {
        &self.0[self.0.bytes().rposition(|byte| byte == b'/').map_or(0, |at| at + 1)..]
    }

    /// What follows the last dot of the file name, or `""`.
    pub fn extension(&self) -> &str {
        let last = self.0.bytes().rposition(|byte| matches!(byte, b'.' | b'/'));
        last.and_then(|at| self.0[at..].strip_prefix('.')).unwrap_or_default()
    }

    /// The rest of this path, if it is `folder` or lies below it.
    pub fn below(&self, folder: &str) -> Option<&str> {
        let rest = self.0.strip_prefix(folder)?;
        if folder.is_empty() || rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
    }

    /// The relative path from `folder` to this one, with `..` where needed; `.` if they are equal.
    pub fn relative_to(&self, folder: &RelPath) -> String {
        let shared = self.segments().zip(folder.segments()).take_while(|(a, b)| a == b).count();
        let up = folder.segments().skip(shared).map(|_| "..");
        let way: Vec<&str> = up.chain(self.segments().skip(shared)).collect();
        if way.is_empty() { ".".to_owned() } else { way.join("/") }
    }
}

impl Hash for RelPath {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.digest());
    }
}

impl Deref for RelPath {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for RelPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Debug for RelPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn path(text: &str) -> RelPath {
        RelPath::new(text).unwrap()
    }

    #[test]
    fn join_normalises_and_stays_below_the_root() {
        assert_eq!(path("a/b").join("../c//./d"), Some(path("a/c/d")));
        assert_eq!(path("a").join(".."), Some(path("")));
        assert_eq!(path("a").join("../.."), None);
        assert_eq!(path("a").join("/etc"), None);
    }

    #[test]
    fn below_compares_whole_segments() {
        assert_eq!(path("ab/c").below("a"), None);
        assert_eq!(path("a/c").below("a"), Some("c"));
        assert_eq!(path("a/c").below(""), Some("a/c"));
    }

    #[test]
    fn relative_to_climbs() {
        assert_eq!(path("a/b/x.c").relative_to(&path("a/c")), "../b/x.c");
        assert_eq!(path("a").relative_to(&path("a")), ".");
    }
}
