//! Repositories, packages and labels.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::{Name, RelPath};

/// A repository. The default is the main one.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Repo(Option<Arc<Names>>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Names {
    short: Name,
    canonical: Name,
}

impl Repo {
    pub const MAIN: Repo = Repo(None);

    /// An external repository. Both names must be unique in the workspace.
    pub fn new(canonical: &str, short: &str) -> Self {
        Self(Some(Arc::new(Names { short: short.into(), canonical: canonical.into() })))
    }

    /// An external repository with one name, as all have under WORKSPACE.
    pub fn named(name: &str) -> Self {
        Self::new(name, name)
    }

    pub fn is_main(&self) -> bool {
        self.0.is_none()
    }

    /// Bazel's name, as in `external/abseil-cpp+`. Empty for the main repository.
    pub fn canonical(&self) -> &str {
        self.0.as_ref().map_or("", |names| &names.canonical)
    }

    /// The name for people and for generated targets. Unlike the canonical one, it is the same
    /// under every version of Bazel. Empty for the main repository.
    pub fn name(&self) -> &str {
        self.0.as_ref().map_or("", |names| &names.short)
    }

    fn digest(&self) -> u64 {
        self.0.as_ref().map_or(0, |it| joined(it.short.digest(), it.canonical.digest()))
    }
}

/// Combines two digests into one that depends on their order.
fn joined(first: u64, second: u64) -> u64 {
    first.rotate_left(23) ^ second
}

impl Hash for Repo {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.digest());
    }
}

impl fmt::Display for Repo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "@{}", self.name())
    }
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PackageId {
    pub repo: Repo,
    pub path: RelPath,
}

impl PackageId {
    pub fn root(repo: Repo) -> Self {
        Self { repo, path: RelPath::default() }
    }

    /// The label of `name`, which must be a valid target name.
    pub fn label(&self, name: &str) -> Label {
        Label { package: self.clone(), name: name.into() }
    }
}

impl fmt::Display for PackageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.repo.is_main() {
            self.repo.fmt(f)?;
        }
        f.write_str("//")?;
        f.write_str(&self.path)
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Label {
    pub package: PackageId,
    pub name: Name,
}

impl Label {
    pub fn repo(&self) -> &Repo {
        &self.package.repo
    }

    /// Where a file of this name lies in its repository.
    pub fn path(&self) -> RelPath {
        self.package.path.child(&self.name)
    }
}

impl Hash for Label {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let package = joined(self.package.repo.digest(), self.package.path.digest());
        state.write_u64(joined(package, self.name.digest()));
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.package.fmt(f)?;
        f.write_str(":")?;
        f.write_str(&self.name)
    }
}

macro_rules! debug_as_display {
    ($($name:ty),*) => {$(
        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }
    )*};
}
debug_as_display!(Repo, PackageId, Label);

