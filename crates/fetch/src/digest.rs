//! Checksums, written as SHA-256 hex or as Subresource Integrity.

use std::fmt;
use std::io::{self, Read};

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};

use crate::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Algorithm {
    Sha1,
    Sha256,
    Sha384,
    Sha512,
    Blake3,
}

impl Algorithm {
    const ALL: [Self; 5] = [Self::Sha1, Self::Sha256, Self::Sha384, Self::Sha512, Self::Blake3];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Sha1 => "sha1",
            Self::Sha256 => "sha256",
            Self::Sha384 => "sha384",
            Self::Sha512 => "sha512",
            Self::Blake3 => "blake3",
        }
    }

    fn size(self) -> usize {
        match self {
            Self::Sha1 => 20,
            Self::Sha256 | Self::Blake3 => 32,
            Self::Sha384 => 48,
            Self::Sha512 => 64,
        }
    }

    pub(crate) fn digest(self, reader: impl Read) -> io::Result<Digest> {
        fn hash<H: sha2::Digest>(mut reader: impl Read) -> io::Result<Vec<u8>> {
            let (mut hasher, mut buffer) = (H::new(), vec![0; 1 << 16]);
            loop {
                match reader.read(&mut buffer)? {
                    0 => return Ok(hasher.finalize().to_vec()),
                    count => hasher.update(&buffer[..count]),
                }
            }
        }
        let bytes = match self {
            Self::Sha1 => hash::<sha1::Sha1>(reader)?,
            Self::Sha256 => hash::<sha2::Sha256>(reader)?,
            Self::Sha384 => hash::<sha2::Sha384>(reader)?,
            Self::Sha512 => hash::<sha2::Sha512>(reader)?,
            Self::Blake3 => {
                blake3::Hasher::new().update_reader(reader)?.finalize().as_bytes().to_vec()
            }
        };
        Ok(Digest { algorithm: self, bytes })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Digest {
    pub(crate) algorithm: Algorithm,
    bytes: Vec<u8>,
}

impl Digest {
    /// The SHA-256 digest of `bytes`.
    pub fn of(bytes: &[u8]) -> Self {
        let bytes = <sha2::Sha256 as sha2::Digest>::digest(bytes).to_vec();
        Self { algorithm: Algorithm::Sha256, bytes }
    }

    pub fn from_sha256(hex: &str) -> Result<Self, Error> {
        let digits: Option<Vec<u8>> = hex.chars().map(|c| Some(c.to_digit(16)? as u8)).collect();
        let digits = digits.filter(|digits| digits.len() == 64).ok_or_else(|| {
            Error::Invalid(format!("the sha256 '{hex}' is not 64 hexadecimal digits"))
        })?;
        let bytes = digits.chunks(2).map(|pair| pair[0] << 4 | pair[1]).collect();
        Ok(Self { algorithm: Algorithm::Sha256, bytes })
    }

    /// Reads `sha256-BASE64` and its like.
    pub fn from_integrity(text: &str) -> Result<Self, Error> {
        let parse = || {
            let (name, encoded) = text.split_once('-')?;
            let algorithm = Algorithm::ALL.into_iter().find(|known| known.name() == name)?;
            // Bazel lets the padding be left out.
            let engine =
                if encoded.ends_with('=') { BASE64_STANDARD } else { BASE64_STANDARD_NO_PAD };
            let bytes = engine.decode(encoded).ok()?;
            (bytes.len() == algorithm.size()).then_some(Self { algorithm, bytes })
        };
        parse().ok_or_else(|| {
            Error::Invalid(format!(
                "the integrity '{text}' is not sha1-, sha256-, sha384-, sha512- or blake3- \
                 followed by that digest in base64"
            ))
        })
    }

    /// Whether this is the digest of `bytes`.
    pub fn matches(&self, bytes: &[u8]) -> bool {
        self.algorithm.digest(bytes).is_ok_and(|actual| actual == *self)
    }

    pub fn hex(&self) -> String {
        self.bytes.iter().map(|byte| format!("{byte:02x}")).collect()
    }

    pub fn integrity(&self) -> String {
        format!("{}-{}", self.algorithm.name(), BASE64_STANDARD.encode(&self.bytes))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.algorithm {
            Algorithm::Sha256 => write!(f, "{} ({})", self.hex(), self.integrity()),
            _ => f.write_str(&self.integrity()),
        }
    }
}
