//! What becomes of one file, given what is on disk and what we last wrote there.

use unbazel_ir::{OutputFile, Ownership};

use crate::manifest::Proof;
use crate::marks::{self, Parts};
use crate::text::{digest, has_digest, is_same, normalized, with_line_ends_of};
use crate::toml;

pub(crate) struct Revision {
    /// The file to have, with people's additions. Equal to the one on disk if nothing changes.
    pub contents: Vec<u8>,
    /// The edit that `contents` would undo.
    pub conflict: Option<String>,
}

const EDITED: &str = "its generated text was edited";

pub(crate) fn proof(file: &OutputFile) -> Proof {
    match file.ownership {
        Ownership::Marked(_) => Proof::Marks,
        Ownership::Toml => Proof::Generated(String::from_utf8_lossy(&file.contents).into_owned()),
        Ownership::Verbatim | Ownership::Offered => Proof::Digest(digest(&file.contents)),
    }
}

/// The file as it is first written.
pub(crate) fn fresh(file: &OutputFile) -> Vec<u8> {
    match file.ownership {
        Ownership::Marked(leader) => marks::marked(leader, b"", &marks::ended(&file.contents)),
        Ownership::Toml => marks::toml(b"", &file.contents),
        Ownership::Verbatim | Ownership::Offered => file.contents.clone(),
    }
}

/// Whether a file that the manifest does not list is ours all the same.
pub(crate) fn is_recognised(file: &OutputFile, found: &[u8]) -> bool {
    match file.ownership {
        Ownership::Verbatim | Ownership::Offered => is_same(found, &file.contents),
        Ownership::Marked(_) | Ownership::Toml => Parts::of(found).is_some(),
    }
}

pub(crate) fn revise(file: &OutputFile, found: &[u8], last: Option<&Proof>) -> Revision {
    // Nearly every file is just as it would be written.
    if found == fresh(file) && last.is_none_or(|last| *last == proof(file)) {
        return Revision { contents: found.to_vec(), conflict: None };
    }
    let (contents, conflict) = match (file.ownership, Parts::of(found)) {
        (Ownership::Marked(leader), Some(parts)) => {
            let generated = marks::ended(&file.contents);
            // After a merge the text may be right and only the digest wrong.
            let is_right = parts.digest.is_some() && is_same(&parts.generated(), &generated);
            if is_right && parts.digest == Some(&digest(&generated)) {
                return Revision { contents: found.to_vec(), conflict: None };
            }
            let ours = marks::marked(leader, &normalized(parts.head), &generated);
            let conflict = match parts.digest {
                None => Some("its end mark is missing"),
                Some(_) => (!is_right && !parts.is_intact()).then_some(EDITED),
            };
            ([&with_line_ends_of(found, ours), parts.tail].concat(), conflict.map(str::to_owned))
        }
        (Ownership::Toml, Some(parts)) => {
            let new = String::from_utf8_lossy(&file.contents);
            let base = if let Some(Proof::Generated(text)) = last { text.as_str() } else { &new };
            let body = normalized(parts.body);
            let merged = toml::merge(base, &body, &new);
            if merged.text.as_bytes() == &*body {
                return Revision { contents: found.to_vec(), conflict: None };
            }
            let whole = marks::toml(&normalized(parts.head), merged.text.as_bytes());
            (with_line_ends_of(found, whole), merged.conflict)
        }
        (Ownership::Verbatim | Ownership::Offered, _)
            if found == file.contents
                || is_same(found, &file.contents) && last.is_none_or(|it| *it == proof(file)) =>
        {
            (found.to_vec(), None)
        }
        (ownership, _) => {
            let edited = last.is_none_or(|last| state(found, last) != State::AsWritten);
            let (tail, problem) = match ownership {
                Ownership::Verbatim | Ownership::Offered => (&b""[..], EDITED),
                Ownership::Marked(_) => (marks::tail(found), "its header is missing"),
                Ownership::Toml => (&b""[..], "its header is missing"),
            };
            ([&fresh(file), tail].concat(), edited.then(|| problem.to_owned()))
        }
    };
    Revision { contents, conflict }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum State {
    AsWritten,
    /// Only generated text was changed.
    Edited,
    /// It has, or may have, text that people were told would be kept.
    Extended,
}

pub(crate) fn state(found: &[u8], last: &Proof) -> State {
    match (last, Parts::of(found)) {
        (Proof::Digest(digest), _) if has_digest(found, digest) => State::AsWritten,
        (Proof::Digest(_), _) => State::Edited,
        (_, None) => State::Extended,
        (_, Some(parts)) if parts.has_additions() => State::Extended,
        (Proof::Marks, Some(parts)) if parts.is_intact() => State::AsWritten,
        (Proof::Marks, Some(parts)) if parts.digest.is_some() => State::Edited,
        (Proof::Generated(text), Some(parts)) if is_same(parts.body, text.as_bytes()) => {
            State::AsWritten
        }
        _ => State::Extended,
    }
}