/// How a label names its repository.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RepoName<'a> {
    /// `//a:b` or `:b`.
    Current,
    /// `@name//a:b`, to be looked up in the repository mapping.
    Apparent(&'a str),
    /// `@@name//a:b`.
    Canonical(&'a str),
}

/// A label as written, before the repository mapping and the current package are applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UnresolvedLabel<'a> {
    pub repo: RepoName<'a>,
    /// `None` in a relative label.
    pub package: Option<&'a str>,
    pub name: &'a str,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid label '{text}': {problem}")]
pub struct LabelError {
    pub text: String,
    pub problem: &'static str,
}

impl<'a> UnresolvedLabel<'a> {
    pub fn parse(text: &'a str) -> Result<Self, LabelError> {
        Self::split(text).map_err(|problem| LabelError { text: text.to_owned(), problem })
    }

    fn split(text: &'a str) -> Result<Self, &'static str> {
        let (repo, rest) = match text.strip_prefix('@') {
            None => (RepoName::Current, text),
            Some(after) => {
                let bare = after.strip_prefix('@').unwrap_or(after);
                let (name, rest) = bare.split_at(bare.find("//").unwrap_or(bare.len()));
                if !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.~+".contains(c))
                    || matches!(name, "." | "..")
                {
                    return Err("a repository name has only letters, digits and - _ . ~ +");
                }
                let canonical = bare.len() < after.len();
                let repo =
                    if canonical { RepoName::Canonical(name) } else { RepoName::Apparent(name) };
                if rest.is_empty() {
                    Self::check_name(name)?;
                    return Ok(Self { repo, package: Some(""), name });
                }
                (repo, rest)
            }
        };
        let (package, name) = match rest.strip_prefix("//") {
            None => match rest.strip_prefix(':') {
                None if rest.contains(':') => return Err("an absolute label begins with @ or //"),
                name => (None, name.unwrap_or(rest)),
            },
            Some(rest) => {
                let last = || (rest, rest.rsplit('/').next().unwrap_or(rest));
                let (package, name) = rest.split_once(':').unwrap_or_else(last);
                let odd = |s: &str| s.bytes().all(|b| b == b'.') || s.contains('\\');
                if !package.is_empty() && package.split('/').any(odd) {
                    return Err("a package name has no empty or all-dot segment and no backslash");
                }
                (Some(package), name)
            }
        };
        Self::check_name(name)?;
        Ok(Self { repo, package, name })
    }

    /// Says what is wrong with `name` as the name of a target.
    pub fn check_name(name: &str) -> Result<(), &'static str> {
        if name.is_empty() {
            Err("the target name is empty")
        } else if name.bytes().any(|byte| byte == b':' || byte == b'\\' || byte.is_ascii_control())
        {
            Err("a target name has no colon, backslash or control character")
        } else if name != "."
            && name
                .strip_suffix("/.")
                .unwrap_or(name)
                .as_bytes()
                .split(|byte| *byte == b'/')
                .any(|segment| matches!(segment, b"" | b"." | b".."))
        {
            Err("a target name has no empty, '.' or '..' segment")
        } else {
            Ok(())
        }
    }

    /// The label that this means in `current`, once its repository is known.
    pub fn resolve(&self, repo: Repo, current: &PackageId) -> Label {
        let other = self.package.filter(|package| **package != *current.path);
        let path = other.map_or_else(|| current.path.clone(), |it| RelPath::default().child(it));
        Label { package: PackageId { repo, path }, name: self.name.into() }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn parts(text: &str) -> (RepoName<'_>, Option<&str>, &str) {
        let label = UnresolvedLabel::parse(text).unwrap();
        (label.repo, label.package, label.name)
    }

    #[test]
    fn short_forms_are_filled_in() {
        assert_eq!(parts("//a/b"), (RepoName::Current, Some("a/b"), "b"));
        assert_eq!(parts("@zlib"), (RepoName::Apparent("zlib"), Some(""), "zlib"));
        assert_eq!(parts("@@x+//:y/z"), (RepoName::Canonical("x+"), Some(""), "y/z"));
        assert_eq!(parts("@//a:b"), (RepoName::Apparent(""), Some("a"), "b"));
        assert_eq!(parts("src/x.c"), (RepoName::Current, None, "src/x.c"));
    }

    #[test]
    fn malformed_labels_are_refused() {
        for text in
            ["", ":", "//", "a:b", "//a:b:c", "//a/../b:c", "../x.c", "//a/:b", "@a b//:c", "/x"]
        {
            assert!(UnresolvedLabel::parse(text).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 4000, ..Default::default() })]

        #[test]
        fn a_label_is_read_back_as_it_is_printed(text in r"(@{0,2}[a.+]{0,2})?(//)?[ab./:@ é$\\]{0,7}") {
            let here = PackageId { repo: Repo::MAIN, path: RelPath::default().child("here") };
            let read = |text: &str| {
                let label = UnresolvedLabel::parse(text).ok()?;
                Some(label.resolve(match label.repo {
                    RepoName::Current | RepoName::Apparent("") | RepoName::Canonical("") => Repo::MAIN,
                    RepoName::Apparent(name) | RepoName::Canonical(name) => Repo::named(name),
                }, &here))
            };
            if let Some(label) = read(&text) {
                prop_assert!(label.path().below(&label.package.path).is_some());
                prop_assert_eq!(read(&label.to_string()), Some(label));
            }
        }
    }
}
