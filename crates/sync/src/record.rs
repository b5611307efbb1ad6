//! The manifest's entry for one file.

use std::fmt;

use serde::Deserialize;
use toml_writer::ToTomlValue;
use unbazel_ir::{OutputFile, Ownership};

use crate::written::{Written, lines_as_pieces};
use crate::{marks, toml};

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Stored")]
pub(crate) struct Record {
    pub package: Option<String>,
    pub proof: Proof,
}

/// How to tell whether a file is still as we wrote it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Proof {
    /// The text between the marks. Version 1 recorded nothing, and put a digest in the end mark.
    Marks(Written),
    /// The whole file.
    Digest(Written),
    /// The TOML that we generated.
    Generated(Base),
}

/// The TOML that we last generated, which is the base of the next merge.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Base {
    pub written: Written,
    /// The text, which is not stored. It is empty until it is [recalled](toml::recall) from the file.
    pub text: String,
}

impl Base {
    pub fn of(text: String) -> Self {
        Self { written: Written::new(text.as_bytes(), toml::pieces(&text)), text }
    }
}

impl Proof {
    pub fn written(&self) -> &Written {
        match self {
            Self::Marks(written)
            | Self::Digest(written)
            | Self::Generated(Base { written, .. }) => written,
        }
    }

    /// Adds what another branch wrote. If the kind of the file has changed, this kind stays.
    pub fn absorb(&mut self, other: &Self) {
        match (self, other) {
            (Self::Marks(ours), Self::Marks(theirs))
            | (Self::Digest(ours), Self::Digest(theirs)) => {
                ours.absorb(theirs);
            }
            (Self::Generated(ours), Self::Generated(theirs)) if ours.written != theirs.written => {
                ours.written.absorb(&theirs.written);
                ours.text.clear();
            }
            _ => {}
        }
    }
}

impl Record {
    /// The record of a file that is written now. `last` spares the work if the text is unchanged.
    /// A fixed file needs no fingerprints, since no branch changes its text.
    pub fn of(file: &OutputFile, is_fixed: bool, last: Option<&Self>) -> Self {
        let of_lines = |text: &[u8], last: Option<&Written>| match last {
            _ if is_fixed => Written::new(text, [b""; 0]),
            Some(last) if last.is_only(text) && !last.pieces.is_empty() => last.clone(),
            _ => Written::new(text, lines_as_pieces(text)),
        };
        let proof = match (file.ownership, last.map(|it| &it.proof)) {
            (Ownership::Marked(_), last) => {
                let last = last.filter(|it| matches!(it, Proof::Marks(_))).map(Proof::written);
                Proof::Marks(of_lines(&marks::ended(&file.contents), last))
            }
            (Ownership::Verbatim | Ownership::Offered, _) => {
                Proof::Digest(of_lines(&file.contents, None))
            }
            (Ownership::Toml, last) => {
                let text = String::from_utf8_lossy(&file.contents).into_owned();
                Proof::Generated(match last {
                    Some(Proof::Generated(last)) if last.written.is_only(&file.contents) => {
                        Base { written: last.written.clone(), text }
                    }
                    _ => Base::of(text),
                })
            }
        };
        Self { package: file.package.as_ref().map(ToString::to_string), proof }
    }
}

/// A record as a TOML table. The key of its digests says what kind of file it is.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    package: Option<String>,
    marked: Option<String>,
    whole: Option<String>,
    toml: Option<String>,
    #[serde(default)]
    pieces: String,
    proof: Option<ProofOfVersion1>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum ProofOfVersion1 {
    Marks,
    Digest(String),
    Generated(String),
}

impl TryFrom<Stored> for Record {
    type Error = &'static str;

    fn try_from(stored: Stored) -> Result<Self, Self::Error> {
        let Stored { package, marked, whole, toml, pieces, proof } = stored;
        let written = |digests: String| Written {
            digests: digests.split_whitespace().map(str::to_owned).collect(),
            pieces,
        };
        let proof = match (marked, whole, toml, proof) {
            (Some(digests), None, None, None) => Proof::Marks(written(digests)),
            (None, Some(digests), None, None) => Proof::Digest(written(digests)),
            (None, None, Some(digests), None) => {
                Proof::Generated(Base { written: written(digests), text: String::new() })
            }
            (None, None, None, Some(proof)) => match proof {
                ProofOfVersion1::Marks => Proof::Marks(Written::default()),
                ProofOfVersion1::Digest(digest) => Proof::Digest(written(digest)),
                ProofOfVersion1::Generated(text) => Proof::Generated(Base::of(text)),
            },
            _ => return Err("a file needs one of `marked`, `whole` and `toml`"),
        };
        Ok(Self { package, proof })
    }
}

/// Prints a TOML inline table directly, since building a document for thousands would be slow.
impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("{ ")?;
        if let Some(package) = &self.package {
            write!(f, "package = {}, ", package.to_toml_value())?;
        }
        let kind = match self.proof {
            Proof::Marks(_) => "marked",
            Proof::Digest(_) => "whole",
            Proof::Generated(_) => "toml",
        };
        let Written { digests, pieces } = self.proof.written();
        write!(f, "{kind} = {}", digests.join(" ").to_toml_value())?;
        if !pieces.is_empty() {
            // They are in base64, unless somebody has edited the manifest, and so need no escapes.
            match pieces.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(&byte)) {
                true => write!(f, ", pieces = \"{pieces}\"")?,
                false => write!(f, ", pieces = {}", pieces.to_toml_value())?,
            }
        }
        f.write_str(" }")
    }
}
