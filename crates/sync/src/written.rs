//! What the manifest remembers of a generated text, in place of a copy.
//!
//! The digest tells whether a file is just as we wrote it. A git merge makes a text that nobody
//! wrote, out of pieces that we did write on two branches. So each piece, which is a line or a TOML
//! entry, also has a short fingerprint.

use std::cell::RefCell;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use itertools::Itertools;
use unbazel_ir::FastSet;

use crate::text::{digest, has_digest, lines};

/// The characters of one fingerprint, which hold 24 bits.
const WIDTH: usize = 4;

type Fingerprint = [u8; WIDTH];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Written {
    /// The digest of the text. After a merge, each branch that changed the text has given one.
    pub digests: Vec<String>,
    /// The fingerprints of its pieces, joined.
    pub pieces: String,
}

/// The pieces of a [`Written`], ready to be looked up.
pub(crate) struct Pieces(FastSet<Fingerprint>);

impl Pieces {
    pub fn has(&self, piece: impl AsRef<[u8]>) -> bool {
        self.0.contains(&fingerprint(piece.as_ref()))
    }

    /// How many of the pieces are not among `found`.
    pub fn missing_from(&self, found: &[&[u8]]) -> usize {
        self.0.difference(&found.iter().map(|piece| fingerprint(piece)).collect()).count()
    }
}

fn fingerprint(piece: &[u8]) -> Fingerprint {
    const SLOTS: usize = 1 << 10;
    thread_local! {
        /// Generated files have most of their lines in common, and finding one here is quicker than BLAKE3.
        static RECENT: RefCell<Vec<(Vec<u8>, Fingerprint)>> =
            RefCell::new(vec![(Vec::new(), new_fingerprint(b"")); SLOTS]);
    }
    RECENT.with_borrow_mut(|recent| {
        let (text, known) = &mut recent[unbazel_ir::fingerprint(piece) as usize % SLOTS];
        if text != piece {
            piece.clone_into(text);
            *known = new_fingerprint(piece);
        }
        *known
    })
}

fn new_fingerprint(piece: &[u8]) -> Fingerprint {
    let mut fingerprint = [0; WIDTH];
    // Three bytes always fit in four characters.
    let _ = BASE64_STANDARD.encode_slice(&blake3::hash(piece).as_bytes()[..3], &mut fingerprint);
    fingerprint
}

/// The lines of a text that are not blank, without the white space around them.
pub(crate) fn lines_as_pieces(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    lines(text).map(<[u8]>::trim_ascii).filter(|line| !line.is_empty())
}

impl Written {
    pub fn new(text: &[u8], pieces: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let fingerprints = pieces.into_iter().map(|piece| fingerprint(piece.as_ref()));
        let pieces = fingerprints.sorted_unstable().dedup().flatten().map(char::from).collect();
        Self { digests: vec![digest(text)], pieces }
    }

    /// Adds what another branch wrote.
    pub fn absorb(&mut self, other: &Self) {
        let new =
            other.digests.iter().filter(|it| !self.digests.contains(it)).cloned().collect_vec();
        if !new.is_empty() {
            self.digests.extend(new);
            self.pieces += &other.pieces;
        }
    }

    /// Whether a merge has left the records of several branches.
    pub fn is_merged(&self) -> bool {
        self.digests.len() > 1
    }

    /// Whether `text`, and no other, is what we wrote.
    pub fn is_only(&self, text: &[u8]) -> bool {
        matches!(self.digests.as_slice(), [only] if *only == digest(text))
    }

    /// Whether we wrote `text`, which may since have been checked out on Windows.
    pub fn has_text(&self, text: &[u8]) -> bool {
        self.digests.iter().any(|digest| has_digest(text, digest))
    }

    pub fn pieces(&self) -> Pieces {
        Pieces(self.pieces.as_bytes().as_chunks().0.iter().copied().collect())
    }
}
