//! The versions of modules: SemVer with any number of segments, which may have letters.

use std::cmp::Reverse;
use std::fmt;

/// The order of the fields gives Bazel's order of versions. The default is the empty version of an
/// overridden module, which is above every other.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Version {
    is_given: Reverse<bool>,
    release: Vec<Identifier>,
    is_prerelease: Reverse<bool>,
    prerelease: Vec<Identifier>,
    /// The version as written, with any `+build`, since that names its folder in a registry.
    text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Identifier {
    Number(u64),
    Word(String),
}

impl Version {
    pub fn parse(text: &str) -> Result<Self, String> {
        let parse = || {
            let (rest, build) = split(text, '+');
            let (release, prerelease) = split(rest, '-');
            build.map_or(Some(Vec::new()), identifiers)?;
            Some(Self {
                is_given: Reverse(true),
                release: identifiers(release)?,
                is_prerelease: Reverse(prerelease.is_some()),
                prerelease: prerelease.map_or(Some(Vec::new()), identifiers)?,
                text: text.to_owned(),
            })
        };
        let version = if text.is_empty() { Some(Self::default()) } else { parse() };
        version.ok_or_else(|| {
            format!("'{text}' is not a version, which has the form 1.2.3, 1.2-rc1 or 1.2.bcr.1")
        })
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }
}

fn split(text: &str, mark: char) -> (&str, Option<&str>) {
    text.split_once(mark).map_or((text, None), |(before, after)| (before, Some(after)))
}

fn identifiers(text: &str) -> Option<Vec<Identifier>> {
    let identifier = |part: &str| {
        if part.bytes().all(|byte| byte.is_ascii_digit()) {
            return part.parse().ok().map(Identifier::Number);
        }
        let is_word = part.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        is_word.then(|| Identifier::Word(part.to_owned()))
    };
    text.split('.').map(identifier).collect()
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_have_bazels_order() {
        let ascending = "0.9 1 1.0-2 1.0-10 1.0-pre 1.0-pre.2 1.0-pre-x 1.0 1.0+b 1.0.0 1.0.bcr.2 \
                         1.0.bcr.10 1.2 1.10 1.a 2024-07-02 2024-07-02.bcr.1 20240116.2 head ";
        let versions: Vec<_> = ascending.split(' ').map(|v| Version::parse(v).unwrap()).collect();
        for pair in versions.windows(2) {
            assert!(pair[0] < pair[1], "{} < {}", pair[0], pair[1]);
        }
    }

    #[test]
    fn what_is_no_version_is_refused() {
        for text in ["1..0", "-1", "1-", "1+", "1_0", "../1", "1/2", "1.99999999999999999999"] {
            assert!(Version::parse(text).is_err(), "{text}");
        }
    }
}
